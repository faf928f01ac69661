"""CSV files in which a spreadsheet takes no text of the user's for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# Text that already starts with the guard is guarded again, so that guarding can be undone.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_rows(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], *, for_excel: bool = True
) -> None:
    """Write UTF-8 CSV. A `str` is text, None is an empty cell, and numbers are written as they are."""
    table = io.StringIO(newline="")
    writer = csv.writer(table)
    writer.writerow(map(guarded, header))
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    text = table.getvalue()
    # Excel needs the byte-order mark to see UTF-8. Plain ASCII does without, since scripts stumble on it.
    encoding = "utf-8-sig" if for_excel and not text.isascii() else "utf-8"
    path.write_bytes(text.encode(encoding, "surrogateescape"))
