"""Reading a run's found.csv, which its user may have changed and saved with any spreadsheet."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
import shapely

from equisvm.files import fields
from equisvm.io.faults import Cursor, faults_of
from equisvm.io.formats.records import records
from equisvm.io.sheet import ordered
from equisvm.labelling.record.marks import column_of
from equisvm.labelling.results.found import Found

_UPRIGHT = ("xmin", "ymin", "xmax", "ymax")
_ORIENTED = ("cx", "cy", "length", "width", "angledegrees")
Row = tuple[str, float, float, tuple[float, ...], list[float], np.ndarray | None]


@dataclass(frozen=True)
class FoundFile:
    planes: dict[tuple[str, int], Found]
    """By the name of the image and the number of the plane. The labels are still names."""
    strangers: list[str]
    """What its rows call the images that are not among the known ones."""

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for found in self.planes.values() for name in found.label.tolist()))


def read_found(path: Path, names: Collection[str]) -> FoundFile:
    """`names` are the images' paths from their folder, wherever that was when the file was written."""
    rows: dict[tuple[str, int], list[Row]] = defaultdict(list)
    cursor, strangers, class_name = Cursor(path), dict[str, None](), cache(fields.class_name)
    # A name need not be valid text, and then the file's bytes are read as well as they can be.
    spellings = {
        os.fsencode(name).decode(code, "replace"): name for code in ("cp1252", "utf-8") for name in names
    }

    @cache
    def known_name(stated: str) -> str | None:
        parts = PureWindowsPath(stated).parts
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next(filter(None, map(spellings.get, (stated.removeprefix("../"), *endings))), None)

    with faults_of(cursor):
        for row in records(path, ("image", "label", *_UPRIGHT), cursor):
            if not any(row[key] for key in _UPRIGHT):
                continue  # A sum or a remark below the table.
            if (name := known_name(row["image"])) is None:
                strangers[row["image"]] = None
            else:
                rows[name, int(fields.number(row.get("plane") or 1))].append(
                    _row(class_name(row["label"]), row)
                )
    return FoundFile({key: _as_found(own) for key, own in rows.items()}, list(strangers))


def _row(label: str, row: Mapping[str, str]) -> Row:
    """One that somebody has added may have no score."""
    score, chance = fields.number(row.get("score") or 1), row.get("classscore")
    if not 0 <= score <= 1:
        raise ValueError(f"{score:g} is not a score from 0 to 1.")
    oriented = fields.numbers(row[key] for key in _ORIENTED) if row.get("angledegrees") else [np.nan] * 5
    xyxy, outline = ordered([row[key] for key in _UPRIGHT]), _outline(row.get("outline"))
    return label, score, fields.number(chance) if chance else np.nan, xyxy, oriented, outline


def _outline(text: str | None) -> np.ndarray | None:
    if not text:
        return None
    if (
        not isinstance(shape := shapely.from_wkt(text, on_invalid="ignore"), shapely.Polygon)
        or shape.is_empty
    ):
        raise ValueError(f"{fields.shown(text)} is not an outline.")
    return shapely.get_coordinates(shape.exterior)[:-1]


def _as_found(rows: list[Row]) -> Found:
    label, score, chance, xyxy, oriented, outline = zip(*rows, strict=True)
    numbers = np.array(score), np.array(chance), np.array(xyxy), np.array(oriented)
    return Found(column_of(label), *numbers, column_of(outline))
