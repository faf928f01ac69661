"""CSV files in which a spreadsheet takes no text of the user's for a formula."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from equisvm.io.atomic import whole_file

# Text that already starts with the guard is guarded again, so that guarding can be undone.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV. A `str` is text, None is an empty cell, and numbers are written as they are."""
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(guarded, header))
        writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """`write_rows`, whole or not at all."""
    with whole_file(path) as draft:
        write_rows(draft, header, rows)
