"""What a file says of each of its series, and how a plane of one is named."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from equisvm.images import exif
from equisvm.images.axes import CHANNEL, DEPTH, PAGE, SAMPLE, TIME, Axes
from equisvm.images.scale import Calibration


class Plane(NamedTuple):
    """All the channels of one series at one time and depth. Each counts from 0."""

    series: int = 0
    time: int = 0
    depth: int | None = 0
    """None is all depths together: their projection, or the objects that any of them shows."""

    @property
    def all_depths(self) -> "Plane":
        return self._replace(depth=None)


@dataclass(frozen=True)
class Series:
    """Planes of one size and scale: a field, a stage position, a scene or a whole photograph."""

    stored_size: tuple[int, int]
    """Width and height, before the orientation is applied."""
    dtype: np.dtype
    axes: Axes
    name: str = ""
    channel_names: tuple[str, ...] = ()
    """Empty unless each channel has a name of its own."""
    calibration: Calibration | None = None
    depth_step: float | None = None
    """In metres."""
    time_step: float | None = None
    """In seconds."""
    well: str | None = None
    field: int | None = None
    overviews: tuple[tuple[int, int], ...] = ()
    """The stored size of each smaller copy, the largest first."""
    orientation: int = 1
    is_rgb: bool = False
    """Whether the first three channels are red, green and blue."""
    alpha: int | None = None
    """The channel that the file marks as transparency."""
    nodata: tuple[float, ...] = ()
    """One value for all channels, or one for each."""
    has_mask: bool = False
    bits: int | None = None
    """Where unsigned values use fewer than their type has."""
    white_is_zero: bool = False
    """Whether the file says so."""
    is_inverted: bool = False
    """Whether it is searched and shown with black and white exchanged. Measurements never are."""
    stack: int = 0
    position: int = 0
    """Which array of the file holds it, and where along that array's positions."""

    @property
    def width(self) -> int:
        return exif.shown_size(*self.stored_size, self.orientation)[0]

    @property
    def height(self) -> int:
        return exif.shown_size(*self.stored_size, self.orientation)[1]

    @property
    def is_sideways(self) -> bool:
        return exif.is_transposed(self.orientation)

    @property
    def times(self) -> int:
        return self.axes.count(TIME + PAGE)

    @property
    def depths(self) -> int:
        return self.axes.count(DEPTH)

    @property
    def channels(self) -> int:
        return self.axes.count(CHANNEL + SAMPLE)

    @property
    def has_unnamed_pages(self) -> bool:
        return self.axes.count(PAGE) > 1

    @property
    def band_names(self) -> tuple[str, ...]:
        """The names of the channels, or else their numbers."""
        return self.channel_names or tuple(str(number + 1) for number in range(self.channels))


def distinct_names(names: Iterable[object], count: int) -> tuple[str, ...]:
    """The names of `count` channels, or none unless each has one. A repeated name gets its number."""
    stated = [str(name).strip().partition("\n")[0] for name in names if name]
    if len(stated) != count or not all(stated):
        return ()
    return tuple(f"{name} {at + 1}" if name in stated[:at] else name for at, name in enumerate(stated))
