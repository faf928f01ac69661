"""Strips that go above or below a picture: the colour of each class, and a scale bar."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from equisvm.detection.drawing import marks

_USUAL_WIDTH = 800
"""On a wider picture, text grows with it, so that it can be read when the whole is shown."""
_TEXT_SIZE, _LINE, _GAP = 0.5, 24, 8
_MICROMETRES = "um" if cv2.__version__.startswith("4.") else "µm"  # OpenCV 4 writes only ASCII.
_UNITS = {"km": 1e3, "m": 1.0, "cm": 1e-2, "mm": 1e-3, _MICROMETRES: 1e-6, "nm": 1e-9}


def key(title: str, entries: Sequence[tuple[str, marks.Colour]], width: int) -> np.ndarray:
    """The title and each entry after its colour, on as many lines as it takes."""
    size, line, gap = _measures(width)
    places, left, row = [], marks.text_width(title, size) + 3 * gap, 0
    for text, _ in entries:
        length = 2 * gap + marks.text_width(text, size)
        if left + length > width:
            left, row = gap, row + 1
        places.append((left, row, left + length))
        left += length + 2 * gap
    needed = max([marks.text_width(title, size) + gap, *(right for _, _, right in places)]) + gap
    strip = np.full(((row + 1) * line + gap // 2, max(width, needed), 3), 255, np.uint8)
    marks.write(strip, title, gap, line - gap + 1, size)
    for (text, colour), (left, row, _) in zip(entries, places, strict=True):
        marks.dot(strip, np.array([left + 0.7 * gap, (row + 0.5) * line]), colour, round(0.7 * gap))
        marks.write(strip, text, left + 2 * gap, (row + 1) * line - gap + 1, size)
    return strip


def scale_bar(width: int, zoom: float, metres_per_pixel: float | None) -> np.ndarray:
    """For a picture of that width, which shows its image at that zoom. With no scale it is in pixels."""
    size, line, gap = _measures(width)
    per_pixel = (metres_per_pixel or 1) / zoom
    length = round_length(width / 4 * per_pixel)
    unit = next((name for name, metres in _UNITS.items() if length >= 0.999 * metres), "nm")
    text = f"{length / _UNITS[unit]:g} {unit}" if metres_per_pixel else f"{length:,g} pixels"
    end = gap + round(length / per_pixel)
    strip = np.full(
        (line + gap // 2, max(width, end + 2 * gap + marks.text_width(text, size)), 3), 255, np.uint8
    )
    strip[line - 3 * gap // 2 : line - gap + 1, gap:end] = marks.INK
    marks.write(strip, text, end + gap, line - gap // 2, size)
    return strip


def round_length(most: float) -> float:
    """The greatest of 1, 2, 5, 10, 20 and so on that is no more."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))


def stacked(*pictures: np.ndarray) -> np.ndarray:
    """One below the other, on white."""
    width = max(picture.shape[1] for picture in pictures)
    return np.vstack(
        [np.pad(each, ((0, 0), (0, width - each.shape[1]), (0, 0)), constant_values=255) for each in pictures]
    )


def _measures(width: int) -> tuple[float, int, int]:
    scale = max(width / _USUAL_WIDTH, 1)
    return _TEXT_SIZE * scale, round(_LINE * scale), round(_GAP * scale)
