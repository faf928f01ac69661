"""plots.csv, which the user fills in."""

from pathlib import Path

import numpy as np

from equisvm.counting.design import Design
from equisvm.counting.survey import Survey
from equisvm.files import fields
from equisvm.io.documents import read_text
from equisvm.io.faults import Cursor, faults_of
from equisvm.io.formats.records import header_with, rows_below
from equisvm.io.spreadsheet import unguarded, write_rows

NAME = "plots.csv"
_COLUMNS = ("plot", "image", "xmin", "ymin", "xmax", "ymax", "label", "detected", "counted")
Remarks = dict[tuple[int, int], dict[str, str]]
"""For a plot and a class, the cells of the columns that the user added."""


def read_counts(path: Path, survey: Survey, design: Design) -> tuple[np.ndarray, Remarks]:
    """The counts (classes, drawn plots), with NaN where there is none. The rows may be in any order."""
    counts, remarks = np.full((len(survey.classes), len(design.drawn)), np.nan), {}
    text, cursor = read_text(path), Cursor(path)
    with faults_of(cursor):
        if (header := header_with(text, ("plot", "counted"))) is None:
            raise ValueError("no row names the columns plot and counted.")
        keys = list(map(fields.field_key, header.cells))
        for _, cells in rows_below(header, text, cursor):
            row = dict(zip(keys, map(unguarded, cells), strict=False))
            if row["plot"].lower() in ("total", "sum") or not (row["plot"] or row.get("xmin")):
                continue  # A sum below the table.
            plot, label = _plot(row["plot"], len(design.drawn)), _label(row.get("label", ""), survey.classes)
            cursor.item += f" (plot {plot + 1})"
            if fields.optional_number(row.get("detected")) not in (
                None,
                design.detected[label, design.drawn[plot]],
            ):
                raise ValueError(
                    "`detected` is not what the audit wrote. Was one column sorted without the others?"
                )
            if row["counted"]:
                count = _count(row["counted"])
                if counts[label, plot] == counts[label, plot] != count:
                    raise ValueError("an earlier row gives this plot another count.")
                counts[label, plot] = count
            named = zip(header.cells, keys, cells, strict=False)
            remarks[plot, label] = {
                name: unguarded(cell) for name, key, cell in named if key not in (*_COLUMNS, "region", "")
            }
    return counts, remarks


def _plot(cell: str, drawn: int) -> int:
    number = fields.optional_number(cell)
    if number is None or not number.is_integer() or not 1 <= number <= drawn:
        raise ValueError(
            f"{fields.shown(cell)} is not one of the plots, which are numbered from 1 to {drawn}."
        )
    return int(number) - 1


def _label(cell: str, classes: tuple[str, ...]) -> int:
    """A spreadsheet turns 007 into 7."""
    for spelled in (str, str.casefold, lambda name: fields.optional_number(name) or name):
        if (key := spelled(fields.class_name(cell))) in (keys := list(map(spelled, classes))):
            return keys.index(key)
    if len(classes) == 1 and not cell:
        return 0
    raise ValueError(f"{fields.shown(cell)} is not one of the classes: {', '.join(classes)}.")


def _count(cell: str) -> float:
    count = fields.optional_number(cell)
    if count is None or count < 0 or not count.is_integer():
        raise ValueError(
            f"{fields.shown(cell)} is not a count. Write a whole number from 0, or leave it empty."
        )
    return count


def write_counts(path: Path, survey: Survey, design: Design, counts: np.ndarray, remarks: Remarks) -> None:
    further = list(dict.fromkeys(name for own in remarks.values() for name in own))
    rows = []
    for number, plot in enumerate(design.drawn.tolist()):
        place = [number + 1, survey.images[design.image[plot]].name, *design.boxes[plot].tolist()]
        region = [survey.zone_name(design.zone[plot])] * bool(survey.polygons)
        for label, name in enumerate(survey.classes):
            count, own = counts[label, number], remarks.get((number, label), {})
            figures = [int(design.detected[label, plot]), None if np.isnan(count) else int(count)]
            rows.append([*place, name, *figures, *region, *map(own.get, further)])
    write_rows(path, [*_COLUMNS, *["region"] * bool(survey.polygons), *further], rows)
