"""What the columns of a CSV file hold."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from equisvm.io import fields
from equisvm.io.folders import is_image

_SEPARATORS = (",", ";", "\t", "|", " ")
_ROWS_ABOVE_HEADER = 50

_LEFT = ("xmin", "x1", "left", "minx", "xtl", "x0", "bboxx", "bboxleft", "bboxxmin", "bx")
_TOP = ("ymin", "y1", "top", "miny", "ytl", "y0", "bboxy", "bboxtop", "bboxymin", "by")
_RIGHT = ("xmax", "x2", "right", "maxx", "xbr", "bboxxmax")
_BOTTOM = ("ymax", "y2", "bottom", "maxy", "ybr", "bboxymax")
_CX = ("cx", "xcenter", "xcentre", "centerx", "centrex", "xc")
_CY = ("cy", "ycenter", "ycentre", "centery", "centrey", "yc")
_WIDTH = ("bboxwidth", "boxwidth", "bboxw", "w", "width")
_HEIGHT = ("bboxheight", "boxheight", "bboxh", "h", "height")
_DEGREES = ("angledegrees", "angledeg", "degrees")

# Each kind of shape with the spellings of its columns. The first kind whose columns are all there is used.
_SHAPES = (
    ("quadrilateral", [(f"{axis}{count}",) for count in range(1, 5) for axis in "xy"]),
    ("corners", [("x0",), ("y0",), ("x1",), ("y1",)]),
    ("corners", [_LEFT, _TOP, _RIGHT, _BOTTOM]),
    ("rotated", [_CX, _CY, ("length",), _WIDTH, _DEGREES]),
    ("rotated", [_CX, _CY, _WIDTH, _HEIGHT, _DEGREES]),
    ("centre", [_CX, _CY, _WIDTH, _HEIGHT]),
    ("corner", [(*_LEFT, "x"), (*_TOP, "y"), _WIDTH, _HEIGHT]),
    ("point", [("x", *_CX), ("y", *_CY)]),
)
_RETINANET_HEADER = ["image", "xmin", "ymin", "xmax", "ymax", "label"]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    rows_to_skip: int
    shape: str
    coordinates: list[int]

    def column(self, spellings: Iterable[str]) -> int | None:
        heading = fields.find_field(self.header, spellings)
        return None if heading is None else self.header.index(heading)

    def columns(self, *spellings: Iterable[str]) -> list[int] | None:
        found = [index for index in map(self.column, spellings) if index is not None]
        return found if len(found) == len(spellings) else None

    def rotated(self) -> list[int] | None:
        """The columns of a rotated box that stands beside the upright one."""
        options = (self.columns(*spellings) for shape, spellings in _SHAPES if shape == "rotated")
        return next(filter(None, options), None) if self.shape == "corners" else None


def rows_of(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def find_layout(text: str) -> Layout | None:
    """The first row that names the columns of a shape, under any separator."""
    start = text[: 1 << 16]
    for separator in _SEPARATORS:
        for count, row in enumerate(islice(rows_of(start, separator), _ROWS_ABOVE_HEADER)):
            header = [cell.strip() for cell in row]
            if separator == " " and re.search(r"[,;\t|]", "".join(header)):
                continue  # These spaces lie within the cells of another separator.
            if _is_headless_row(header):
                return Layout(separator, _RETINANET_HEADER, count, "corners", [1, 2, 3, 4])
            keys = {fields.field_key(cell): index for index, cell in reversed(list(enumerate(header)))}
            for shape, columns in _SHAPES:
                found = [next((keys[key] for key in spellings if key in keys), -1) for spellings in columns]
                if -1 not in found:
                    return Layout(separator, header, count + 1, shape, found)
    return None


def _is_headless_row(cells: list[str]) -> bool:
    """keras-retinanet's layout, which Roboflow exports: an image, four corners and a class name."""
    numeric = [fields.optional_number(cell) is not None for cell in cells[:7]]
    return numeric == [False, True, True, True, True, False] and is_image(Path(cells[0]))
