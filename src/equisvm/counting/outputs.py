"""The files that `count` writes."""

from pathlib import Path

from equisvm.counting import store, table
from equisvm.counting.audits import Audit
from equisvm.counting.comparison import Comparison
from equisvm.counting.results import Counts
from equisvm.counting.tidy import write_tidy_table
from equisvm.errors import EquisvmError
from equisvm.io.atomic import check_apart
from equisvm.io.replacing import Writer


class Outputs:
    """All are checked first, so that none is written if one would be refused."""

    def __init__(self, audit: Audit, report: Path | None, tidy: Path | None, overwrite: bool) -> None:
        if report and report.suffix.lower() not in (".html", ".htm"):
            raise EquisvmError(f"{report}: the report is a web page. End its name with .html.")
        if tidy and tidy.suffix.lower() not in ("", ".csv", ".txt"):
            raise EquisvmError(f"{tidy}: the table is written as CSV. End its name with .csv.")
        own_files = {f"the audit's {name}": audit.folder / name for name in (table.NAME, store.NAME)}
        check_apart({"--table": tidy, "--report": report}, dict(own_files))
        self._audit, self._report, self._tidy = audit, report, tidy
        self._figure = (
            report.with_name(f"{report.stem}-comparison.svg") if report and audit.survey.groups[1:] else None
        )
        self._report_writer, self._tidy_writer = (
            Writer("a report", overwrite),
            Writer("a study's table", overwrite),
        )
        for path in filter(None, [report, self._figure]):
            self._report_writer.check_file(path)
        if tidy:
            self._tidy_writer.check_file(tidy)

    def write(self, counts: Counts, notes: list[str]) -> None:
        if self._report:
            from equisvm.counting.report import page_of  # matplotlib is slow to import.

            self._write_text(self._report, page_of(self._audit, counts, notes))
        if self._figure:
            from equisvm.counting.comparison_figure import comparison_svg

            if svg := comparison_svg(Comparison(self._audit.study)):
                self._write_text(self._figure, svg)
            else:
                self._report_writer.remove([self._figure])  # It would pass for this report's.
        if self._tidy:
            with self._tidy_writer.file(self._tidy) as draft:
                write_tidy_table(draft, self._audit.study)

    def _write_text(self, path: Path, text: str) -> None:
        with self._report_writer.file(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
