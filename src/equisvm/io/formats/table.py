"""CSV: one object a row, under the column names that tools and people use."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from equisvm.files import fields
from equisvm.files.folders import is_image
from equisvm.io import outlines, planes
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, Point
from equisvm.io.documents import read_text
from equisvm.io.formats import table_units
from equisvm.io.formats.features import add_feature, feature_of, moved
from equisvm.io.formats.lines import is_class_list
from equisvm.io.formats.records import Row, rows_below
from equisvm.io.formats.table_layout import WKT, Layout, find_layout
from equisvm.io.formats.table_numbers import Spelling
from equisvm.io.pairing.claims import StatedSize
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import Sheet, Tag, ordered
from equisvm.io.spreadsheet import unguarded, write_rows

_UPRIGHT = ("xmin", "ymin", "xmax", "ymax")
_ORIENTED = ("cx", "cy", "length", "width", "angle_degrees")
_ANGLES = ("angle", "rotation", "theta", "angleradians", "anglerad", "angledegrees", "angledeg")
_BLANK = ("", "NA", "N/A", "n/a", "nan", "NaN", "NULL", "null", "None", "-", "#N/A")
_WHOLE_NUMBER = re.compile(r"\d+([.,]0{1,2})?")


def recognise(glance: Glance) -> Guess | None:
    """Measurements, flight logs and detections are tables too, and are often saved among the labels."""
    if glance.suffix in (".txt", ".xls"):
        is_likely = re.search(r"min|left|width|centroid|\tX\tY|\tBX", glance.start[:4096], re.IGNORECASE)
        layout = (
            find_layout(glance.start)
            if is_likely and "\0" not in glance.start and not is_class_list(glance.path)
            else None
        )
    else:
        layout = find_layout(glance.text)
    if layout is None:
        return None
    names_images = layout.column(fields.IMAGE_FIELDS) is not None
    return Guess(
        "csv", names_images and layout.shape != "point" and layout.column(fields.SCORE_FIELDS) is None
    )


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        text = read_text(source)
        layout = find_layout(text)
        if layout is None:
            raise ValueError("no row names the columns. They can be image, label, xmin, ymin, xmax and ymax.")
        table = _Table(layout, dict(rows_below(layout.head, text, collector.cursor)), collector)
        for line in list(table.rows):
            collector.cursor.item = f"line {line}"
            table.add(table.rows.pop(line))  # A million objects take the memory that their rows leave.


def _image_name(cell: str) -> str:
    """ImageJ's table of results has the ROI and the slice after the name, as in cells.tif:0012-0034."""
    name = cell.partition(":")[0]
    return unguarded(name if ":" in cell and is_image(Path(name)) else cell)


