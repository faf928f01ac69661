"""What the user sees while work goes on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

from equisvm.cli.messages import say_aside


class _CompilingNotice(event.Listener):
    """numba sends this event only for code that it did not find in its cache."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            say_aside("First run: compiling for this processor. Later runs start faster.")

    def on_end(self, event: event.Event) -> None:
        pass


_NOTICE = _CompilingNotice()


@contextmanager
def showing_progress() -> Iterator[Callable[[str, float], None]]:
    """Give a function of the step's name and the share done, which moves a bar if there is a terminal."""
    with event.install_listener("numba:compile", _NOTICE):
        if sys.stderr.isatty():
            yield from _bar()
        else:
            yield lambda step, share: None


def _bar() -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from equisvm.detection.progress import TimeLeft

    name, time_left = TextColumn("{task.description}", markup=False), TimeLeft()
    columns = (
        name,
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None, left="")
        # A bar that is full once stops its clock, and another step may follow.
        yield lambda step, share: bar.update(
            task, description=step, total=1, completed=min(share, 0.999), left=time_left.in_words(share)
        )
