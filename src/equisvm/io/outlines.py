"""From masks to outlines and back. An outline runs along the edges of its pixels."""

import io

import cv2
import numpy as np
from PIL import Image

from equisvm.images.source import Window, check_decoded_size, decoding


def traced(mask: np.ndarray) -> np.ndarray | None:
    """The outline (k, 2) of a mask without its holes, unless the mask is empty or lies in several pieces."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        return None
    # Contours join the centres of pixels. At twice the size, those round to the corners of the real ones.
    doubled = mask[top : top + height, left : left + width].repeat(2, axis=0).repeat(2, axis=1)
    pieces, _ = cv2.findContours(doubled.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(piece) for piece in pieces])
    if areas.max() < 0.9 * areas.sum():
        return None
    corners = (pieces[int(areas.argmax())][:, 0] + 1) // 2 + (left, top)
    return corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)].astype(float)


def filled(outline: np.ndarray, width: int, height: int) -> tuple[Window, np.ndarray]:
    """The window of an image around an outline, and which of its pixels have their centres inside."""
    import shapely

    low = np.floor(outline.min(axis=0)).clip(0, (width - 1, height - 1)).astype(int)
    high = np.ceil(outline.max(axis=0)).clip(low + 1, (width, height)).astype(int)
    window = Window(*low.tolist(), *(high - low).tolist())
    y, x = np.ogrid[window.slices]
    # A hair off the centre, so that a pixel on the border of two neighbours is in one of them.
    return window, shapely.contains_xy(shapely.Polygon(outline), x + 0.500001, y + 0.5000003)


def enclosed_area(outline: np.ndarray) -> float:
    x, y = (outline - outline[0]).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def as_wkt(outline: np.ndarray) -> str:
    ring = np.vstack([outline, outline[:1]]).round(2).tolist()
    return f"POLYGON (({', '.join(f'{x:.10g} {y:.10g}' for x, y in ring)}))"


def decoded_mask(content: bytes) -> np.ndarray:
    """A picture that a label file holds: where it is opaque, or else not black."""
    with decoding("its mask"), Image.open(io.BytesIO(content)) as picture:
        check_decoded_size("its mask", *picture.size, 4)
        return (
            np.asarray(
                picture.convert("RGBA").getchannel("A")
                if picture.has_transparency_data
                else picture.convert("L")
            )
            > 0
        )


def from_runs(runs: list[int], lines: int, length: int) -> np.ndarray:
    """A mask (lines, length) from the lengths of its runs, of which the first is empty."""
    check_decoded_size("its mask", lines, length, 1)
    if sum(runs) != lines * length or min(runs) < 0:
        raise ValueError("the runs of its mask do not fill it.")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(lines, length)
