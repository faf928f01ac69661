"""The training images at a common resolution, the classes to learn, and the examples of each finder."""

import statistics
from dataclasses import dataclass, replace

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Classes
from equisvm.detection.data.annotated import DEFAULT_LABEL, AnnotatedImage, AnnotatedSet
from equisvm.detection.data.point_size import estimate_size
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import stretch_of
from equisvm.detection.options import NO_OUTLINES, Options
from equisvm.errors import EquisvmError
from equisvm.images.raster import open_raster
from equisvm.images.scale import ObjectSize, parse_pixel_size, zoom_between
from equisvm.io.dataset import Annotation, Point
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
    name: str = DEFAULT_LABEL
    """Of its class."""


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
    aspect: float = 1.0
    """The width of its pixels over their height."""
    zoom: float = 1.0
    """What brings the image to the model's resolution."""


@dataclass(frozen=True, eq=False)
class Examples:
    """One image's examples of a finder's classes, and what is not background either, in its pixels."""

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


def common_resolution(images: list[TrainingImage]) -> float | None:
    """The ground resolution that the images are brought to."""
    known = [image.metres_per_pixel for image in images if image.metres_per_pixel]
    return statistics.median_high(known) if known else None


def at_resolution(image: TrainingImage, common: float | None) -> TrainingImage:
    zoom = zoom_between(image.metres_per_pixel, common)
    if zoom > _WIDEST_ZOOM:
        raise EquisvmError(
            f"{image.annotated.name} has pixels of {image.metres_per_pixel:.3g} m, too coarse to train "
            f"on beside pixels of {common:.3g} m. Leave it out with --only."
        )
    return replace(image, zoom=zoom)


def open_image(
    annotated: AnnotatedImage, options: Options, regions: Regions | None, notes: list[str]
) -> TrainingImage:
    """From its header alone."""
    raster = open_raster(annotated.source, options.bands)
    size = ObjectSize.parse(options.object_size)
    try:
        pixel = raster.pixel_size(parse_pixel_size(options.pixel_size))
    except EquisvmError as error:
        pixel = None
        notes.append(f"the model will not know its ground resolution: {error}")
    resolution, aspect = (pixel.side, pixel.aspect) if pixel else (None, 1.0)
    side = size.pixels_at(resolution, raster.name) if size and annotated.points else None
    labelled = regions.on(raster) if regions else None
    return TrainingImage(annotated, raster.width, raster.height, labelled, side, resolution, aspect)


def stated_size(name: str, images: list[TrainingImage]) -> float | None:
    """The usual size of a class: that of its boxes, or else what the user or the file says of its points."""
    of_boxes = [
        boxes.area(np.array(mark.xyxy)) ** 0.5 * image.zoom
        for image in images
        for mark in image.annotated.annotations
        if mark.label == name and not mark.ignore
    ]
    of_points = (
        side * image.zoom
        for image in images
        for mark in image.annotated.points
        if mark.label == name and (side := image.point_side or mark.size)
    )
    sizes = of_boxes or list(of_points)
    return max(float(statistics.median(sizes)), 1.0) if sizes else None


def estimated_size(name: str, images: list[TrainingImage], options: Options) -> float:
    """What the images show around its points."""
    clicks = (
        (open_raster(image.annotated.source, options.bands), np.array(points), image.zoom)
        for image in images
        if (points := [(mark.x, mark.y) for mark in image.annotated.points if mark.label == name])
    )
    return round(estimate_size(clicks))


def grouped_by_size(sizes: dict[str, float]) -> list[tuple[str, ...]]:
    """The classes that are found together, each group in the order of the classes."""
    groups: list[list[str]] = []
    for name in sorted(sizes, key=sizes.__getitem__):
        if groups and sizes[name] <= Classes.LIKE_SIZE * sizes[groups[-1][0]]:
            groups[-1].append(name)
        else:
            groups.append([name])
    return [tuple(name for name in sizes if name in group) for group in groups]


def examples_in(
    image: TrainingImage, names: tuple[str, ...], sizes: dict[str, float], ignore: tuple[str, ...]
) -> Examples:
    """`sizes` are those of the classes that are learned.

    The points of any other are as large as the first's.
    """
    examples: list[Label] = []
    ignored: list[np.ndarray] = []
    others: list[np.ndarray] = []
    for mark in image.annotated.annotations + image.annotated.points:
        side = image.point_side or sizes.get(mark.label, sizes[names[0]]) / image.zoom
        label = label_of(mark, side / stretch_of(image.aspect))
        if mark.label in names and not mark.ignore:
            examples.append(label)
        else:
            (ignored if mark.label in (*names, *ignore) else others).append(label.xyxy)
    xyxy = np.reshape([label.xyxy for label in examples], (-1, 4))
    inside = coverage.covered(image.regions, centres(xyxy))
    kept = [examples[index] for index in np.flatnonzero(inside)]
    unused = np.vstack([np.reshape(ignored, (-1, 4)), xyxy[~inside]])
    return Examples(image, kept, xyxy[inside], unused, np.reshape(others, (-1, 4)))


def label_of(mark: Annotation | Point, side: float | np.ndarray) -> Label:
    if isinstance(mark, Point):
        centre = np.array([mark.x, mark.y])
        return Label(np.concatenate([centre - side / 2, centre + side / 2]), from_point=True, name=mark.label)
    oriented = None if mark.oriented is None else np.array(mark.oriented, dtype=float)
    return Label(np.array(mark.xyxy, dtype=float), oriented, mark.polygon, name=mark.label)
