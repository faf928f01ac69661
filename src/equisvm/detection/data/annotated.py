"""Labelled images in one form, whether they came from files or from arrays."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection.geometry.similarities import centres
from equisvm.errors import EquisvmError
from equisvm.images.image import Image
from equisvm.images.series import Plane
from equisvm.io.dataset import Annotation, Areas, Dataset, Point

Source = Path | np.ndarray | Image
DEFAULT_LABEL = "object"


@dataclass(frozen=True, eq=False)
class AnnotatedImage:
    name: str
    source: Source
    annotations: tuple[Annotation, ...]
    points: tuple[Point, ...]
    done: Areas = None
    """The upright boxes in which every object is labelled. None is the whole image."""
    done_by_plane: Mapping[Plane, Areas] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Sighting:
    """A box in a labelled image that deserves a look."""

    image: AnnotatedImage
    label: str
    xyxy: np.ndarray
    score: float

    @property
    def position(self) -> str:
        x, y = centres(self.xyxy)
        return f"x {x:.0f}, y {y:.0f}"


@dataclass(frozen=True)
class AnnotatedSet:
    images: tuple[AnnotatedImage, ...]
    classes: tuple[str, ...]

    def check_known(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.classes:
                known = ", ".join(self.classes) or "none"
                raise EquisvmError(f"the data has no class '{name}'. Its classes are: {known}.")


def as_source(image: Any) -> Source:
    if isinstance(image, Image):
        return image
    return Path(image) if isinstance(image, str | os.PathLike) else np.asarray(image)


def from_dataset(dataset: Dataset) -> AnnotatedSet:
    images = [
        AnnotatedImage(
            image.name,
            image.opened or image.path,
            image.annotations,
            image.points,
            image.done,
            image.done_by_plane,
        )
        for image in dataset.images
    ]
    return AnnotatedSet(tuple(images), dataset.classes)


def from_arrays(images: Sequence[Any], shapes: Sequence[Any], labels: Sequence[Any] | None) -> AnnotatedSet:
    """For each image its shapes, and the class of each shape."""
    if len(shapes) != len(images) or (labels is not None and len(labels) != len(images)):
        raise EquisvmError(
            "fit takes lists with one entry for each image. For one image, write fit([image], [boxes])."
        )
    labelled = [
        _labelled(
            f"image {index}", as_source(image), shapes[index], None if labels is None else labels[index]
        )
        for index, image in enumerate(images)
    ]
    used = {mark.label for image in labelled for mark in image.annotations + image.points}
    return AnnotatedSet(tuple(labelled), tuple(sorted(used)))


def _labelled(
    name: str, source: Source, shapes: Sequence[Any], labels: Sequence[Any] | None
) -> AnnotatedImage:
    if labels is None:
        labels = [DEFAULT_LABEL] * len(shapes)
    if isinstance(labels, str) or len(labels) != len(shapes):
        raise EquisvmError(f"{name} needs a list of {len(shapes)} labels, one for each of its boxes.")
    marks = [_mark(name, str(label), shape) for label, shape in zip(labels, shapes, strict=True)]
    annotations = tuple(mark for mark in marks if isinstance(mark, Annotation))
    points = tuple(mark for mark in marks if isinstance(mark, Point))
    return AnnotatedImage(str(source) if isinstance(source, Path) else name, source, annotations, points)


def _mark(image: str, label: str, given: Any) -> Annotation | Point:
    shape = np.asarray(given, dtype=float)
    if not np.isfinite(shape).all():
        raise EquisvmError(f"{image} has a box with a coordinate that is not finite: {shape.tolist()}.")
    match shape.shape:
        case (2,):
            return Point(label, *shape.tolist())
        case (4,) if (shape[2:] >= shape[:2]).all():
            return Annotation(label, tuple(shape))
        case (5,):
            upright = boxes.enclosing(boxes.corners(shape))
            return Annotation(label, tuple(upright), tuple(boxes.normalised(shape)))
        case (vertices, 2) if vertices >= 3:
            return Annotation(label, tuple(boxes.enclosing(shape)), polygon=shape)
    raise EquisvmError(
        f"{image} has the box {shape.tolist()}. A box is xmin, ymin, xmax, ymax, or cx, cy, length, width, "
        "angle_degrees, or a point x, y, or a polygon of shape (k, 2)."
    )