class _Table:
    def __init__(self, layout: Layout, rows: dict[int, Row], collector: Collector) -> None:
        self._is_fiji, self._unit = table_units.is_from_fiji(layout), table_units.stated_unit(layout)
        rows = table_units.without_summaries(layout, rows) if self._is_fiji else rows
        self.rows, self._layout, self._collector = rows, layout, collector
        self._wkt = layout.column(WKT)
        self._image = self._image_column()
        self._label = self._label_column()
        self._ignore, self._score = layout.column(fields.IGNORE_FIELDS), layout.column(fields.SCORE_FIELDS)
        named = enumerate(layout.header if self._score is not None else ())
        self._further = {name: at for at, name in named if fields.MEASURE.fullmatch(name)}
        axes = ("slice", "frame") if self._is_fiji else ("plane", "series", "time", "depth")
        self._axes = {name: at for name in axes if (at := layout.column([name])) is not None}
        self._rotated = layout.rotated()
        numeric = layout.coordinates + (self._rotated or [])
        self._spelling = Spelling((row[at] for row in rows.values() for at in numeric), layout.head.separator)
        self._in_fractions = self._holds_fractions()
        self._sheets: dict[str, Sheet | None] = {}
        self._scales: dict[str, np.ndarray] = {}
        self._origins: dict[str, np.ndarray] = {}
        self._by_image: dict[str, list[Row]] = {}
        for row in rows.values() if self._is_fiji else ():
            self._by_image.setdefault(self._name(row), []).append(row)
        collector.cursor.item = ""
        self._check_meaning()

    def _check_meaning(self) -> None:
        """Refuse columns that tools use in several senses."""
        layout = self._layout
        # Fiji's angle is that of the fitted ellipse, and its box stays upright.
        angle = layout.column(_ANGLES) if layout.shape in ("centre", "corner") and not self._is_fiji else None
        if angle is not None and any(fields.optional_number(row[angle]) for row in self.rows.values()):
            raise ValueError(
                f"the unit and the pivot of its {layout.header[angle]} are unknown. Give a rotated box as "
                "cx, cy, width, height and angle_degrees, clockwise from x."
            )
        is_bare = layout.shape == "corner" and fields.field_key(layout.header[layout.coordinates[0]]) == "x"
        if is_bare and self._in_fractions:
            raise ValueError("x and y could be a box's centre or its corner. Name them cx, cy or left, top.")

    def add(self, row: Row) -> None:
        cells = [row[at] for at in self._layout.coordinates or [self._wkt or 0]]
        name = self._name(row)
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
            if self._further:
                tag = tag.with_columns({name: row[at] for name, at in self._further.items()})
            if sheet is not None:
                self._add_shape(sheet, self._placed(sheet, tag, row), row)

    def _placed(self, sheet: Sheet, tag: Tag, row: Row) -> Tag:
        """Fiji has a column for each axis of a hyperstack, and otherwise counts the pages as slices."""
        stated = {name: int(fields.optional_number(row[at]) or 0) for name, at in self._axes.items()}
        if not (self._is_fiji and any(stated.values())):
            return sheet.placed_by(tag, stated)
        if "frame" in stated or self._layout.column(["ch"]) is not None:
            return sheet.placed(
                tag, planes.from_slice_and_frame, stated.get("slice", 0), stated.get("frame", 0)
            )
        return sheet.placed(tag, planes.from_page, stated["slice"])

    def _name(self, row: Row) -> str:
        name = "" if self._image is None else _image_name(row[self._image])
        return name.partition(":")[0] if self._is_fiji and not is_image(Path(name)) else name

    def _scale(self, sheet: Sheet, row: Row) -> np.ndarray:
        """The pixels to a unit of the table, along x and y."""
        name, shape = self._name(row), self._layout.shape
        if sheet.image is None or not (self._is_fiji or self._unit):
            return np.array([sheet.width, sheet.height]) if self._in_fractions else np.ones(2)
        if name not in self._scales and self._unit:
            self._scales[name] = table_units.pixels_a_unit(sheet.image, sheet.series, self._unit)
        elif name not in self._scales:
            columns = self._layout.coordinates[: 4 if shape == "corner" else 2]
            filled = [each for each in self._by_image[name] if all(each[at] not in _BLANK for at in columns)]
            values = np.array([self._numbers(sheet, each, columns) for each in filled])
            self._scales[name], self._origins[name], doubtful = table_units.fiji_pixels_a_unit(
                sheet.image, sheet.series, values, shape == "corner"
            )
            if doubtful:
                self._collector.note(
                    "Fiji's table names no unit, and is taken to be in the scale that its images hold, "
                    "or else in pixels. "
                    "Check with equisvm inspect --draw"
                )
        return self._scales[name]

    def _is_click(self, row: Row) -> bool:
        """Fiji counts a click from the centre of its pixel, and a centroid from the corner."""
        area = self._layout.column(["area"])
        return self._is_fiji and (area is None or not fields.optional_number(row[area]))

    def _add_wkt(self, sheet: Sheet, tag: Tag, text: str) -> None:
        import shapely

        shape = shapely.from_wkt(text.rpartition(";")[2], on_invalid="ignore")
        if shape is None:
            raise ValueError(f"{fields.shown(text)} is not a shape in WKT.")
        feature = feature_of(shape.__geo_interface__, None)
        is_far = (
            not shape.is_empty and shape.distance(shapely.box(0, 0, sheet.width, sheet.height)) > sheet.width
        )
        if is_far and sheet.image and (place := sheet.image.georeference):
            (feature,) = moved([feature], place.to_pixels)
        add_feature(sheet, tag, feature)

    def _open(self, name: str, row: Row) -> Sheet | None:
        sheet = self._collector.named(name, self._stated_size(row)) if name else self._collector.companion()
        if sheet is not None:
            sheet.is_in_stored_pixels = self._is_fiji
        return sheet

    def _add_shape(self, sheet: Sheet, tag: Tag, row: Row) -> None:
        has_wkt = self._wkt is not None and re.match(r"(SRID=\d+;)?[A-Za-z ]+\(", row[self._wkt])
        if self._layout.shape == "wkt" or (
            has_wkt and self._layout.header[self._wkt or 0].lower() == "outline"
        ):
            before = len(sheet.annotations)
            self._add_wkt(sheet, tag, row[self._wkt or 0])
            if self._layout.shape == "corners" and len(sheet.annotations) == before + 1:
                stated = ordered(self._numbers(sheet, row, self._layout.coordinates))
                sheet.annotations[-1] = replace(sheet.annotations[-1], xyxy=stated)
            return
        values, scale = self._numbers(sheet, row, self._layout.coordinates), self._scale(sheet, row).tolist()
        values = [
            value if at == 4 == len(values) - 1 else value * scale[at % 2] for at, value in enumerate(values)
        ]
        if (origin := self._origins.get(self._name(row))) is not None:
            values[:2] = (values[:2] + origin).tolist()
        match self._layout.shape:
            case "corners" if values[:2] == values[2:]:
                sheet.mark(tag, values[:2])
            case "ellipse":
                sheet.ellipse(tag, values[:2], (values[2] / 2, values[3] / 2), -values[4])
            case "corners" if self._rotated and row[self._rotated[-1]] not in _BLANK:
                sheet.rotated_box(tag, self._numbers(sheet, row, self._rotated), values)
            case "corners":
                sheet.box(tag, values)
            case "rotated":
                sheet.rotated_box(tag, values)
            case "quadrilateral":
                sheet.polygon(tag, values)
            case "point":
                sheet.mark(tag, np.add(values, 0.5 * self._is_click(row)))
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

    def _first_object(self) -> Row:
        """A row of units may stand before it."""
        columns = self._layout.coordinates
        filled = (row for row in self.rows.values() if not all(row[at] in _BLANK for at in columns))
        return next(filled, next(iter(self.rows.values()), []))

    def _image_column(self) -> int | None:
        """The column of file names. A heading such as `image_id` or `frame` counts only if there is none."""
        first = self._first_object()
        named = self._layout.column(fields.IMAGE_FIELDS)
        # Fiji's frame is a time.
        named = None if self._is_fiji and named == self._layout.column(["frame"]) else named
        holding = [at for at, cell in enumerate(first) if is_image(Path(_image_name(cell)))]
        label = self._layout.column(["label"]) if self._is_fiji else None
        if label is not None and first and not holding:
            # Fiji's label starts with the title of the window, which may lack the extension.
            title = first[label].partition(":")[0]
            holding = [label] if self._collector.finder.named(title, self._collector.cursor.source) else []
        return holding[0] if holding and named not in holding else named

    def _label_column(self) -> int | None:
        header = [heading for at, heading in enumerate(self._layout.header) if at != self._image]
        if self._collector.label_field is not None:
            return self._layout.header.index(fields.chosen_field(header, self._collector.label_field))
        usual = ("counter", *fields.LABEL_FIELDS) if self._is_fiji else fields.LABEL_FIELDS
        if (heading := fields.find_field(header, usual)) is not None:
            return self._layout.header.index(heading)
        known = {self._image, *self._layout.coordinates}
        first = self._first_object()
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
        return has_fraction and self._layout.shape != "rotated" and not (self._is_fiji or self._unit)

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
    places = dataset.place_columns()
    rows = (
        [
            image.name,
            mark.label,
            int(mark.ignore),
            *fields.rounded(mark.xyxy),
            *_oriented_cells(mark),
            *map(image.place_of(mark).get, places),
        ]
        for image in dataset.images
        for mark in image.marks
    )
    write_rows(draft, ["image", "label", "ignore", *_UPRIGHT, *_ORIENTED, *places], rows)


