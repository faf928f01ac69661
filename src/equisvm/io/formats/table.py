"""CSV: one object a row, under the column names that tools and people use."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from equisvm.io import fields
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset
from equisvm.io.documents import read_text
from equisvm.io.folders import is_image
from equisvm.io.formats.table_layout import Layout, find_layout, rows_of
from equisvm.io.formats.table_numbers import Spelling
from equisvm.io.pairing.claims import StatedSize
from equisvm.io.sheet import Sheet, Tag
from equisvm.io.spreadsheet import unguarded, write_rows

_UPRIGHT = ("xmin", "ymin", "xmax", "ymax")
_ORIENTED = ("cx", "cy", "length", "width", "angle_degrees")
_ANGLES = ("angle", "rotation", "theta", "angleradians", "anglerad", "angledegrees", "angledeg")
_BLANK = ("", "NA", "N/A", "n/a", "nan", "NaN", "NULL", "null", "None", "-", "#N/A")
_OTHER_UNIT = re.compile(r"[(\[]\s*(%|[nuμmck]?m|microns?|met(er|re)s?|ft)\s*[)\]]", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"\d+([.,]0{1,2})?")

Row = list[str]


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        text = read_text(source)
        layout = find_layout(text)
        if layout is None:
            raise ValueError("no row names the columns. They can be image, label, xmin, ymin, xmax and ymax.")
        table = _Table(layout, dict(_rows(text, layout, collector)), collector)
        for line, row in table.rows.items():
            collector.cursor.item = f"line {line}"
            table.add(row)


def _rows(text: str, layout: Layout, collector: Collector) -> Iterator[tuple[int, Row]]:
    """The rows of data, by line, each as long as the header. Joined files repeat their header."""
    reader, width = rows_of(text, layout.separator), len(layout.header)
    try:
        for count, cells in enumerate(reader):
            row = [cell.strip().removeprefix("\ufeff") for cell in cells]
            if count < layout.rows_to_skip or not any(row) or row == layout.header:
                continue
            collector.cursor.item = f"line {reader.line_num}"
            if any("\n" in cell and cell.count(layout.separator) >= width - 1 for cell in row):
                raise ValueError("a cell runs on over whole rows. Is a quote left open above?")
            if any(row[width:]):
                raise ValueError(
                    f"it has {len(row)} cells, but the header has {width}. Is a name or a number split?"
                )
            yield reader.line_num, row + [""] * (width - len(row))
    except csv.Error as error:
        raise ValueError(
            f"line {reader.line_num} is not valid CSV: {error}. Is a quote left open?"
        ) from error


def _image_name(cell: str) -> str:
    """ImageJ's table of results has the ROI and the slice after the name, as in cells.tif:0012-0034."""
    name = cell.partition(":")[0]
    return unguarded(name if ":" in cell and is_image(Path(name)) else cell)


