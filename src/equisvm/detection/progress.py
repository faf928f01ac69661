"""How long work tells of its progress."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Is told the name of the step, and the share that is done. It may raise an exception to stop the work."""


def silent(step: str, share: float) -> None:
    pass
