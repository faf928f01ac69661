"""Many small pictures on one sheet."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from equisvm.detection.drawing import marks

CELL = 128
_COLUMNS = 8
_GAP = 6
_LINE = 15
_TITLE = 34
_TITLE_SIZE = 0.6
_CAPTION_SIZE = 0.36


def sheet(title: str, pictures: Sequence[np.ndarray], captions: Sequence[Sequence[str]] = ()) -> np.ndarray:
    """RGB pictures in rows, each scaled to fit its cell, with its lines of caption below it."""
    cells = [_fitted(picture) for picture in pictures]
    tallest = max(map(len, cells), default=0)
    across, down = CELL + _GAP, tallest + _GAP + _LINE * max(map(len, captions), default=0)
    width = max(min(len(pictures), _COLUMNS) * across, marks.text_width(title, _TITLE_SIZE) + _GAP) + _GAP
    height = _TITLE + math.ceil(len(pictures) / _COLUMNS) * down
    page = np.full((height, width, 3), 255, dtype=np.uint8)
    marks.write(page, title, _GAP, _TITLE - 12, _TITLE_SIZE)
    for index, cell in enumerate(cells):
        row, column = divmod(index, _COLUMNS)
        left, top = _GAP + column * across, _TITLE + row * down
        page[top : top + cell.shape[0], left : left + cell.shape[1]] = cell
        for number, line in enumerate(captions[index] if captions else (), start=1):
            marks.write(page, _shortened(line), left, top + tallest + number * _LINE - 3, _CAPTION_SIZE)
    return page


def _fitted(picture: np.ndarray) -> np.ndarray:
    zoom = CELL / max(picture.shape[:2])
    size = [max(1, round(side * zoom)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def _shortened(line: str) -> str:
    """The end of a line that is too long, since that is where file names differ."""
    while marks.text_width(line, _CAPTION_SIZE) > CELL:
        line = ".." + line[3:]
    return line
