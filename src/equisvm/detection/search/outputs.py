"""The results of a search as a data set, and as a table of counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from equisvm.detection.detections import as_annotations
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model
from equisvm.detection.search.job import Searched
from equisvm.errors import EquisvmError
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.fields import CLASS_SCORE
from equisvm.io.folders import absolute
from equisvm.io.footprints import Footprints
from equisvm.io.images.raster import open_header
from equisvm.io.images.scale import Units
from equisvm.io.reading import read_without
from equisvm.io.replacing import Writer
from equisvm.io.spreadsheet import write_rows

COUNTS = Writer("counts")


def as_dataset(model: Model, searched: Sequence[Searched], as_points: bool) -> Dataset:
    images = []
    for image in searched:
        path, shapes = path_of(image), as_annotations(image.found)
        shapes, points = ((), tuple(shape.as_point() for shape in shapes)) if as_points else (shapes, ())
        size = image.plan.width, image.plan.height
        images.append(
            LabelledImage(path.as_posix(), path, *size, shapes, points, None, len(image.plan.planes))
        )
    measures = dict.fromkeys(name for image in searched for name in image.found.measures)
    columns = ["oriented"] * (model.options.oriented and not as_points)
    columns += ["plane"] * any(image.found.planes is not None for image in searched)
    columns += [*measures, *["outline"] * (model.options.outlines and not as_points)]
    columns += [CLASS_SCORE] * (len(model.classes) > 1)
    return Dataset(tuple(images), tuple(model.classes), columns=tuple(columns))


def named_from(dataset: Dataset, folders: list[Path]) -> Dataset:
    """With the names that a tool gives the images of the folder that was searched, if those are distinct."""
    names = [
        next(
            (image.path.relative_to(folder) for folder in folders if folder in image.path.parents),
            Path(image.path.name),
        )
        for image in dataset.images
    ]
    if len(set(names)) < len(names):
        return dataset
    return replace(
        dataset,
        images=tuple(
            replace(image, name=name.as_posix()) for image, name in zip(dataset.images, names, strict=True)
        ),
    )


def numbered_as_truth(dataset: Dataset, model: Model, folders: list[Path], output: Path) -> Dataset:
    """In the order that `convert` gives the labels beside the images, or else those of training."""
    images, classes = sorted(dataset.images, key=lambda image: image.name), model.known_classes
    with suppress(EquisvmError, ValueError):
        (folder,) = {path if path.is_dir() else path.parent for path in folders}
        truth = read_without(folder, [output])
        ours = {absolute(image.path): image for image in images}
        if set(dataset.classes) & set(truth.classes):
            images = [
                ours.get(image.path) or replace(image, annotations=(), points=()) for image in truth.images
            ]
            classes = truth.classes
    return replace(dataset, images=tuple(images), classes=tuple(dict.fromkeys([*classes, *dataset.classes])))


def write_counts(draft: Path, model: Model, searched: Sequence[Searched], footprints: Footprints) -> None:
    """A row for each image and class, and for each polygon and plane if there are such."""
    rows = [row for index, image in enumerate(searched) for row in _rows(model, image, footprints, index)]
    header = list(dict.fromkeys(name for row in rows for name in row))
    header.sort(key=lambda name: name == "plane")
    write_rows(draft, header, [[row.get(name) for name in header] for row in rows])


def _rows(model: Model, image: Searched, footprints: Footprints, index: int) -> Iterator[dict[str, object]]:
    found, scale, footprint = image.found, image.plan.metres_per_pixel, footprints.of(index)
    gps = open_header(path_of(image)).gps
    position = {"latitude": gps and round(gps.latitude, 7), "longitude": gps and round(gps.longitude, 7)}
    for polygon, region in enumerate(image.plan.regions or [None]):  # type: ignore[list-item]
        inside = (
            np.ones(len(found), bool) if region is None else coverage.inside_of(region, centres(found.xyxy))
        )
        pixels = footprint.pixels(None if region is None else polygon)
        areas: dict[str, tuple[str, float, float]] = {"px": ("megapixel", pixels, pixels / 1e6)}
        if scale is not None:
            units = Units.of(scale)
            ground = pixels * scale**2 / units.square_metres
            areas[units.area] = (units.area, ground, ground)
        planes = np.zeros(len(found), int) if found.planes is None else found.planes
        counts = Counter(zip(planes[inside].tolist(), found.labels[inside].tolist(), strict=True))
        for plane in [0] if found.planes is None else range(1, len(image.plan.planes) + 1):
            for name in model.classes:
                row: dict[str, object] = {"image": path_of(image).as_posix()}
                row |= {"region": region.name} if region else {}
                row |= {"label": name, "count": counts[plane, name], **position}
                for unit, (per, area, divisor) in areas.items():
                    density = float(f"{counts[plane, name] / divisor:.6g}") if area else None
                    row |= {
                        f"area_{unit}": area if unit == "px" else float(f"{area:.6g}"),
                        f"density_per_{per}": density,
                    }
                yield row | ({"plane": plane} if plane else {})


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
