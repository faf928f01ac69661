"""What every kind of image file gives a raster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.io import limits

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


class Source(Protocol):
    """Pixels as they are stored, before the EXIF orientation is applied."""

    width: int
    height: int
    orientation: int
    channels: int
    band_names: tuple[str, ...]
    """Those that the file gives, or else their numbers."""
    dtype: np.dtype

    def read(self, window: Window) -> Pixels: ...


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


def finite(pixels: np.ndarray) -> np.ndarray | None:
    return np.isfinite(pixels).all(axis=2) if pixels.dtype.kind == "f" else None


def undeclared_nodata(pixels: np.ndarray) -> np.ndarray | None:
    """Where a band holds a value that GIS programs put for no data, and that no sensor gives."""
    if pixels.dtype.kind not in "if" or not np.fmin.reduce(pixels, axis=None) <= -9999:
        return None
    return (np.isin(pixels, (-9999, -32767, -32768, -99999)) | (pixels < -1e30)).sum(axis=2) > 0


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
