"""Outlines and text on an RGB picture."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import cv2
import numpy as np

from equisvm.io.dataset import CLASS_COLOURS

Colour = tuple[int, int, int]

INK: Colour = (24, 24, 24)
WHITE: Colour = (255, 255, 255)
GREY: Colour = (170, 170, 170)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


def class_colours(classes: Iterable[str]) -> dict[str, Colour]:
    """By the order in which they first come."""
    return dict(zip(dict.fromkeys(classes), cycle(CLASS_COLOURS)))


def outline(picture: np.ndarray, polygon: np.ndarray, colour: Colour, thickness: int = 1) -> None:
    # OpenCV counts from the centre of the first pixel.
    fixed = np.rint((polygon - 0.5) * 2**_SUBPIXEL_BITS).clip(-(2**30), 2**30).astype(np.int32)
    cv2.polylines(picture, [fixed], True, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def edged_outline(picture: np.ndarray, polygon: np.ndarray, colour: Colour, thickness: int = 1) -> None:
    """A colour on a dark edge shows on any ground, be it asphalt or a stained smear."""
    outline(picture, polygon, INK, thickness + 1)
    outline(picture, polygon, colour, thickness)


def dot(picture: np.ndarray, centre: np.ndarray, colour: Colour, radius: int) -> None:
    x, y = centre.clip(-(2**30), 2**30).astype(int).tolist()
    cv2.circle(picture, (x, y), radius + 1, INK, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(picture, (x, y), radius, colour, cv2.FILLED, cv2.LINE_AA)


def text_width(text: str, size: float) -> int:
    return _extent(text, size)[0]


def write(picture: np.ndarray, text: str, left: int, baseline: int, size: float) -> None:
    cv2.putText(picture, _printable(text), (left, baseline), _FONT, size, INK, 1, cv2.LINE_AA)


def _extent(text: str, size: float) -> Sequence[int]:
    return cv2.getTextSize(_printable(text), _FONT, size, 1)[0]


def _printable(text: str) -> str:
    """OpenCV crashes on the stray bytes of a file name that is not UTF-8."""
    return "".join(character if character.isprintable() else "?" for character in text)
