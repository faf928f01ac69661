"""The corrected objects as a data set, with their measurements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from equisvm import boxes
from equisvm.detection.detections import Detections, as_annotations
from equisvm.detection.progress import Progress
from equisvm.detection.search.measures import measure
from equisvm.detection.search.plan import Plan
from equisvm.errors import EquisvmError
from equisvm.files.fields import CLASS_SCORE, IS_CUT
from equisvm.images.raster import open_raster
from equisvm.images.series import Plane
from equisvm.images.values import ValueMapping
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point
from equisvm.labelling.jobs import Outcome
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.marks import shape_of
from equisvm.labelling.record.sameness import squares
from equisvm.labelling.record.work import Work
from equisvm.labelling.results.counts import NOT_SEARCHED, Count, FileCount

Shape = Annotation | Point
Means = dict[str, dict[str, tuple[float, float, int]]]
"""By class and measure: the mean, the standard deviation and the number of objects."""
_OF_POINTS = ("mean_", IS_CUT, "depth_um", "time_s")
"""A point has no size of its own. It is measured over the circle that the page draws around it."""
_USUAL_SIZE = 8.0


class Measurements:
    """Their means for the page. They take long, so they are made on request and shown while they hold."""

    def __init__(self) -> None:
        self._latest: tuple[object, Means] = None, {}

    def take(self, count: Count, progress: Progress) -> Outcome:
        if not (files := [file for file in count.files if file.status != NOT_SEARCHED]):
            raise EquisvmError("There is nothing to measure yet. Count all images first.")
        self._latest = _basis(count), _means(measured(count, files, progress))
        return Outcome("Measured. The table of objects has each object's own values.")

    def of(self, count: Count) -> Means | None:
        basis, means = self._latest
        return means if basis == _basis(count) else None


def _basis(count: Count) -> object:
    work = count.document.work
    return count.files, count.threshold, work.settings.pixel_size, work.names


def measured(
    count: Count, files: Sequence[FileCount], progress: Progress, for_audit: bool = False
) -> Dataset:
    """The marks have a score of 1. For an audit they have none, and the weak detections are added."""
    work, images = count.document.work, []
    names, first = work.names, files[0].first
    values = ValueMapping.fit([open_raster(first.source, first.learned)], first.learned)
    for index, file in enumerate(files):
        progress("Measuring", index / len(files))
        shapes: list[Shape] = []
        for objects in file.planes:
            sure = [replace(shape_of(mark), score=None if for_audit else 1.0) for mark in objects.marks.items]
            sure += objects.found[objects.found.score >= count.threshold].shapes(count.document.kinds)
            weak = objects.found[(objects.found.score < count.threshold) & for_audit]
            own = [*_with_measures(sure, objects.picture, work, values), *weak.shapes(count.document.kinds)]
            own = [_as_square(each, work.sizes) for each in own] if for_audit else own
            shapes += [replace(each, label=names[each.label], plane=objects.picture.plane) for each in own]
        images.append(LabelledImage.of(file.first.file, file.first.name).with_marks(shapes))
    every = [shape for image in images for shape in image.marks]
    drawn = [shape for shape in every if isinstance(shape, Annotation)]
    columns = ["oriented"] * any(shape.oriented is not None for shape in drawn)
    columns += dict.fromkeys(name for shape in every for name in shape.measures)
    columns += ["outline"] * any(shape.polygon is not None for shape in drawn)
    return Dataset(tuple(images), tuple(names.values()), columns=tuple(columns))


def _means(data: Dataset) -> Means:
    """Without the objects that the frame cuts."""
    values: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in data.classes}
    for shape in (shape for image in data.images for shape in image.marks if not shape.measures.get(IS_CUT)):
        for name, value in shape.measures.items():
            if value is not None and name not in (IS_CUT, CLASS_SCORE, "depth_um", "time_s"):
                values[shape.label][name].append(value)
    return {
        label: {
            name: (float(np.mean(each)), float(np.std(each, ddof=min(len(each) - 1, 1))), len(each))
            for name, each in own.items()
        }
        for label, own in values.items()
    }


def _with_measures(
    shapes: list[Shape], picture: Picture, work: Work, values: ValueMapping
) -> Iterator[Shape]:
    if not shapes:
        return
    outlines, count = [_outline(shape, work.sizes) for shape in shapes], len(shapes)
    xyxy = np.reshape([shape.xyxy for shape in shapes], (-1, 4))
    found = Detections(xyxy, np.ones(count), np.full(count, ""), outlines=outlines)
    plane, pixel_size = picture.plane or Plane(), picture.pixel_size(work.settings.pixel_size)
    plan = Plan(picture.file, [plane], pixel_size, None, 1.0, True, [])
    rows = as_annotations(replace(found, measures=measure(found, plan, plane, values)))
    for shape, row in zip(shapes, rows, strict=True):
        known = {
            name: value
            for name, value in row.measures.items()
            if isinstance(shape, Annotation) or name.startswith(_OF_POINTS)
        }
        yield replace(shape, measures=known | dict(shape.measures))


def _as_square(shape: Shape, sizes: dict[str, float]) -> Annotation:
    """An audit takes the size of its plots from that of the objects."""
    if isinstance(shape, Annotation):
        return shape
    (xyxy,) = squares(np.array([shape.xyxy]), sizes.get(shape.label, _USUAL_SIZE)).tolist()
    return Annotation(shape.label, tuple(xyxy), score=shape.score, measures=shape.measures)


def _outline(shape: Shape, sizes: dict[str, float]) -> np.ndarray:
    """Without one, an object is taken for the ellipse in its box, as by `detect --measure`."""
    if isinstance(shape, Point):
        shape = _as_square(shape, sizes)
    if shape.polygon is not None:
        return shape.polygon
    x, y, length, width, degrees = shape.oriented or boxes.as_oriented(np.array(shape.xyxy))
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    ring = (length * np.cos(angles) + 1j * width * np.sin(angles)) / 2 * np.exp(1j * np.radians(degrees))
    return np.column_stack([x + ring.real, y + ring.imag])
