"""The report of an audit, its figure and its table, each with what its numbers come from."""

import csv
import threading
from pathlib import Path

from equisvm.counting.comparison import Comparison
from equisvm.counting.tidy import write_tidy_table
from equisvm.errors import EquisvmError
from equisvm.io.spreadsheet import unguarded, write_rows
from equisvm.labelling.results.audit_now import AuditNow

_ONE_AT_A_TIME = threading.Lock()
"""matplotlib's settings are shared by all threads."""


def report(now: AuditNow, suffix: str, scratch: Path) -> bytes:
    from equisvm.counting.comparison_figure import comparison_svg  # matplotlib is slow to import.
    from equisvm.counting.report import page_of

    counts, notes = now.count()
    with _ONE_AT_A_TIME:
        if suffix == "csv":
            return _table(now, scratch / "table.csv")
        if suffix == "html":
            stale = [f"Out of date: {reason}" for reason in now.reasons()]
            return page_of(now.audit, counts, [*stale, *notes], now.origin()).encode(errors="replace")
        if not (figure := comparison_svg(Comparison(now.audit.study))):
            raise EquisvmError("The figure compares groups, and takes two that have enough checked plots.")
        return figure.encode(errors="replace")


def _table(now: AuditNow, path: Path) -> bytes:
    write_tidy_table(path, now.audit.study)
    with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        header, *rows = ([unguarded(cell) for cell in row] for row in csv.reader(file))
    origin = {
        "audit": now.saved.number or None,
        "run": now.saved.run,
        "out_of_date": int(bool(now.reasons())),
    }
    first_number = header.index("label") + 1
    # Numbers must not be guarded as if they were the user's text.
    table = [[*row[:first_number], *map(_number, row[first_number:]), *origin.values()] for row in rows]
    write_rows(path, [*header, *origin], table)
    return path.read_bytes()


def _number(cell: str) -> float | None:
    return None if not cell else int(cell) if cell.lstrip("-").isdecimal() else float(cell)
