"""What the columns of a CSV file hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from equisvm.files import fields
from equisvm.files.folders import is_image
from equisvm.io.formats.records import Header, possible_headers

_LEFT = ("xmin", "x1", "left", "minx", "xtl", "x0", "bboxx", "bboxleft", "bboxxmin", "bx")
_TOP = ("ymin", "y1", "top", "miny", "ytl", "y0", "bboxy", "bboxtop", "bboxymin", "by")
_RIGHT = ("xmax", "x2", "right", "maxx", "xbr", "bboxxmax")
_BOTTOM = ("ymax", "y2", "bottom", "maxy", "ybr", "bboxymax")
_CX = ("cx", "xcenter", "xcentre", "centerx", "centrex", "xc")
_CY = ("cy", "ycenter", "ycentre", "centery", "centrey", "yc")
_X, _Y = ((axis, *(f"centroid{axis}{unit}" for unit in ("", "px", "μm", "um")), f"{axis}m") for axis in "xy")
_WIDTH = ("bboxwidth", "boxwidth", "bboxw", "w", "width")
_HEIGHT = ("bboxheight", "boxheight", "bboxh", "h", "height")
_DEGREES = ("angledegrees", "angledeg", "degrees")
WKT = ("outline", "geometry", "wkt", "geom", "thegeom", "wktgeom")

# Each kind of shape with the spellings of its columns. The first kind whose columns are all there is used.
_SHAPES = (
    ("quadrilateral", [(f"{axis}{count}",) for count in range(1, 5) for axis in "xy"]),
    ("corners", [("x0",), ("y0",), ("x1",), ("y1",)]),
    ("corners", [_LEFT, _TOP, _RIGHT, _BOTTOM]),
    ("rotated", [_CX, _CY, ("length",), _WIDTH, _DEGREES]),
    ("rotated", [_CX, _CY, _WIDTH, _HEIGHT, _DEGREES]),
    ("centre", [_CX, _CY, _WIDTH, _HEIGHT]),
    ("corner", [(*_LEFT, "x"), (*_TOP, "y"), _WIDTH, _HEIGHT]),
    ("ellipse", [_X, _Y, ("major",), ("minor",), ("angle",)]),
    ("point", [(*_X, *_CX), (*_Y, *_CY)]),
    ("wkt", [WKT]),
)
# Files with no header, by what their cells are: an image, a number or other text.
_HEADLESS = {
    "innnnt": "image xmin ymin xmax ymax label",  # keras-retinanet, which Roboflow exports.
    "tnnnninn": "label left top w h image image_width image_height",  # make-sense.
    "tnninn": "label x y image image_width image_height",
    "innt": "image x y label",
    "inn": "image x y",
}


@dataclass(frozen=True)
class Layout:
    head: Header
    shape: str
    coordinates: list[int]

    @property
    def header(self) -> list[str]:
        return self.head.cells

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


def find_layout(text: str) -> Layout | None:
    """The first row that names the columns of a shape, or else a first row of data in a known order."""
    headless = None
    for header in possible_headers(text):
        if (layout := _layout(header)) is not None:
            return layout
        if headless is None and (names := _names_of_cells(header.cells)):
            headless = Header(header.separator, names.split(), header.rows_to_skip - 1)
            above = (each for each in possible_headers(text) if each[::2] == headless[::2])
            # A row of as many words above it is a header that we do not know, such as row and column.
            headless = (
                headless._replace(cells=[])
                if any(sum(map(bool, each.cells)) >= len(names.split()) for each in above)
                else headless
            )
    return headless and _layout(headless)


def _layout(header: Header) -> Layout | None:
    keys = {fields.field_key(cell): index for index, cell in reversed(list(enumerate(header.cells)))}
    for shape, columns in _SHAPES:
        found = [next((keys[key] for key in spellings if key in keys), -1) for spellings in columns]
        if -1 not in found:
            return Layout(header, shape, [] if shape == "wkt" else found)
    return None


def _names_of_cells(cells: list[str]) -> str | None:
    kinds = "".join(
        "i" if is_image(Path(cell)) else "t" if fields.optional_number(cell) is None else "n"
        for cell in cells
        if cell
    )
    # make-sense's classes may be numbers.
    return _HEADLESS.get(kinds) or _HEADLESS.get("t" + kinds[1:] if kinds.startswith("n") else "")