class _Table:
    def __init__(self, layout: Layout, rows: dict[int, Row], collector: Collector) -> None:
        self.rows, self._layout, self._collector = rows, layout, collector
        self._image = self._image_column()
        self._label = self._label_column()
        self._ignore, self._score = layout.column(fields.IGNORE_FIELDS), layout.column(fields.SCORE_FIELDS)
        self._rotated = layout.rotated()
        numeric = layout.coordinates + (self._rotated or [])
        self._spelling = Spelling((row[at] for row in rows.values() for at in numeric), layout.separator)
        self._in_fractions = self._holds_fractions()
        self._sheets: dict[str, Sheet | None] = {}
        collector.cursor.item = ""
        self._check_meaning()

    def _check_meaning(self) -> None:
        """Refuse columns that tools use in several senses."""
        layout = self._layout
        for heading in (layout.header[at] for at in layout.coordinates):
            if _OTHER_UNIT.search(heading):
                raise ValueError(f"{heading} is not in pixels. Export the coordinates in pixels.")
        angle = layout.column(_ANGLES) if layout.shape in ("centre", "corner") else None
        if angle is not None and any(fields.optional_number(row[angle]) for row in self.rows.values()):
            raise ValueError(
                f"the unit and the pivot of its {layout.header[angle]} are unknown. Give a rotated box as "
                "cx, cy, width, height and angle_degrees, clockwise from x."
            )
        is_bare = fields.field_key(layout.header[layout.coordinates[0]]) == "x"
        if layout.shape == "corner" and is_bare and self._in_fractions:
            raise ValueError("x and y could be a box's centre or its corner. Name them cx, cy or left, top.")

    def add(self, row: Row) -> None:
        cells = [row[at] for at in self._layout.coordinates]
        name = "" if self._image is None else _image_name(row[self._image])
        is_blank = all(cell in _BLANK for cell in cells)
        if self._image is not None and not name:
            if is_blank:
                return
            raise ValueError("it names no image. Every row needs one.")
        if name not in self._sheets:
            self._sheets[name] = self._open(name, row)
        if is_blank:
            return
        label, ignore, score = (
            None if at is None else row[at] for at in (self._label, self._ignore, self._score)
        )
        if (sheet := self._sheets[name]) is not None or is_image(Path(name)):
            tag = self._collector.tag(unguarded(label or ""), ignore, score)
            if sheet is not None:
                self._add_shape(sheet, tag, row)

    def _open(self, name: str, row: Row) -> Sheet | None:
        return self._collector.named(name, self._stated_size(row)) if name else self._collector.companion()

    def _add_shape(self, sheet: Sheet, tag: Tag, row: Row) -> None:
        values = self._numbers(sheet, row, self._layout.coordinates)
        if self._in_fractions:
            values = [value * (sheet.height if at % 2 else sheet.width) for at, value in enumerate(values)]
        match self._layout.shape:
            case "corners" if self._rotated and row[self._rotated[-1]] not in _BLANK:
                sheet.rotated_box(tag, self._numbers(sheet, row, self._rotated), values)
            case "corners":
                sheet.box(tag, values)
            case "rotated":
                sheet.rotated_box(tag, values)
            case "quadrilateral":
                sheet.polygon(tag, values)
            case "point":
                sheet.mark(tag, values)
            case shape:
                x, y, width, height = values
                left, top = (x, y) if shape == "corner" else (x - width / 2, y - height / 2)
                sheet.box(tag, (left, top, left + width, top + height))

    def _numbers(self, sheet: Sheet, row: Row, columns: list[int]) -> list[float]:
        for at in columns:
            if not row[at]:
                raise ValueError(f"{self._layout.header[at]} is empty.")
        largest = 1.1 * max(sheet.width, sheet.height)
        return [self._spelling.number(row[at], largest) for at in columns]

    def _image_column(self) -> int | None:
        """The column of file names. A heading such as `image_id` or `frame` counts only if there is none."""
        first = next(iter(self.rows.values()), [])
        named = self._layout.column(fields.IMAGE_FIELDS)
        holding = [at for at, cell in enumerate(first) if is_image(Path(_image_name(cell)))]
        return holding[0] if holding and named not in holding else named

    def _label_column(self) -> int | None:
        header = [heading for at, heading in enumerate(self._layout.header) if at != self._image]
        if self._collector.label_field is not None:
            return self._layout.header.index(fields.chosen_field(header, self._collector.label_field))
        if (heading := fields.find_field(header, fields.LABEL_FIELDS)) is not None:
            return self._layout.header.index(heading)
        known = {self._image, *self._layout.coordinates}
        first = next(iter(self.rows.values()), [])
        texts = [
            at
            for at, cell in enumerate(first)
            if at not in known and cell and fields.optional_number(cell) is None
        ]
        self._collector.note_unused_fields([self._layout.header[at] for at in texts])
        return None

    def _holds_fractions(self) -> bool:
        """No real set of boxes lies wholly within the first pixel."""
        cells = (row[at] for row in self.rows.values() for at in self._layout.coordinates)
        values = (fields.optional_number(cell) for cell in cells if cell not in _BLANK)
        has_fraction = False
        for value in values:
            if value is None or abs(value) > 1.2:
                return False
            has_fraction |= not value.is_integer()
        return has_fraction and self._layout.shape != "rotated"

    def _stated_size(self, row: Row) -> StatedSize | None:
        columns = self._layout.columns(("imagewidth", "imgwidth"), ("imageheight", "imgheight"))
        columns = columns or self._unnamed_size_columns(row)
        if (
            columns is None
            or self._in_fractions
            or not all(_WHOLE_NUMBER.fullmatch(row[at]) for at in columns)
        ):
            return None
        return row[columns[0]], row[columns[1]]

    def _unnamed_size_columns(self, row: Row) -> list[int] | None:
        """Beside a whole box, `width` and `height` are the image's, unless they repeat those of the box."""
        columns = self._layout.columns(("width",), ("height",))
        if columns is None or self._rotated is not None or set(columns) & set(self._layout.coordinates):
            return None
        if self._layout.shape != "corners":
            return columns if self._layout.shape in ("corner", "centre") else None
        wanted = (*self._layout.coordinates[::2], columns[0])
        left, right, width = (fields.optional_number(row[at]) for at in wanted)
        if left is None or right is None or width is None:
            return None
        return columns if abs(abs(right - left) - width) > 1.5 else None


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    rows = (
        [image.name, item.label, int(item.ignore), *fields.rounded(item.xyxy), *_oriented_cells(item)]
        for image in dataset.images
        for item in image.annotations
    )
    write_rows(draft, ["image", "label", "ignore", *_UPRIGHT, *_ORIENTED], rows)


def write_detections(dataset: Dataset, draft: Path, oriented: bool) -> None:
    header = ["image", "label", "score", *_UPRIGHT, *(_ORIENTED if oriented else ())]
    rows = (
        [image.name, item.label, _score_cell(item), *fields.rounded(item.xyxy), *_oriented_cells(item)]
        for image in dataset.images
        for item in image.annotations
    )
    write_rows(draft, header, (row[: len(header)] for row in rows))


def _score_cell(annotation: Annotation) -> float | None:
    # Rounding more would tie the scores near 0 and 1, and so change the ranking.
    return None if annotation.score is None else float(f"{annotation.score:.9g}")


def _oriented_cells(annotation: Annotation) -> list[float | None]:
    if annotation.oriented is None:
        return [None] * len(_ORIENTED)
    *box, degrees = fields.rounded(annotation.oriented)
    return [*box, degrees % 180]
