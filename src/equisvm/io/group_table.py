"""The table of a `--groups` file: the group and the replicate of each image, polygon or well."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from equisvm.errors import EquisvmError, some_of
from equisvm.files import fields
from equisvm.files.folders import absolute
from equisvm.images.image import Image
from equisvm.images.photographs import overlapping_photographs
from equisvm.images.plates import well_in, well_name
from equisvm.io.documents import read_text
from equisvm.io.faults import Cursor, faults_of, shown_path
from equisvm.io.formats.records import Header, possible_headers, rows_below
from equisvm.io.naming import shareable_names
from equisvm.io.pairing.spellings import folded, image_stem, path_parts
from equisvm.io.spreadsheet import unguarded

_HEADINGS = {
    "image": (*fields.IMAGE_FIELDS, "images", "folder"),
    "region": ("region", "regions", "polygon"),
    "well": ("well", "wells", "wellid", "wellname"),
    "group": ("group", "groups", "treatment", "condition"),
    "replicate": ("replicate", "replicates", "rep"),
}
_WELL = re.compile(r"([A-Za-z])[ /-]?(\d\d?)")
View = tuple[int, int]
"""The index of an image, and of a series in it."""


class Member(NamedTuple):
    group: str
    replicate: str


@dataclass(frozen=True)
class _Row:
    """An empty `image` or `region` stands for all."""

    line: int
    image: str
    region: str
    group: str
    replicate: str


class GroupTable:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
            raise EquisvmError(f"{path} is a workbook. Save its table as CSV, and give that.")
        cursor = Cursor(self.path)
        with faults_of(cursor):
            rows = [row for row in _read_rows(read_text(self.path), cursor) if row.group]
        # "Mouse 1" and "mouse 1" would pass for two animals.
        spellings: dict[str, str] = {}
        self.rows = [
            replace(row, replicate=spellings.setdefault(_key(row.replicate), row.replicate)) for row in rows
        ]
        if not self.rows:
            raise EquisvmError(f"{path} has no row that names a group.")


class Grouping:
    """A table, applied to the images of a study and the names of its polygons."""

    def __init__(self, table: GroupTable, images: Sequence[Image], polygons: Sequence[str] = ()) -> None:
        self._table, self._images, self._polygons = shown_path(table.path), images, polygons
        self._names = shareable_names([Path(image.name) for image in images])
        self._rows: dict[View, list[tuple[_Row, int | None, str]]] = defaultdict(list)
        """The rows of each view, with their polygon, and the replicate if they name none."""
        self._rows_given = table.rows
        self._unmatched: list[_Row] = []
        if not polygons and not any(row.image for row in table.rows):
            raise EquisvmError(f"{self._table} puts polygons into groups. Give their file as --region.")
        index = _ImageIndex(images)
        polygon_numbers = {_key(name): number for number, name in enumerate(polygons)}
        groups = []
        for row in table.rows:
            views, well = index.find(row.image) if row.image else (index.every, None)
            polygon = polygons.index(row.region) if row.region in polygons else None
            polygon = polygon_numbers.get(_key(row.region)) if polygon is None else polygon
            if not views or (row.region and polygon is None and (polygons or not row.image)):
                self._unmatched.append(row)
                continue
            groups.append(row.group)
            for view in views:
                replicate = (well or self._names[view[0]]) if polygon is None else polygons[polygon]
                self._rows[view].append((row, polygon, replicate))
        self.groups = tuple(dict.fromkeys(groups))
        """In the order of the table."""

    def check(self) -> None:
        """Refuses, before any work, a table that matches nothing or contradicts itself."""
        if not self.groups:
            names = some_of([*self._names[:2], *self._polygons[:2]], 4)
            raise EquisvmError(f"no row of {self._table} matches. What it could name is called: {names}.")
        for view, rows in self._rows.items():
            for polygon in {polygon for _, polygon, _ in rows}:
                self.member_of(view, () if polygon is None else [polygon])

    def member_of(self, view: View, polygons: Sequence[int] = ()) -> Member | None:
        """Of the ground of that view which lies in those polygons."""
        rows = [each for each in self._rows.get(view, ()) if each[1] is None or each[1] in polygons]
        if not rows:
            return None
        first, _, replicate = rows[0]
        for other, _, _ in rows[1:]:
            if (other.group, other.replicate) != (first.group, first.replicate):
                place = " in ".join([self._names[view[0]], *(self._polygons[each] for each in polygons)])
                what = "groups" if other.group != first.group else "replicates"
                raise EquisvmError(
                    f"{self._table}, lines {first.line} and {other.line} put {place} into two {what}. Keep "
                    "one. If they mean different images of one name, give their folders too."
                )
        return Member(first.group, first.replicate or replicate)

    def share_a_group(self, first: int, second: int) -> bool:
        """Two images that do not may show one place on two dates, and then both count."""
        ours, theirs = self.groups_of(first), self.groups_of(second)
        return bool(ours & theirs) or ours == theirs

    def notes(self) -> list[str]:
        """What the table leaves out, and what in it looks like a slip."""
        notes = []
        if rows := [
            f"line {row.line}, {' '.join(filter(None, [row.image, row.region]))}" for row in self._unmatched
        ]:
            notes.append(f"rows of {self._table} that match nothing ({len(rows)}): {some_of(rows, 10)}")
        if names := self._left_out():
            notes.append(f"in no group, and so in no comparison ({len(names)}): {some_of(names, 10)}")
        if any(row.replicate for row in self._rows_given) and (
            lines := [f"line {row.line}" for row in self._rows_given if not row.replicate]
        ):
            notes.append(
                f"rows with no replicate are each taken for one ({len(lines)}): {some_of(lines, 10)}"
            )
        spellings = defaultdict(list)
        for group in self.groups:
            spellings[folded(fields.plain(group)).replace(" ", "").rstrip(".")].append(f"'{group}'")
        # They are not merged, since Aa and aa are different genotypes.
        for alike in (each for each in spellings.values() if len(each) > 1):
            notes.append(
                f"{' and '.join(alike)} are taken for different groups. Spell them alike if they are one."
            )
        return notes

    def groups_of(self, index: int) -> set[str]:
        return {row.group for row, _, _ in self._rows.get((index, 0), ())}

    def _left_out(self) -> list[str]:
        names = []
        for index, image in enumerate(self._images):
            for number in range(len(image.series)):
                if (index, number) not in self._rows:
                    names.append(self._names[index] + f", series {number + 1}" * (len(image.series) > 1))
        named = {polygon for rows in self._rows.values() for _, polygon, _ in rows}
        if None not in named:
            names += [name for number, name in enumerate(self._polygons) if number not in named]
        return names


def overlapping_in_groups(images: Sequence[Image], grouping: Grouping | None) -> list[Path]:
    """The photographs that overlap another of their group."""
    by_group = defaultdict(list)
    for index, image in enumerate(images):
        for group in (grouping and grouping.groups_of(index)) or [""]:
            by_group[group].append(image)
    overlapping = {path for own in by_group.values() for path in overlapping_photographs(own)}
    return [path for image in images if (path := Path(image.name)) in overlapping]


class _ImageIndex:
    """Finds images by the end of their path, with or without its extension, by a folder, or by a well."""

    def __init__(self, images: Sequence[Image]) -> None:
        self.every: list[View] = []
        self._files: dict[tuple[str, ...], list[View]] = defaultdict(list)
        self._folders: dict[tuple[str, ...], list[View]] = defaultdict(list)
        self._wells: dict[str | None, list[View]] = defaultdict(list)
        for index, image in enumerate(images):
            views = [(index, number) for number in range(len(image.series))]
            self.every += views
            files, folders = set(), set()
            for path in {absolute(Path(image.name)), *image.files}:
                *parents, name = map(_key, path.parts)
                for start in range(len(parents) + 1):
                    files |= {(*parents[start:], name), (*parents[start:], _key(image_stem(name)))}
                    folders |= {tuple(parents[start:end]) for end in range(start + 1, len(parents) + 1)}
            for key in files:
                self._files[key] += views
            for key in folders:
                self._folders[key] += views
            for view, series in zip(views, image.series, strict=True):
                self._wells[series.well or _well_in_name(Path(image.name).stem)].append(view)

    def find(self, cell: str) -> tuple[list[View], str | None]:
        """The views, and the well if the cell names one."""
        parts = tuple(map(_key, path_parts(cell)))
        well = well_name(match[1].upper(), match[2]) if (match := _WELL.fullmatch(cell)) else None
        if well and well in self._wells:
            return self._wells[well], well
        if views := self._files.get(parts) or self._folders.get(parts):
            return views, well
        # A path from another computer, or from another folder, still ends like ours.
        if PureWindowsPath(cell).anchor or ".." in parts:
            for start in range(1, len(parts)):
                if views := self._files.get(parts[start:], []):
                    return views if len({index for index, _ in views}) == 1 else [], None
        return [], None


def _well_in_name(stem: str) -> str | None:
    """Of a name such as plate1_B03_2. One that holds two is in doubt."""
    wells = set(filter(None, map(well_in, re.split(r"[\W_]+", stem))))
    return wells.pop() if len(wells) == 1 else None


def _key(name: str) -> str:
    """A spreadsheet turns 007 into 7."""
    return name.lstrip("0") or "0" if name.isdecimal() else folded(name)


def _read_rows(text: str, cursor: Cursor) -> Iterator[_Row]:
    headers = list(possible_headers(text))
    for header in headers:
        headings = {name: fields.find_field(header.cells, keys) for name, keys in _HEADINGS.items()}
        columns = {name: header.cells.index(heading) for name, heading in headings.items() if heading}
        if "group" in columns and columns.keys() & {"image", "region", "well"}:
            return _listed_rows(header, columns, text, cursor)
    for header in headers:
        numbers = [cell for cell in header.cells[1:] if cell]
        if len(numbers) > 1 and all(map(str.isdecimal, numbers)):
            return _plate_rows(header, text, cursor)
    raise ValueError("no row names the columns. It takes `group`, and `image`, `region` or `well`.")


def _listed_rows(header: Header, columns: dict[str, int], text: str, cursor: Cursor) -> Iterator[_Row]:
    for line, cells in rows_below(header, text, cursor):
        row = {name: _text(cells[column]) for name, column in columns.items()}
        image, region = row.get("image") or row.get("well", ""), row.get("region", "")
        if image or region:
            well_of_image = row.get("well", "") if row.get("image") else ""
            yield _Row(line, image, region, row["group"], row.get("replicate") or well_of_image)
        elif row["group"]:
            raise ValueError("it has a group, but names no image, region or well.")


def _plate_rows(header: Header, text: str, cursor: Cursor) -> Iterator[_Row]:
    """A map that is laid out as the plate is: numbers along the top, and letters down the side."""
    start = next(column for column, cell in enumerate(header.cells) if column and cell)
    for line, row in rows_below(header, text, cursor):
        letter, *cells = row[start - 1 :]
        if not re.fullmatch("[A-Za-z]", letter):
            raise ValueError(
                f"a row of a plate's map starts with its letter, not with {fields.shown(letter)}."
            )
        for number, group in zip(header.cells[start:], cells, strict=True):
            if number:
                yield _Row(line, well_name(letter.upper(), number), "", _text(group), "")


def _text(cell: str) -> str:
    """Without the differences that nobody sees."""
    return fields.class_name(unguarded(cell)) if fields.plain(cell).strip() else ""
