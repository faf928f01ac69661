"""The two things that we take from EXIF: which way up a photograph is, and where it was taken."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from equisvm.images.source import Window

# To show an image: whether to transpose it, and then whether to reverse its columns and its rows.
_TO_SHOW = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


class Position(NamedTuple):
    """Degrees north and east."""

    latitude: float
    longitude: float


def read_exif(block: bytes | None) -> tuple[int, Position | None]:
    """The orientation and the position. Damaged EXIF counts as none, as it does in a viewer."""
    if not block:
        return 1, None
    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(block)
            orientation, gps = exif.get(ExifTags.Base.Orientation), exif.get_ifd(ExifTags.IFD.GPSInfo)
    except Exception:
        return 1, None
    named = {ExifTags.GPSTAGS.get(key, ""): value for key, value in gps.items()}
    return known_orientation(orientation), position(named)


def known_orientation(value: Any) -> int:
    return int(value) if isinstance(value, int) and value in _TO_SHOW else 1


def position(gps: Mapping[str, Any]) -> Position | None:
    """The position in GPS tags whose rationals are numbers. A camera without a fix writes zeros."""
    try:
        latitude = _degrees(gps["GPSLatitude"], gps.get("GPSLatitudeRef"), negative="S")
        longitude = _degrees(gps["GPSLongitude"], gps.get("GPSLongitudeRef"), negative="W")
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    if not (abs(latitude) <= 90 and abs(longitude) <= 180) or latitude == longitude == 0:
        return None
    return Position(latitude, longitude)


def _degrees(parts: Any, hemisphere: Any, negative: str) -> float:
    size = sum(float(part) / 60**place for place, part in enumerate(np.atleast_1d(parts)[:3]))
    return -abs(size) if str(hemisphere).upper().startswith(negative) else size


def is_transposed(orientation: int) -> bool:
    return _TO_SHOW[orientation][0]


def shown_size(width: int, height: int, orientation: int) -> tuple[int, int]:
    return (height, width) if is_transposed(orientation) else (width, height)


def as_shown(stored: np.ndarray, orientation: int) -> np.ndarray:
    transpose, reverse_columns, reverse_rows = _TO_SHOW[orientation]
    turned = stored.swapaxes(0, 1) if transpose else stored
    return turned[:: -1 if reverse_rows else 1, :: -1 if reverse_columns else 1]


def stored_window(shown: Window, shown_width: int, shown_height: int, orientation: int) -> Window:
    transpose, reverse_columns, reverse_rows = _TO_SHOW[orientation]
    left = shown_width - shown.left - shown.width if reverse_columns else shown.left
    top = shown_height - shown.top - shown.height if reverse_rows else shown.top
    if transpose:
        return Window(top, left, shown.height, shown.width)
    return Window(left, top, shown.width, shown.height)


def to_stored(shown_width: int, shown_height: int, orientation: int) -> np.ndarray:
    """The matrix (3, 3) that takes a point of the shown image to the stored one."""
    transpose, reverse_columns, reverse_rows = _TO_SHOW[orientation]
    across = [-1, 0, shown_width] if reverse_columns else [1, 0, 0]
    down = [0, -1, shown_height] if reverse_rows else [0, 1, 0]
    return np.array([down, across, [0, 0, 1]] if transpose else [across, down, [0, 0, 1]], float)
