"""One long job at a time, with progress, which the user can cancel."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

from equisvm.detection.progress import Progress, TimeLeft
from equisvm.errors import EquisvmError, EquisvmWarning

Work = Callable[[Progress], str]
"""It gives what to tell the user."""


class Cancelled(BaseException):
    pass


@dataclass
class Job:
    title: str
    step: str = ""
    share: float = 0.0
    time_left: str = ""
    is_running: bool = True
    is_cancelled: bool = False
    outcome: str | None = None
    fault: str | None = None
    notes: list[str] = field(default_factory=list)

    def start(self, work: Work) -> None:
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Work) -> None:
        time_left = TimeLeft()

        def progress(step: str, share: float) -> None:
            if self.is_cancelled:
                raise Cancelled
            self.step, self.share, self.time_left = step, share, time_left.in_words(share)

        self.fault = "It stopped on a fault of the program. The terminal has the details."
        try:
            with warnings.catch_warnings(record=True, action="always", category=EquisvmWarning) as caught:
                self.outcome, self.fault = work(progress), None
            self.notes = [str(each.message) for each in caught or () if each.category is EquisvmWarning]
        except Cancelled:
            self.outcome, self.fault = "Cancelled.", None
        except (EquisvmError, OSError) as error:
            self.fault = str(error)
        finally:
            self.is_running = False
