"""The training images: their sizes, regions and common resolution, and the objects of a class in each."""

import statistics
from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection import coverage
from equisvm.detection.labelled import Labelled, LabelledSet
from equisvm.detection.options import Options
from equisvm.detection.sizes import ObjectSize, metres_per_pixel, zoom_between
from equisvm.detection.stages.scene import Label
from equisvm.detection.tiles import centres
from equisvm.errors import EquisvmError
from equisvm.io.dataset import Annotation, Point
from equisvm.io.images.raster import open_raster
from equisvm.io.regions import Region, Regions

_WIDEST_ZOOM = 8.0


@dataclass(frozen=True, eq=False)
class TrainingImage:
    labelled: Labelled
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
class Objects:
    """The examples of one class in one image, and what is not background either, in its own pixels."""

    image: TrainingImage
    labels: list[Label]
    xyxy: np.ndarray
    ignored: np.ndarray


def survey(
    data: LabelledSet, options: Options, regions: Regions | None, notes: list[str]
) -> tuple[list[TrainingImage], float | None]:
    """The images, read from their headers, and the ground resolution that they are brought to."""
    images = [_surveyed(labelled, options, regions, notes) for labelled in data.images]
    known = [image.metres_per_pixel for image in images if image.metres_per_pixel]
    common = statistics.median_high(known) if known else None
    images = [replace(image, zoom=zoom_between(image.metres_per_pixel, common)) for image in images]
    for image in images:
        if image.zoom > _WIDEST_ZOOM:
            raise EquisvmError(
                f"{image.labelled.name} has pixels of {image.metres_per_pixel:.3g} m, too coarse to train "
                f"on beside pixels of {common:.3g} m. Leave it out with --only."
            )
    return images, common


def _surveyed(
    labelled: Labelled, options: Options, regions: Regions | None, notes: list[str]
) -> TrainingImage:
    raster = open_raster(labelled.source, options.bands)
    size = ObjectSize.parse(options.object_size)
    try:
        resolution = metres_per_pixel(raster)
    except EquisvmError as error:
        resolution = None
        notes.append(f"the model will not know its ground resolution: {error}")
    return TrainingImage(
        labelled,
        raster.width,
        raster.height,
        regions.on(raster) if regions else None,
        size.pixels_on(raster) if size and labelled.points else None,
        resolution,
    )


def objects_of(name: str, images: list[TrainingImage], ignore: tuple[str, ...]) -> list[Objects]:
    sides = [
        _longer_side(annotation) * image.zoom
        for image in images
        for annotation in image.labelled.annotations
        if annotation.label == name
    ]
    usual_side = statistics.median(sides) if sides else 0.0
    return [_objects_in(image, name, ignore, usual_side / image.zoom) for image in images]


def _objects_in(image: TrainingImage, name: str, ignore: tuple[str, ...], usual_side: float) -> Objects:
    """A point with no stated size is no example. It hides a square of `usual_side` from the background."""
    examples, ignored = [], []
    for mark in image.labelled.annotations + image.labelled.points:
        if mark.label == name or mark.label in ignore:
            label = _label(mark, image.point_side or usual_side)
            is_sized = image.point_side is not None or not label.from_point
            if mark.label == name and is_sized and not mark.ignore:
                examples.append(label)
            else:
                ignored.append(label.xyxy)
    xyxy = np.reshape([label.xyxy for label in examples], (-1, 4))
    inside = coverage.covered(image.regions, centres(xyxy))
    kept = [examples[index] for index in np.flatnonzero(inside)]
    return Objects(image, kept, xyxy[inside], np.vstack([np.reshape(ignored, (-1, 4)), xyxy[~inside]]))


def _label(mark: Annotation | Point, side: float) -> Label:
    if isinstance(mark, Point):
        centre = np.array([mark.x, mark.y])
        return Label(np.concatenate([centre - side / 2, centre + side / 2]), from_point=True)
    oriented = None if mark.oriented is None else np.array(mark.oriented, dtype=float)
    return Label(np.array(mark.xyxy, dtype=float), oriented, mark.polygon)


def _longer_side(annotation: Annotation) -> float:
    left, top, right, bottom = annotation.xyxy
    return max(right - left, bottom - top)
