"""What a user may say about the objects and their labels."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    scan_only: bool = False
    backbone: str | None = None
    partly_labelled: bool = False
    max_rotation: float = 180.0
    """Objects turn up to this many degrees either way from how they were labelled."""
    mirror: bool = True
    scale_range: tuple[float, float] | None = None
    """Objects are from low to high times their labelled sizes. None allows a little either way."""
    seed: int = 0
