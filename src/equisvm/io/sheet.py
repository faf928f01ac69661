"""The shapes that one annotation file gives one image, turned into annotations by our conventions."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from equisvm import boxes
from equisvm.files import limits
from equisvm.files.fields import MEASURE, numbers
from equisvm.images.image import Image
from equisvm.images.series import Plane
from equisvm.io import outlines, planes
from equisvm.io.dataset import NO_MEASURES, Annotation, Areas, Point

ZERO_AREA = "shapes of zero area"
LINES = "lines, which enclose no object"


class Tag(NamedTuple):
    """All that is said of an object but its shape."""

    label: str
    ignore: bool = False
    score: float | None = None
    plane: Plane | None = None
    measures: Mapping[str, float | None] = NO_MEASURES

    def with_columns(self, row: Mapping[str, Any]) -> "Tag":
        """With the measures that are among the cells of a row."""
        measures = {name: _measure(cell) for name, cell in row.items() if MEASURE.fullmatch(name)}
        return self._replace(measures=measures or NO_MEASURES)


def _measure(cell: Any) -> float | None:
    try:
        return value if math.isfinite(value := float(str(cell).replace(",", "."))) else None
    except ValueError:
        return None


class Sheet:
    """Shapes are given in pixels, as numbers or as the text of numbers."""

    def __init__(
        self,
        width: int,
        height: int,
        skip: Callable[[str], None],
        image: Image | None = None,
        series: int = 0,
    ) -> None:
        self.width, self.height = width, height
        self.skip, self.image, self.series = skip, image, series
        self.is_in_stored_pixels = False
        self.plane_in_name: Plane | None = None
        """For shapes that name none, where the name of their file, or of its image, does."""
        self.done: Areas = None
        self.done_by_plane: dict[Plane, Areas] = {}
        self.annotations: list[Annotation] = []
        self.points: list[Point] = []

    def placed(self, tag: Tag, find: Callable[..., Plane | None], *stated: Any) -> Tag:
        """On the plane that `find`, a function of `planes`, makes of what the file states.

        Only a stack has any.
        """
        if self.image is None or not self.image.is_stack:
            return tag
        return tag._replace(plane=find(self.image, self.series, *stated) or tag.plane)

    def placed_by(self, tag: Tag, columns: Mapping[str, Any]) -> Tag:
        return self.placed(tag, planes.from_columns, columns)

    def box(self, tag: Tag, corners: Sequence[Any]) -> None:
        """Two opposite corners, in either order."""
        self.add(tag, ordered(corners))

    def rotated_box(self, tag: Tag, oriented: Sequence[Any], xyxy: Sequence[Any] | None = None) -> None:
        """The centre, the two sides, and the clockwise angle in degrees of the first side."""
        cx, cy, first, second, angle = numbers(oriented)
        if first == 0 or second == 0:
            self.skip(ZERO_AREA)
            return
        box = boxes.normalised([cx, cy, abs(first), abs(second), angle])
        upright = boxes.enclosing(boxes.corners(box)).tolist() if xyxy is None else ordered(xyxy)
        self.add(tag, upright, box.tolist())

    def turned_box(self, tag: Tag, corners: Sequence[Any], degrees: float) -> None:
        """An upright box that was then turned about its centre. Unturned, it is a plain box."""
        left, top, right, bottom = ordered(corners)
        if degrees % 360 == 0:
            self.add(tag, (left, top, right, bottom))
        else:
            self.rotated_box(
                tag, ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, degrees)
            )

    def ellipse(self, tag: Tag, centre: Sequence[Any], radii: Sequence[Any], degrees: float = 0) -> None:
        (cx, cy), (first, second) = numbers(centre), numbers(radii)
        if first == 0 or second == 0:
            self.skip(ZERO_AREA)
            return
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        across, down = math.hypot(first * cos, second * sin), math.hypot(first * sin, second * cos)
        # A turned ellipse keeps its outline, from which training takes the direction of the object.
        outline = None
        if first != second and degrees % 180 != 0:
            angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
            unturned = np.column_stack([first * np.cos(angles), second * np.sin(angles)])
            outline = unturned @ [[cos, sin], [-sin, cos]] + [cx, cy]
        self.add(tag, (cx - across, cy - down, cx + across, cy + down), polygon=outline)

    def polygon(self, tag: Tag, points: Any, xyxy: Sequence[Any] | None = None) -> None:
        """Vertices, in pairs or flat. `xyxy` is the upright box, where the file states one."""
        outline = vertices(points)
        if len(outline) > 1 and outline[0].tolist() == outline[-1].tolist():
            outline = outline[:-1]
        rectangle = boxes.least_rectangle(outline).tolist() if len(outline) > 2 else None
        if rectangle is not None and rectangle[3] > 1e-6 * rectangle[2]:
            upright = boxes.enclosing(outline).tolist() if xyxy is None else ordered(xyxy)
            self.add(tag, upright, rectangle if len(outline) == 4 else None, outline)
        elif xyxy is not None:
            self.box(tag, xyxy)
        else:
            self.skip(ZERO_AREA)

    def polygons(self, tag: Tag, parts: Sequence[Any], xyxy: Sequence[Any] | None = None) -> None:
        """One object in several pieces. It has no single outline, so only the box around them is kept."""
        if len(parts) == 1:
            self.polygon(tag, parts[0], xyxy)
        elif xyxy is not None:
            self.box(tag, xyxy)
        else:
            self.box_around(tag, np.concatenate([np.empty((0, 2)), *map(vertices, parts)]))

    def box_around(self, tag: Tag, points: Any) -> None:
        corners = vertices(points)
        self.add(tag, boxes.enclosing(corners).tolist() if len(corners) else (0, 0, 0, 0))

    def mask(self, tag: Tag, mask: np.ndarray, corner: Sequence[float] = (0, 0), xyxy: Any = None) -> None:
        """One object, whose first pixel lies at `corner`. `xyxy` is its box, where the file states one."""
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        box = np.add([left, top, left + width, top + height], [*corner, *corner], dtype=float).tolist()
        outline = outlines.traced(mask)
        self.add(
            tag, box if xyxy is None else ordered(xyxy), polygon=None if outline is None else outline + corner
        )

    def mark(self, tag: Tag, points: Any, size: float | None = None) -> None:
        """One object at each point."""
        self.points += [Point(tag.label, x, y, *tag[1:], size) for x, y in vertices(points).tolist()]

    def add(
        self,
        tag: Tag,
        xyxy: Sequence[float],
        oriented: Sequence[float] | None = None,
        polygon: np.ndarray | None = None,
    ) -> None:
        if xyxy[2] <= xyxy[0] or xyxy[3] <= xyxy[1]:
            self.skip(ZERO_AREA)
            return
        turned = None if oriented is None else tuple(oriented)
        self.annotations.append(Annotation(tag.label, tuple(xyxy), turned, polygon, *tag[1:]))


def ordered(corners: Sequence[Any]) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = numbers(corners)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def vertices(points: Any) -> np.ndarray:
    """(k, 2) from pairs, or from x and y in turn."""
    try:
        values = np.asarray(points, dtype=float)
    except (TypeError, ValueError):
        values = np.array(
            [numbers(point) if isinstance(point, list) else numbers([point])[0] for point in points]
        )
    if values.ndim == 2 and values.shape[1] >= 2:
        values = values[:, :2]
    elif values.ndim != 1 or len(values) % 2:
        raise ValueError("the points are not pairs of x and y.")
    if not np.abs(values).max(initial=0) <= limits.COORDINATE:
        raise ValueError("a point has a coordinate that is missing or impossible.")
    return values.reshape(-1, 2)
