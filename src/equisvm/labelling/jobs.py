"""One long job at a time, with progress, which the user can cancel."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from equisvm.detection.progress import Progress, TimeLeft
from equisvm.errors import EquisvmError, EquisvmWarning
from equisvm.labelling.notes import plain

_LISTENERS = threading.local()


@dataclass(frozen=True)
class Outcome:
    text: str
    notes: list[str] = field(default_factory=list)
    download: str | None = None
    """The address of a file that the browser should save."""


Task = Callable[[Progress], Outcome]


class Cancelled(BaseException):
    pass


@dataclass
class Job:
    id: str
    title: str
    step: str = ""
    share: float = 0.0
    time_left: str = ""
    is_running: bool = True
    is_cancelled: bool = False
    outcome: str | None = None
    download: str | None = None
    fault: str | None = None
    notes: list[str] = field(default_factory=list)

    def start(self, task: Task) -> None:
        threading.Thread(target=self._run, args=(task,), daemon=True).start()

    def _run(self, task: Task) -> None:
        time_left = TimeLeft()

        def progress(step: str, share: float) -> None:
            if self.is_cancelled:
                raise Cancelled
            self.step, self.share, self.time_left = step, share, time_left.in_words(share)

        fault: str | None = "It stopped on a fault of the program. The terminal has the details."
        try:
            outcome, fault = task(progress), None
            self.outcome, self.download = outcome.text, outcome.download
            self.notes = list(dict.fromkeys(map(plain, outcome.notes)))
        except Cancelled:
            self.outcome, fault = "Cancelled. Nothing was changed.", None
        except (EquisvmError, OSError) as error:
            fault = plain(str(error))
        finally:
            self.fault, self.is_running = fault, False


@contextmanager
def warnings_by_thread() -> Iterator[None]:
    """Lets `listening` work. Python's own recorder would also hear, and disturb, every other thread."""
    with warnings.catch_warnings(action="always", category=EquisvmWarning):
        show = warnings.showwarning

        def route(message: Warning | str, category: type[Warning], *others: Any, **named: Any) -> None:
            if (
                issubclass(category, EquisvmWarning)
                and (heard := getattr(_LISTENERS, "heard", None)) is not None
            ):
                heard.append(str(message))
            else:
                show(message, category, *others, **named)

        warnings.showwarning = route
        yield


@contextmanager
def listening() -> Iterator[list[str]]:
    """Gives a list that gets the library's warnings in this thread."""
    _LISTENERS.heard = []
    try:
        yield _LISTENERS.heard
    finally:
        _LISTENERS.heard = None
