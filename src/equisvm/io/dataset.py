"""The data set that every reader gives and every writer takes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from equisvm import boxes
from equisvm.errors import some_of
from equisvm.images.image import PLACE_COLUMNS, Image
from equisvm.images.series import Plane

Areas = tuple[tuple[float, ...], ...] | None
NO_MEASURES: Mapping[str, float | None] = {}
"""One for all, since a file may hold millions of objects."""
CLASS_COLOURS = (
    (230, 159, 0),
    (86, 180, 233),
    (0, 158, 115),
    (240, 228, 66),
    (0, 114, 178),
    (213, 94, 0),
    (204, 121, 167),
    (136, 34, 85),
    (51, 34, 136),
    (170, 255, 238),
)
"""Colour-blind readers can tell them apart. The first seven are Okabe and Ito's."""


@dataclass(frozen=True, slots=True)
class Annotation:
    """One object, in the pixels of its image as a viewer shows it."""

    label: str
    xyxy: tuple[float, ...]
    """The upright box: xmin, ymin, xmax, ymax."""
    oriented: tuple[float, ...] | None = None
    """cx, cy, length, width, angle_degrees. Only a rotated box or a quadrilateral has one."""
    polygon: np.ndarray | None = field(default=None, compare=False)
    """(k, 2) vertices, where an outline was drawn. The first is not repeated at the end."""
    ignore: bool = False
    """The object is neither an example nor background."""
    score: float | None = None
    plane: Plane | None = None
    """In a stack, if the labels say."""
    measures: Mapping[str, float | None] = field(default_factory=lambda: NO_MEASURES, compare=False)

    @property
    def is_plain_box(self) -> bool:
        return self.oriented is None and self.polygon is None

    def as_point(self) -> "Point":
        left, top, right, bottom = self.xyxy
        return Point(
            self.label,
            (left + right) / 2,
            (top + bottom) / 2,
            self.ignore,
            self.score,
            self.plane,
            self.measures,
        )

    def outline(self) -> np.ndarray:
        """The vertices (k, 2) of the most exact shape that is known."""
        if self.polygon is not None:
            return self.polygon
        if self.oriented is not None:
            return boxes.corners(self.oriented)
        return boxes.upright_corners(self.xyxy)


@dataclass(frozen=True, slots=True)
class Point:
    """An object that was marked with a click, so that its size is unknown."""

    label: str
    x: float
    y: float
    ignore: bool = False
    score: float | None = None
    plane: Plane | None = None
    measures: Mapping[str, float | None] = field(default_factory=lambda: NO_MEASURES, compare=False)
    size: float | None = None
    """The length of such objects, if the file states one."""

    @property
    def xyxy(self) -> tuple[float, ...]:
        return self.x, self.y, self.x, self.y


@dataclass(frozen=True)
class LabelledImage:
    """An image that somebody labelled. With no annotations and no points it is background."""

    name: str
    """The path from the data's folder, with forward slashes."""
    path: Path
    width: int
    height: int
    annotations: tuple[Annotation, ...] = ()
    points: tuple[Point, ...] = ()
    done: Areas = None
    """The upright boxes in which every object is labelled. None is the whole image."""
    opened: Image | None = field(default=None, compare=False, repr=False)
    """Its series and planes. `width` and `height` are those of the first."""
    done_by_plane: Mapping[Plane, Areas] = field(default_factory=dict)
    """Takes the place of `done` where the planes of a stack were labelled one by one."""

    @classmethod
    def of(cls, image: Image, name: str | None = None) -> "LabelledImage":
        """With no labels yet."""
        path, first = Path(image.name), image.series[0]
        return cls(name or path.as_posix(), path, first.width, first.height, opened=image)

    @property
    def marks(self) -> tuple[Annotation | Point, ...]:
        return self.annotations + self.points

    def with_marks(self, marks: Iterable[Annotation | Point]) -> "LabelledImage":
        every = list(marks)
        return replace(
            self,
            annotations=tuple(mark for mark in every if isinstance(mark, Annotation)),
            points=tuple(mark for mark in every if isinstance(mark, Point)),
        )

    def place_of(self, mark: Annotation | Point) -> dict[str, int | str]:
        """The columns that name its plane, well and field."""
        return self.opened.columns_of(mark.plane) if self.opened else {}

    def size_of(self, plane: Plane | None) -> tuple[int, int]:
        series = self.opened.series[plane.series] if self.opened and plane else self
        return series.width, series.height


@dataclass(frozen=True)
class Skipped:
    """Something in the files that is not in the data set."""

    reason: str
    """What it is, as a plural: "boxes of zero area"."""
    where: str
    """The file, and the place in it."""


@dataclass(frozen=True)
class Dataset:
    """Labelled images, in the order of their names."""

    images: tuple[LabelledImage, ...]
    classes: tuple[str, ...]
    """Every class that the files declare or use, even if no image here has an object of it."""
    format: str = ""
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    """Choices that the reader made, and that the user may want made otherwise."""
    columns: tuple[str, ...] = ()
    """What detections have beside a box and a score: `oriented`, their measures, and `outline`."""

    def __len__(self) -> int:
        return len(self.images)

    def counts(self) -> dict[str, int]:
        """The number of annotations of each class, zeros included. Points are not counted."""
        found = Counter(annotation.label for image in self.images for annotation in image.annotations)
        return {name: found[name] for name in self.classes}

    def place_columns(self) -> list[str]:
        """Those of its objects. An image that has none still adds its own, so that tables are alike."""
        used: set[str] = set()
        for image in self.images:
            if opened := image.opened:
                planes = {mark.plane for mark in image.marks} or (
                    opened.planes if opened.is_stack else [None]
                )
                used.update(name for plane in planes for name in opened.columns_of(plane))
        return [name for name in PLACE_COLUMNS if name in used]

    def warnings(self) -> list[str]:
        """One line for each reason that something was skipped, and the notes."""
        places = defaultdict(list)
        for skipped in self.skipped:
            places[skipped.reason].append(skipped.where)
        lines = [f"skipped {reason} ({len(where)}): {some_of(where)}" for reason, where in places.items()]
        return [*lines, *self.notes]
