"""napari's CSV of points or shapes: rows before columns, counted from the centre of the first pixel."""

import math
from itertools import groupby
from pathlib import Path

import numpy as np

from equisvm.io import fields
from equisvm.io.collector import Collector
from equisvm.io.dataset import Dataset
from equisvm.io.formats.records import has_columns, records
from equisvm.io.naming import label_files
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
            axes = sorted(key for key in first if key.startswith("axis"))[:-3:-1]
            points = np.array([fields.numbers(row[axis] for axis in axes) for row in (first, *others)]) + 0.5
            field = fields.find_field(first, fields.LABEL_FIELDS)
            field = (
                fields.chosen_field(list(first), collector.label_field) if collector.label_field else field
            )
            tag = collector.tag(first.get(field or ""), first.get("ignore"), first.get("score"))
            if sheet is not None:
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
    for image, file in zip(dataset.images, label_files(dataset, target, ".csv"), strict=True):
        (draft / file).parent.mkdir(parents=True, exist_ok=True)
        axes = [f"axis-{axis}" for axis in range(2 + any(mark.plane for mark in image.marks))]
        if image.annotations:
            rows = (
                [
                    index,
                    "rectangle" if shape.polygon is None else "polygon",
                    count,
                    *_place(shape.plane, vertex),
                ]
                for index, shape in enumerate(image.annotations)
                for count, vertex in enumerate(shape.outline())
            )
            write_rows(draft / file, ["index", "shape-type", "vertex-index", *axes], rows, for_excel=False)
            file = file.with_name(f"{file.stem}_points.csv")
        if image.points or not image.annotations:
            clicks = (
                [index, *_place(point.plane, np.array([point.x, point.y])), point.label, int(point.ignore)]
                for index, point in enumerate(image.points)
            )
            write_rows(draft / file, ["index", *axes, "label", "ignore"], clicks, for_excel=False)


def _place(plane: int | None, vertex: np.ndarray) -> list[float]:
    return [*([plane - 1] if plane else []), *fields.rounded(vertex[::-1] - 0.5)]