def write_detections(dataset: Dataset, draft: Path, target: Path) -> None:
    def cells(mark: Annotation | Point, place: dict[str, int | str], column: str) -> list[object]:
        if column == "oriented":
            return [*_oriented_cells(mark)]
        if column == "outline":
            return [
                None if isinstance(mark, Point) or mark.polygon is None else outlines.as_wkt(mark.polygon)
            ]
        return [place.get(column, mark.measures.get(column))]

    # The rotated box belongs with the upright one.
    columns = sorted([*dataset.place_columns(), *dataset.columns], key=lambda column: column != "oriented")
    further = [name for column in columns for name in (_ORIENTED if column == "oriented" else [column])]
    rows = (
        # Rounding more would tie the scores near 0 and 1, and so change the ranking.
        [image.name, mark.label, mark.score and float(f"{mark.score:.9g}"), *fields.rounded(mark.xyxy)]
        + [cell for column in columns for cell in cells(mark, place, column)]
        for image in dataset.images
        for mark, place in zip(image.marks, map(image.place_of, image.marks), strict=True)
    )
    write_rows(draft, ["image", "label", "score", *_UPRIGHT, *further], rows)


def _oriented_cells(mark: Annotation | Point) -> list[float | None]:
    if isinstance(mark, Point) or mark.oriented is None:
        return [None] * len(_ORIENTED)
    *box, degrees = fields.rounded(mark.oriented)
    return [*box, degrees % 180]
