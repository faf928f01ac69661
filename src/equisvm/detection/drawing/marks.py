"""Outlines and text on an RGB picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from equisvm.io.dataset import CLASS_COLOURS

Colour = tuple[int, int, int]

INK: Colour = (24, 24, 24)
WHITE: Colour = (255, 255, 255)
GREY: Colour = (170, 170, 170)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


def class_colour(index: int) -> Colour:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def outline(picture: np.ndarray, polygon: np.ndarray, colour: Colour, thickness: int = 1) -> None:
    # OpenCV counts from the centre of the first pixel.
    fixed = np.rint((polygon - 0.5) * 2**_SUBPIXEL_BITS).clip(-(2**30), 2**30).astype(np.int32)
    cv2.polylines(picture, [fixed], True, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def dot(picture: np.ndarray, centre: np.ndarray, colour: Colour, radius: int) -> None:
    x, y = centre.clip(-(2**30), 2**30).astype(int).tolist()
    cv2.circle(picture, (x, y), radius + 1, INK, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(picture, (x, y), radius, colour, cv2.FILLED, cv2.LINE_AA)


def text_width(text: str, size: float) -> int:
    return _extent(text, size)[0]


def write(picture: np.ndarray, text: str, left: int, baseline: int, size: float) -> None:
    cv2.putText(picture, _printable(text), (left, baseline), _FONT, size, INK, 1, cv2.LINE_AA)


def tag(picture: np.ndarray, text: str, corner: np.ndarray, colour: Colour, size: float) -> None:
    """Text on a coloured plate that stands on `corner`, moved as far as it takes to stay in the picture."""
    width, height = _extent(text, size)
    left = int(max(0, min(corner[0], picture.shape[1] - width - 3)))
    bottom = int(max(corner[1], height + 3))
    cv2.rectangle(picture, (left, bottom - height - 3), (left + width + 2, bottom), colour, cv2.FILLED)
    write(picture, text, left + 1, bottom - 2, size)


def _extent(text: str, size: float) -> Sequence[int]:
    return cv2.getTextSize(_printable(text), _FONT, size, 1)[0]


def _printable(text: str) -> str:
    """OpenCV crashes on the stray bytes of a file name that is not UTF-8."""
    return "".join(character if character.isprintable() else "?" for character in text)
