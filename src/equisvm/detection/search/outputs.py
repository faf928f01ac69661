"""The results of a search as a data set, and as a table of counts."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.detection import model_file
from equisvm.detection.detections import as_annotations, planes_of
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model
from equisvm.detection.search.job import Searched
from equisvm.errors import EquisvmError
from equisvm.files.fields import CLASS_SCORE
from equisvm.files.folders import absolute
from equisvm.images.image import PLACE_COLUMNS
from equisvm.images.scale import PixelSize, Units
from equisvm.images.series import Plane
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.footprints import Footprint, Footprints
from equisvm.io.group_table import Grouping
from equisvm.io.reading import read_without
from equisvm.io.replacing import Writer
from equisvm.io.spreadsheet import write_rows

COUNTS = Writer("counts")


def provenance(model: Model, name: str | None) -> dict[str, Any]:
    """What a report should know of how detections were made. `name` is that of the model's file."""
    described = {
        "name": name,
        "sha256": hashlib.sha256(model_file.to_bytes(model)).hexdigest(),
        "images": model.images,
        "objects": sum(summary.objects for summary in model.summaries.values()),
        "classes": list(model.known_classes or model.classes),
        "from_points": [label for label in model.classes if model.finder_of(label).from_points],
        "called": {label: summary.called for label, summary in model.summaries.items() if summary.called},
    }
    return model.provenance() | {
        "version": version("equisvm"),
        "date": date.today().isoformat(),
        "model": described,
    }


def as_dataset(model: Model, searched: Sequence[Searched], as_points: bool) -> Dataset:
    images = []
    for each in searched:
        shapes = as_annotations(each.found)
        shapes, points = ((), tuple(shape.as_point() for shape in shapes)) if as_points else (shapes, ())
        images.append(replace(LabelledImage.of(each.image), annotations=shapes, points=points))
    measures = dict.fromkeys(name for each in searched for name in each.found.measures)
    columns = ["oriented"] * (model.options.oriented and not as_points)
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


def write_counts(
    draft: Path,
    model: Model,
    searched: Sequence[Searched],
    footprints: Footprints,
    grouping: Grouping | None,
    each_depth: bool,
) -> None:
    """A row for each image and class, and for each polygon, series and time if there are such."""
    rows = [
        row
        for index, each in enumerate(searched)
        for row in _rows(
            model, each, partial(footprints.of, index), partial(_group_columns, grouping, index), each_depth
        )
    ]
    last = [*PLACE_COLUMNS, "share", "group", "replicate"]
    header = list(dict.fromkeys(name for row in rows for name in row if name not in last))
    header += [name for name in last if any(name in row for row in rows)]
    write_rows(draft, header, [[row.get(name) for name in header] for row in rows])


def _group_columns(
    grouping: Grouping | None, image: int, plane: Plane, polygons: list[int]
) -> dict[str, str | None]:
    if grouping is None:
        return {}
    group, replicate = grouping.member_of((image, plane.series), polygons) or (None, None)
    return {"group": group, "replicate": replicate}


def _rows(
    model: Model,
    searched: Searched,
    footprint_of: Callable[[Plane], Footprint],
    group_of: Callable[[Plane, list[int]], dict[str, str | None]],
    each_depth: bool,
) -> Iterator[dict[str, object]]:
    image, found, gps = searched.image, searched.found, searched.image.gps
    position = {"latitude": gps and round(gps.latitude, 7), "longitude": gps and round(gps.longitude, 7)}

    def counted_on(plane: Plane) -> Plane:
        return plane if each_depth else plane.all_depths

    rows_on = defaultdict(list)
    for row, plane in enumerate(planes_of(found)):
        rows_on[counted_on(plane or image.planes[0])].append(row)
    for plan in searched.plans:
        footprint = footprint_of(plan.planes[0])
        for polygon, region in enumerate(plan.regions or [None]):  # type: ignore[list-item]
            pixels = footprint.pixels(None if region is None else polygon)
            for plane in dict.fromkeys(map(counted_on, plan.planes)):
                labels, middles = found.labels[rows_on[plane]], centres(found.xyxy[rows_on[plane]])
                inside = coverage.covered([region] if region else None, middles)
                counts: Counter[str] = Counter(labels[inside].tolist())
                for name in model.classes:
                    yield {
                        "image": path_of(searched).as_posix(),
                        **({"region": region.name} if region else {}),
                        **{"label": name, "count": counts[name], **position},
                        **_densities(counts[name], pixels, plan.pixel_size),
                        "share": round(counts[name] / counts.total(), 6) if counts.total() else None,
                        **group_of(plane, [polygon] if region else []),
                        **image.columns_of(plane),
                    }


def _densities(count: int, pixels: int, pixel_size: PixelSize | None) -> dict[str, float | None]:
    def density(area: float) -> float | None:
        return float(f"{count / area:.6g}") if area else None

    columns = {"area_px": pixels, "density_per_megapixel": density(pixels / 1e6)}
    if pixel_size is None:
        return columns
    units = Units.of(pixel_size.side)
    area = pixels * pixel_size.side**2 / units.square_metres
    return columns | {f"area_{units.area}": float(f"{area:.6g}"), f"density_per_{units.area}": density(area)}


def counts_by_group(
    model: Model, searched: Sequence[Searched], grouping: Grouping
) -> dict[str, dict[str, int]]:
    """An object that lies in two polygons of a group counts once."""
    counts = {group: dict.fromkeys(model.classes, 0) for group in grouping.groups}
    for index, each in enumerate(searched):
        found = each.found
        series = np.zeros(len(found), int) if found.series is None else found.series - 1
        polygons: list[tuple[int, ...]] = [()] * len(found)
        for plan in each.plans:
            for polygon, region in enumerate(plan.regions or ()):
                inside = coverage.inside_of(region, centres(found.xyxy)) & (series == plan.planes[0].series)
                for row in np.flatnonzero(inside):
                    polygons[row] += (polygon,)
        tally = Counter(zip(series.tolist(), polygons, found.labels.tolist(), strict=True))
        for (number, inside_of, label), count in tally.items():
            if member := grouping.member_of((index, number), inside_of):
                counts[member.group][label] += count
    return counts


def regions_off_the_images(searched: Sequence[Searched]) -> list[str]:
    """The names of the polygons that lie on no image. Their counts of zero mean nothing."""
    names, seen = {}, set()
    for plan in (plan for each in searched for plan in each.plans):
        whole = np.array([0, 0, plan.series.width, plan.series.height])
        for index, region in enumerate(plan.regions or ()):
            names[index] = region.name
            if coverage.meets(np.array(region.bounds), whole):
                seen.add(index)
    return [name for index, name in names.items() if index not in seen]


def path_of(searched: Searched) -> Path:
    return Path(searched.image.name)
