"""The rows of a CSV file, under any separator and below any title."""

import csv
import io
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from equisvm.files import limits
from equisvm.files.fields import field_key
from equisvm.io.documents import read_text
from equisvm.io.faults import Cursor
from equisvm.io.spreadsheet import unguarded

_SEPARATORS = (",", ";", "\t", "|", " ")
_ROWS_ABOVE_HEADER = 50
Row = list[str]

csv.field_size_limit(max(csv.field_size_limit(), limits.ANNOTATION_BYTES))  # A cell may hold a whole mask.


class Header(NamedTuple):
    separator: str
    cells: Row
    rows_to_skip: int


def possible_headers(text: str) -> Iterator[Header]:
    """Each of the first rows, as each separator would cut it."""
    for separator in _SEPARATORS:
        for count, row in enumerate(islice(_reader(text[: 1 << 16], separator), _ROWS_ABOVE_HEADER), 1):
            cells = [cell.strip() for cell in row]
            # Such spaces lie within the cells of another separator.
            if separator != " " or not re.search(r"[,;\t|]", "".join(cells)):
                yield Header(separator, cells, count)


def header_with(text: str, keys: Sequence[str]) -> Header | None:
    """The first row that has these columns, spelled as `field_key` gives them."""
    return next(
        (each for each in possible_headers(text) if set(keys) <= set(map(field_key, each.cells))), None
    )


def has_columns(text: str, keys: Sequence[str]) -> bool:
    return header_with(text, keys) is not None


def records(path: Path, keys: Sequence[str], cursor: Cursor) -> Iterator[dict[str, str]]:
    """The rows by the keys of their columns. The cursor follows them."""
    text = read_text(path)
    if (header := header_with(text, keys)) is None:
        raise ValueError(f"no row names the columns {', '.join(keys)}.")
    names = list(map(field_key, header.cells))
    for _, row in rows_below(header, text, cursor):
        yield dict(zip(names, map(unguarded, row), strict=False))
    cursor.item = ""


def rows_below(header: Header, text: str, cursor: Cursor) -> Iterator[tuple[int, Row]]:
    """The rows of data, by line, each as long as the header. Joined files repeat their header."""
    reader, width = _reader(text, header.separator), len(header.cells)
    try:
        for count, cells in enumerate(reader):
            row = [cell.strip().removeprefix("\ufeff") for cell in cells]
            if count < header.rows_to_skip or not any(row) or row == header.cells:
                continue
            cursor.item = f"line {reader.line_num}"
            if any("\n" in cell and cell.count(header.separator) >= width - 1 for cell in row):
                raise ValueError("a cell runs on over whole rows. Is a quote left open above?")
            if any(row[width:]):
                raise ValueError(
                    f"it has {len(row)} cells, but the header has {width}. Is a name or a number split?"
                )
            # A million rows name few images and classes.
            row = [sys.intern(cell) if cell[:1].isalpha() else cell for cell in row]
            yield reader.line_num, row + [""] * (width - len(row))
    except csv.Error as error:
        raise ValueError(
            f"line {reader.line_num} is not valid CSV: {error}. Is a quote left open?"
        ) from error


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
