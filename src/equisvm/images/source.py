"""What every kind of image file gives a raster."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.files import limits
from equisvm.images.axes import Index

if TYPE_CHECKING:
    from equisvm.images.exif import Position
    from equisvm.images.series import Plane, Series

Pixels = tuple[np.ndarray, np.ndarray | None]
"""Values (height, width, channels), and where they are valid. None is everywhere."""


class Window(NamedTuple):
    """A rectangle of whole pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


class Stack(Protocol):
    """One array of a file. It holds a series for each of its positions."""

    @property
    def series(self) -> Sequence["Series"]: ...

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        """The stored values at each index, as the channels of one array.

        Level 1 is the first overview, and `window` is in the stored pixels of its level.
        """
        ...


@dataclass(eq=False)
class File:
    """What a reader makes of a file, or of several that hold one image. Threads may read it at once."""

    stacks: Sequence[Stack]
    paths: tuple[Path, ...] = ()
    gps: "Position | None" = None
    has_geo_tags: bool = False
    named_band: int | None = None
    named_plane: "Plane | None" = None
    held_bytes: int = 0
    """What it keeps in memory once it has been read."""
    notes: list[str] = field(default_factory=list)
    remarks: set[str] = field(default_factory=set)
    """What reading has so far shown that the user should know."""
    judged: dict[Hashable, Any] = field(default_factory=dict)
    """What samples of its pixels have shown about where it holds data."""

    @property
    def series(self) -> tuple["Series", ...]:
        return tuple(
            replace(series, stack=number, position=position)
            for number, stack in enumerate(self.stacks)
            for position, series in enumerate(stack.series)
        )


def working_dtype(name: str, stored: np.dtype) -> np.dtype:
    """The nearest sample type that OpenCV can resample."""
    if stored.kind not in "buif":
        raise EquisvmError(f"{name} holds values of type {stored}. An image holds integers or floats.")
    if stored.kind == "b":
        return np.dtype(np.uint8)
    return np.dtype(stored.name if stored.name in ("uint8", "uint16", "int16") else np.float32)


def as_working(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if values.dtype == bool:
        return values * np.uint8(255)
    with np.errstate(over="ignore"):  # Float64's usual nodata value becomes infinite, and so invalid.
        return values.astype(dtype, copy=False)


def valid_in_all(*masks: np.ndarray | None) -> np.ndarray | None:
    """Where every mask is true, or None if that is everywhere."""
    known = [mask for mask in masks if mask is not None and not mask.all()]
    return np.logical_and.reduce(known) if known else None


def check_decoded_size(name: str, width: int, height: int, pixel_bytes: int) -> None:
    if width * height > limits.DECODED_PIXELS or width * height * pixel_bytes > limits.DECODED_BYTES:
        raise EquisvmError(
            f"{name}: {width} x {height} pixels are too large to decode at once: the limit is "
            f"{limits.DECODED_PIXELS // 10**6} megapixels or {limits.DECODED_BYTES >> 30} GB. "
            "A tiled TIFF is read by windows and may have any size (gdal_translate -co TILED=YES makes one)."
        )


def cut_off(name: str) -> EquisvmError:
    return EquisvmError(f"{name} is cut off (truncated): the end of the image is missing. Copy it again.")


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Name the image when a decoder fails. On a damaged file, decoders raise errors of every type."""
    try:
        yield
    except EquisvmError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
        raise EquisvmError(f"{name} cannot be read as an image: {cause}") from error
