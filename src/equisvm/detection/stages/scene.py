"""What the detector of one class learns from."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Label:
    """One labelled object, in the pixels of its scene."""

    xyxy: np.ndarray
    oriented: np.ndarray | None = None
    polygon: np.ndarray | None = None
    from_point: bool = False
    """The box is a square of the stated object size around a point, so it says nothing of the shape."""


@dataclass(frozen=True)
class Scene:
    """An image, or a piece of a large one. Whatever is neither labelled nor ignored is background."""

    name: str
    pixels: np.ndarray
    """(height, width, channels) uint8."""
    labels: list[Label]
    ignored: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """Upright boxes that hold neither an example nor background."""
    valid: np.ndarray | None = None
    """(height, width) bool, false where there is no data or nobody labelled. None is true everywhere."""
    origin: tuple[float, float] = (0.0, 0.0)
    """Where the piece starts in its image, for messages."""
