"""Tables of measurements from Fiji and QuPath, whose coordinates may be in the units of their images."""

import re

import numpy as np

from equisvm.files import fields
from equisvm.images.image import Image
from equisvm.images.scale import METRES, Calibration
from equisvm.io.formats.records import Row
from equisvm.io.formats.table_layout import Layout

_UNIT = re.compile(r"[(\[]\s*(%|[nuμmck]?m|microns?|met(?:er|re)s?|ft)\s*[)\]]|\s([uμ]m)$", re.IGNORECASE)
_FIJI_ONLY = {"Mean", "StdDev", "IntDen", "Perim.", "Feret", "Circ.", "Counter", "Slice", "Major", "XM", "BX"}
_SUMMARIES = ("mean", "sd", "min", "max")
_ROUNDING = 0.0006
"""Fiji writes three decimals."""


def is_from_fiji(layout: Layout) -> bool:
    """It names no unit, and its first column is the number of the row."""
    first, header = (
        fields.field_key(layout.header[layout.coordinates[0]]) if layout.coordinates else "",
        layout.header,
    )
    known = {name.lower() for name in _FIJI_ONLY} & {name.lower() for name in header}
    return (
        first in ("x", "xm", "bx") and not stated_unit(layout) and (bool(known) or header[:2] == ["", "Area"])
    )


def without_summaries(layout: Layout, rows: dict[int, Row]) -> dict[int, Row]:
    """Summarize adds four rows, named in the column `Label` or in place of their numbers."""
    columns = [0, layout.column(["label"]) or 0]
    return {
        line: row for line, row in rows.items() if not any(row[at].lower() in _SUMMARIES for at in columns)
    }


def stated_unit(layout: Layout) -> str | None:
    stated = (_UNIT.search(fields.plain(layout.header[at])) for at in layout.coordinates)
    return next(((unit[1] or unit[2]).lower() for unit in stated if unit), None)


def pixels_a_unit(image: Image, series: int, unit: str) -> np.ndarray:
    """Along x and y, for a table that names its unit."""
    calibration = image.series[series].calibration
    if unit not in METRES or calibration is None or calibration.metres is None:
        raise ValueError(
            f"its coordinates are in {unit}, not in pixels, and {image.name} does not say how large its "
            "pixels are. Export the coordinates in pixels."
        )
    return METRES[unit] / calibration.metres / np.array(calibration.pixel)


def fiji_pixels_a_unit(
    image: Image, series: int, values: np.ndarray, are_whole: bool
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Pixels a unit, the pixel of the origin, and whether plain pixels would fit too.

    `values` are Fiji's rows (n, 2 or 4) of x, y, width and height.
    `are_whole` says that they are whole numbers of pixels, as the sides of boxes are.
    """
    calibration = image.series[series].calibration or Calibration((1.0, 1.0), None)
    pixel, origin = np.array(calibration.pixel), np.array(calibration.origin)

    def fits(size: np.ndarray, start: np.ndarray) -> bool:
        scaled = values.reshape(len(values), -1, 2) / size
        scaled[:, 0] += start
        is_whole = (np.abs(scaled - scaled.round()) <= _ROUNDING / size + 1e-3).all(axis=(1, 2))
        is_inside = (scaled.sum(axis=1) <= np.array(image.series[series].stored_size) * 1.02 + 1).all()
        return bool(is_inside and (not are_whole or is_whole.mean() >= 0.5))

    in_units, in_pixels = fits(pixel, origin), fits(np.ones(2), np.zeros(2))
    if are_whole and not (in_units or in_pixels) and (values != values.round()).any(axis=1).mean() > 0.5:
        if (values % 0.25 == 0).all():  # A script may place a box between pixels.
            return 1 / pixel, origin, True
        raise ValueError(
            f"its boxes are neither in pixels nor in the scale that {image.name} holds. In Fiji, save the "
            "image with its scale as TIFF, or remove the scale (Analyze > Set Scale) and measure again."
        )
    # Whole numbers throughout are pixels, unless the scale makes them so too.
    are_round = not (are_whole or origin.any()) and (values == values.round()).all()
    if in_pixels and (not in_units or are_round):
        return np.ones(2), np.zeros(2), False
    return 1 / pixel, origin, in_pixels and bool((pixel != 1).any())
