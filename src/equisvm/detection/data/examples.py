"""The training images at a common resolution, the classes to learn, and the examples of each."""

import statistics
from dataclasses import dataclass, replace

import numpy as np

from equisvm import boxes
from equisvm.detection.data.annotated import AnnotatedImage, AnnotatedSet
from equisvm.detection.data.point_size import estimate_size
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.options import NO_OUTLINES, Options
from equisvm.errors import EquisvmError
from equisvm.io.dataset import Annotation, Point
from equisvm.io.images.raster import open_raster
from equisvm.io.images.scale import ObjectSize, metres_per_pixel, parse_pixel_size, zoom_between
from equisvm.io.regions import Region, Regions

_WIDEST_ZOOM = 8.0


@dataclass(frozen=True)
class Label:
    """One labelled object."""

    xyxy: np.ndarray
    oriented: np.ndarray | None = None
    polygon: np.ndarray | None = None
    from_point: bool = False
    """The box is a square of the object size around a point, so it says nothing of the shape."""


@dataclass(frozen=True, eq=False)
class TrainingImage:
    annotated: AnnotatedImage
    width: int
    height: int
    regions: list[Region] | None
    """Where somebody labelled. None is everywhere."""
    point_side: float | None
    """The stated object size, in this image's pixels."""
    metres_per_pixel: float | None
    zoom: float = 1.0
    """What brings the image to the model's resolution."""


@dataclass(frozen=True, eq=False)
class Examples:
    """The examples of one class in one image, and what is not background either, in its own pixels."""

    image: TrainingImage
    labels: list[Label]
    xyxy: np.ndarray
    ignored: np.ndarray
    others: np.ndarray
    """The objects of other classes, which are background."""


def choose_classes(data: AnnotatedSet, options: Options, notes: list[str]) -> list[str]:
    """Those that were asked for, or else all that have examples and are not ignored."""
    data.check_known(options.classes + options.ignore)
    marks = [mark for image in data.images for mark in image.annotations + image.points if not mark.ignore]
    labelled = {mark.label for mark in marks}
    wanted = list(dict.fromkeys(options.classes)) or [c for c in data.classes if c not in options.ignore]
    chosen = [name for name in wanted if name in labelled]
    if lacking := [name for name in wanted if name not in chosen and (options.classes or not chosen)]:
        listed = ", ".join(f"'{name}'" for name in lacking)
        raise EquisvmError(f"there is nothing to learn: no training image has a labelled object of {listed}.")
    if not chosen:
        raise EquisvmError("there is nothing to learn: the data has no labelled object that is not ignored.")
    drawn = (
        isinstance(mark, Annotation) and mark.polygon is not None for mark in marks if mark.label in chosen
    )
    if options.outlines and not any(drawn):
        raise EquisvmError(NO_OUTLINES)
    if options.object_size is not None and not any(isinstance(m, Point) and m.label in wanted for m in marks):
        notes.append("--object-size is not used: it sizes point labels, and there are none.")
    return chosen


def open_images(
    data: AnnotatedSet, options: Options, regions: Regions | None, notes: list[str]
) -> tuple[list[TrainingImage], float | None]:
    """The images, read from their headers, and the ground resolution that they are brought to."""
    images = [_opened(annotated, options, regions, notes) for annotated in data.images]
    known = [image.metres_per_pixel for image in images if image.metres_per_pixel]
    common = statistics.median_high(known) if known else None
    images = [replace(image, zoom=zoom_between(image.metres_per_pixel, common)) for image in images]
    for image in images:
        if image.zoom > _WIDEST_ZOOM:
            raise EquisvmError(
                f"{image.annotated.name} has pixels of {image.metres_per_pixel:.3g} m, too coarse to train "
                f"on beside pixels of {common:.3g} m. Leave it out with --only."
            )
    return images, common


def _opened(
    annotated: AnnotatedImage, options: Options, regions: Regions | None, notes: list[str]
) -> TrainingImage:
    raster = open_raster(annotated.source, options.bands)
    size = ObjectSize.parse(options.object_size)
    try:
        resolution = metres_per_pixel(raster, parse_pixel_size(options.pixel_size))
    except EquisvmError as error:
        resolution = None
        notes.append(f"the model will not know its ground resolution: {error}")
    side = size.pixels_at(resolution, raster.name) if size and annotated.points else None
    labelled = regions.on(raster) if regions else None
    return TrainingImage(annotated, raster.width, raster.height, labelled, side, resolution)


def examples_of(name: str, images: list[TrainingImage], options: Options, notes: list[str]) -> list[Examples]:
    side = _point_side(name, images, options, notes)
    return [_examples_in(image, name, options.ignore, side / image.zoom) for image in images]


def _point_side(name: str, images: list[TrainingImage], options: Options, notes: list[str]) -> float:
    """Where no size is stated: that of the class's boxes, or of its file, or else what the images show."""
    sizes = [
        boxes.area(np.array(mark.xyxy)) ** 0.5 * image.zoom
        for image in images
        for mark in image.annotated.annotations
        if mark.label == name
    ]
    sizes = sizes or [
        mark.size * image.zoom
        for image in images
        for mark in image.annotated.points
        if mark.label == name and mark.size
    ]
    if sizes or options.object_size is not None:
        return statistics.median(sizes or [0.0])
    clicks = (
        (open_raster(image.annotated.source, options.bands), np.array(points), image.zoom)
        for image in images
        if (points := [(mark.x, mark.y) for mark in image.annotated.points if mark.label == name])
    )
    side = round(estimate_size(clicks))
    notes.append(
        f"'{name}' is labelled with points, and its objects are taken to be {side} pixels long. "
        "If they are not, say how long they are with --object-size."
    )
    return side


def _examples_in(image: TrainingImage, name: str, ignore: tuple[str, ...], usual_side: float) -> Examples:
    examples: list[Label] = []
    ignored: list[np.ndarray] = []
    others: list[np.ndarray] = []
    for mark in image.annotated.annotations + image.annotated.points:
        label = label_of(mark, image.point_side or usual_side)
        if mark.label == name and not mark.ignore:
            examples.append(label)
        else:
            (ignored if mark.label in (name, *ignore) else others).append(label.xyxy)
    xyxy = np.reshape([label.xyxy for label in examples], (-1, 4))
    inside = coverage.covered(image.regions, centres(xyxy))
    kept = [examples[index] for index in np.flatnonzero(inside)]
    unused = np.vstack([np.reshape(ignored, (-1, 4)), xyxy[~inside]])
    return Examples(image, kept, xyxy[inside], unused, np.reshape(others, (-1, 4)))


def label_of(mark: Annotation | Point, side: float) -> Label:
    if isinstance(mark, Point):
        centre = np.array([mark.x, mark.y])
        return Label(np.concatenate([centre - side / 2, centre + side / 2]), from_point=True)
    oriented = None if mark.oriented is None else np.array(mark.oriented, dtype=float)
    return Label(np.array(mark.xyxy, dtype=float), oriented, mark.polygon)
