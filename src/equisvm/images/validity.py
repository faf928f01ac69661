"""Which pixels hold data, where a file says it badly or not at all."""

from collections.abc import Callable, Sequence
from itertools import product

import cv2
import numpy as np

from equisvm.images.source import Pixels, Window

Sample = Callable[[Window], Pixels]
_CELLS = 16
"""An image is judged by a grid of so many patches each way, of at most `_PATCH` pixels."""
_PATCH = 64
_READ_WHOLE = 2304**2
"""In pixels: the frame of a large scientific camera."""
_LEAST_BLANK = np.ones((5, 5), np.uint8)
"""Less than this is a deep shadow or clipped noise."""
_EDGE_CONTRAST = 0.25
"""The least, as a share of the picture's usual contrast with its border."""
_OPAQUE = (1, 100, 255, 4095, 32767, 65535)


def finite(pixels: np.ndarray) -> np.ndarray | None:
    return np.isfinite(pixels).all(axis=2) if pixels.dtype.kind == "f" else None


def differs_from_nodata(stored: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """0 and 255 are ordinary values of one band, while a negative or a float nodata spoils the pixel."""
    with np.errstate(over="ignore"):
        differs = [stored[..., band] != level for band, level in enumerate(levels)]
    return (np.logical_or if stored.dtype.kind == "u" else np.logical_and).reduce(differs)


def undeclared_nodata(pixels: np.ndarray) -> np.ndarray | None:
    """Where a band holds a value that GIS programs put for no data, and that no sensor gives."""
    if pixels.dtype.kind not in "if" or not np.fmin.reduce(pixels, axis=None) <= -9999:
        return None
    return (np.isin(pixels, (-9999, -32767, -32768, -99999)) | (pixels < -1e30)).sum(axis=2) > 0


def is_transparency(sample: Sample, width: int, height: int) -> bool:
    """Whether a band that is marked as alpha is one. `sample` reads the first band, and then that one.

    Transparency is mostly fully on or off. A stain, or near infrared, has values of every kind.
    """
    sample = _read_once(sample, width, height)
    first, alpha = np.vstack(
        [sample(patch)[0].reshape(-1, 2) for patch in _grid(width, height, _CELLS // 2)]
    ).T
    if not alpha.any():
        return bool(first.min() == first.max())
    return alpha.max() in _OPAQUE and bool(np.mean(alpha[alpha > 0] == alpha.max()) > 0.5)


def blank(pixels: np.ndarray, value: int) -> np.ndarray:
    """Where every band has this value, over more than a speck."""
    is_value = (pixels == value).all(axis=2).astype(np.uint8)
    return cv2.morphologyEx(is_value, cv2.MORPH_OPEN, _LEAST_BLANK).astype(bool)


def border_value(sample: Sample, width: int, height: int, values: Sequence[int]) -> int | None:
    """Which of these values, if any, fills a border around the picture."""
    if min(width, height) < 2 * _CELLS:
        return None
    sample = _read_once(sample, width, height)
    columns, rows = (np.linspace(0, side - 1, 5).astype(int).tolist() for side in (width, height))
    frame = [(x, y) for y, x in product(rows, columns) if x in (0, width - 1) or y in (0, height - 1)]
    on_frame = np.vstack([sample(Window(x, y, 1, 1))[0][0] for x, y in frame])
    for value in (value for value in values if (on_frame == value).all(axis=1).any()):
        patches = [sample(patch)[0] for patch in _grid(width, height, _CELLS)]
        blanks = [blank(patch, value) for patch in patches]
        shares = np.reshape([each.mean() for each in blanks], (_CELLS, _CELLS))
        if _is_border(shares) and _is_abrupt(patches, blanks, value):
            return value
    return None


def _is_abrupt(patches: list[np.ndarray], blanks: list[np.ndarray], value: int) -> bool:
    """A picture ends at its border, while it fades into a shadow that was clipped to black."""
    at_edge, inside = list[float](), list[float]()
    for patch, is_blank in zip(patches, blanks, strict=True):
        if not is_blank.all():
            contrast = np.abs(np.nan_to_num(patch[~is_blank].astype(np.float32)) - value).mean(dtype=float)
            (at_edge if is_blank.any() else inside).append(float(contrast))
    return not at_edge or bool(np.median(at_edge) > _EDGE_CONTRAST * np.median(inside))


def _is_border(blank_shares: np.ndarray) -> bool:
    """A border lies outside one solid picture.

    A background that was subtracted to 0 is searched area, and is told by the many edges of its objects.
    """
    has_blank, has_data = blank_shares > 0, blank_shares < 1
    solid, mixed = np.sum(~has_blank), np.sum(has_blank & has_data)
    if not has_blank.any() or solid <= mixed:
        return False
    pieces = cv2.connectedComponents(has_data.astype(np.uint8))[1]
    is_one_picture = np.bincount(pieces[has_data]).max() >= has_data.sum() / 2
    blanks = cv2.connectedComponents(np.pad(has_blank, 1, constant_values=True).astype(np.uint8))[1]
    lies_outside = np.mean(blanks[1:-1, 1:-1][has_blank] == blanks[0, 0]) > 0.9
    return bool(is_one_picture and lies_outside)


def _read_once(sample: Sample, width: int, height: int) -> Sample:
    """A small image may be one compressed block, which each patch would decode again."""
    if width * height > _READ_WHOLE:
        return sample
    pixels, _ = sample(Window(0, 0, width, height))
    return lambda window: (pixels[window.slices], None)


def _grid(width: int, height: int, count: int) -> list[Window]:
    """Patches from edge to edge, row by row. Those of a small image cover it."""
    wide, high = (min(_PATCH, -(-side // count)) for side in (width, height))
    lefts, tops = np.linspace(0, width - wide, count), np.linspace(0, height - high, count)
    return [Window(round(left), round(top), wide, high) for top, left in product(tops, lefts)]
