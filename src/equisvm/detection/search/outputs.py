"""The results of a search as a data set, and as a table of counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from equisvm.detection.detections import as_annotations
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model
from equisvm.detection.search.job import Searched
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.images.raster import open_header
from equisvm.io.spreadsheet import write_table


def as_dataset(model: Model, searched: Sequence[Searched], as_points: bool) -> Dataset:
    images = []
    for image in searched:
        path = path_of(image)
        size = image.plan.width, image.plan.height
        shapes = as_annotations(image.found)
        marks = ((), tuple(shape.as_point() for shape in shapes)) if as_points else (shapes, ())
        images.append(LabelledImage(path.as_posix(), path, *size, *marks))
    return Dataset(tuple(images), tuple(model.classes))


def write_counts(path: Path, model: Model, searched: Sequence[Searched]) -> None:
    """A row for each image and class, and for each polygon if there is a region."""
    by_region = any(image.plan.regions is not None for image in searched)
    header = ["image", *(["region"] if by_region else []), "label", "count", "latitude", "longitude"]
    write_table(path, header, [row for image in searched for row in _rows(model, image)])


def _rows(model: Model, image: Searched) -> Iterator[list[object]]:
    gps = open_header(path_of(image)).gps
    position = [round(gps.latitude, 7), round(gps.longitude, 7)] if gps else [None, None]
    for region, labels in _labels_by_region(image):
        counts = Counter(labels.tolist())
        for name in model.classes:
            yield [path_of(image).as_posix(), *region, name, counts[name], *position]


def _labels_by_region(image: Searched) -> Iterator[tuple[list[str], np.ndarray]]:
    if image.plan.regions is None:
        yield [], image.found.labels
    points = centres(image.found.xyxy)
    for region in image.plan.regions or ():
        yield [region.name], image.found.labels[coverage.inside_of(region, points)]


def regions_off_the_images(searched: Sequence[Searched]) -> list[str]:
    """The names of the polygons that lie on no image. Their counts of zero mean nothing."""
    names, seen = {}, set()
    for image in searched:
        whole = np.array([0, 0, image.plan.width, image.plan.height])
        for index, region in enumerate(image.plan.regions or ()):
            names[index] = region.name
            if coverage.meets(np.array(region.bounds), whole):
                seen.add(index)
    return [name for index, name in names.items() if index not in seen]


def path_of(image: Searched) -> Path:
    assert isinstance(image.plan.source, Path)
    return image.plan.source
