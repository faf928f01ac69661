"""napari's CSV of points or shapes: rows before columns, counted from the centre of the first pixel."""

import math
from itertools import groupby
from pathlib import Path

import numpy as np

from equisvm.files import fields
from equisvm.images.axes import Axes
from equisvm.images.image import Image
from equisvm.images.series import Plane
from equisvm.io import planes
from equisvm.io.collector import Collector
from equisvm.io.dataset import Dataset
from equisvm.io.formats.records import has_columns, records
from equisvm.io.naming import series_files
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import LINES, Sheet, Tag
from equisvm.io.spreadsheet import write_rows

_AXES = ("axis0", "axis1")


def recognise(glance: Glance) -> Guess | None:
    return Guess("napari") if has_columns(glance.start, _AXES) else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        sheet, rows = collector.companion(), records(source, _AXES, collector.cursor)
        for _, group in groupby(rows, lambda row: row["index"] if "shapetype" in row else object()):
            first, *others = group
            if first.get("index") and fields.optional_number(first["index"]) is None:
                raise ValueError(
                    f"its index is {fields.shown(first['index'])}, and not the number of a shape."
                )
            # Any further axes come first, and say which plane it is on.
            *leading, y, x = sorted(key for key in first if key.startswith("axis"))
            points = np.array([fields.numbers([row[x], row[y]]) for row in (first, *others)]) + 0.5
            field = fields.find_field(first, fields.LABEL_FIELDS)
            field = (
                fields.chosen_field(list(first), collector.label_field) if collector.label_field else field
            )
            tag = collector.tag(first.get(field or ""), first.get("ignore"), first.get("score"))
            if sheet is not None:
                if leading:
                    tag = sheet.placed(tag, planes.from_coordinates, fields.numbers(map(first.get, leading)))
                _add(sheet, tag, first.get("shapetype", "point").lower(), points)


def _add(sheet: Sheet, tag: Tag, kind: str, points: np.ndarray) -> None:
    if kind == "point":
        sheet.mark(tag, points)
    elif kind in ("line", "path"):
        sheet.skip(LINES)
    elif kind == "ellipse":
        along, across = points[1] - points[0], points[2] - points[1]
        radii = math.hypot(*along) / 2, math.hypot(*across) / 2
        sheet.ellipse(tag, points.mean(axis=0).tolist(), radii, math.degrees(math.atan2(along[1], along[0])))
    elif kind == "rectangle" and np.abs(points[1] - points[0]).min() < 1e-6:
        sheet.box_around(tag, points)
    else:
        sheet.polygon(tag, points)


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    """A layer holds points or shapes, and only one of points has columns of its own."""
    for image, series, file in series_files(dataset, target, ".csv"):
        (draft / file).parent.mkdir(parents=True, exist_ok=True)
        is_flat = image.marks and not any(mark.plane for mark in image.marks)
        sliders = Axes() if is_flat else _sliders(image.opened, series)
        axes = [f"axis-{axis}" for axis in range(len(sliders.sizes) + 2)]
        if image.annotations:
            rows = (
                [
                    index,
                    "rectangle" if shape.polygon is None else "polygon",
                    count,
                    *_place(sliders, shape.plane, vertex),
                ]
                for index, shape in enumerate(image.annotations)
                for count, vertex in enumerate(shape.outline())
            )
            write_rows(draft / file, ["index", "shape-type", "vertex-index", *axes], rows, for_excel=False)
            file = file.with_name(f"{file.stem}_points.csv")
        if image.points or not image.annotations:
            clicks = (
                [
                    index,
                    *_place(sliders, point.plane, np.array([point.x, point.y])),
                    point.label,
                    int(point.ignore),
                ]
                for index, point in enumerate(image.points)
            )
            write_rows(draft / file, ["index", *axes, "label", "ignore"], clicks, for_excel=False)


def _sliders(image: Image | None, series: int) -> Axes:
    """napari lines up the last axes. It opens a TIFF's channels as one more, and other formats' as layers."""
    if image is None or not planes.viewer_axes(own := image.series[series], with_channels=False).sizes:
        return Axes()
    if image.is_projected and own.times == 1:
        return Axes()
    is_one_tiff = len(image.files) == 1 and image.files[0].suffix.lower() in (".tif", ".tiff")
    return planes.viewer_axes(own, with_channels=is_one_tiff)


def _place(sliders: Axes, plane: Plane | None, vertex: np.ndarray) -> list[float]:
    _, time, depth = plane or Plane()
    return [*sliders.index(0, time, depth or 0, 0), *fields.rounded(vertex[::-1] - 0.5)]
