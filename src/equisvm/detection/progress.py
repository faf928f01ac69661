"""How long work tells of its progress."""

import math
import time
from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Is told the name of the step, and the share that is done. It may raise an exception to stop the work."""
_SECONDS_TO_KNOW = 2.0


def silent(step: str, share: float) -> None:
    pass


class TimeLeft:
    """From the pace since the share last fell, which is when other work began."""

    def __init__(self) -> None:
        self._since, self._share = (0.0, 0.0), 2.0

    def in_words(self, share: float) -> str:
        """Empty until the pace is known."""
        now = time.monotonic()
        if share < self._share:
            self._since = now, share
        self._share, elapsed, done = share, now - self._since[0], share - self._since[1]
        if elapsed < _SECONDS_TO_KNOW or done <= 0:
            return ""
        seconds = elapsed / done * (1 - share)
        if seconds < 90:
            return f"about {5 * math.ceil(seconds / 5 + 1e-9)} s left"
        return (
            f"about {seconds / 60:.0f} min left" if seconds < 7200 else f"about {seconds / 3600:.1f} h left"
        )


def between(progress: Progress, start: float, end: float) -> Progress:
    """For a part of the work."""
    return lambda step, share: progress(step, start + share * (end - start))
