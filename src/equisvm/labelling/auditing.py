"""The audit that is checked on the page. Its plots.csv is the only record, so a spreadsheet may share it."""

from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from equisvm.counting import store
from equisvm.counting.audits import Audit, audit
from equisvm.counting.config import PLOTS
from equisvm.counting.report import page_of
from equisvm.errors import EquisvmError
from equisvm.io.writing import write_dataset
from equisvm.labelling.results import Results, unused


class Auditing:
    def __init__(self, results: Results, folder: Path | None) -> None:
        """With no folder, it is the latest that the page drew."""
        drawn = sorted(results.folder.glob(f"audit*/{store.NAME}"), key=lambda path: path.stat().st_mtime)
        self.folder = Audit.open(folder).folder if folder else drawn[-1].parent if drawn else None
        self._results = results

    def draw(self, threshold: float) -> str:
        """Of the corrected detections, which the weaker ones guide."""
        if not self._results.found:
            raise EquisvmError("An audit checks the detections. Run on the whole folder first.")
        data, folder = self._results.corrected(0, as_points=False), unused(self._results.folder / "audit")
        named = [replace(image, name=image.path.as_posix()) for image in data.images]
        with TemporaryDirectory() as scratch:
            found = Path(scratch, "corrected-on-the-page.csv")
            write_dataset(
                replace(data, images=tuple(named)), found, writer=self._results.writer_of_detections()
            )
            paths = [image.path for image in data.images]
            plots = audit(
                found,
                paths,
                folder,
                threshold=threshold,
                distinct_photos=self._results.choices.distinct_photos,
            )
        self.folder = folder
        return f"Drew {plots} plots in {folder}."

    def add_plots(self) -> str:
        with Audit.editing(self._opened().folder) as before:
            if len(before.design.drawn) == len(before.design.weights):
                raise EquisvmError("Every plot of the survey is drawn already.")
            return f"The audit now has {len(before.with_more(PLOTS, 0).design.drawn)} plots."

    def fill_in(self, number: int, counts: list[int]) -> None:
        with Audit.editing(self._opened(number).folder) as opened:
            if len(counts) != len(opened.survey.classes):
                raise EquisvmError("Give a count for each class.")
            opened.fill_in(number, counts)

    def picture(self, number: int) -> Path:
        opened = self._opened(number)
        path = opened.folder / opened.picture_path(number)
        if not path.is_file() or not path.resolve().is_relative_to(opened.folder.resolve()):
            raise EquisvmError(f"{path} is missing.")
        return path

    def report(self) -> str:
        opened, notes = self._opened(), list[str]()
        return page_of(opened, opened.count(notes), notes)

    def state(self) -> dict[str, Any]:
        opened, notes = self._opened(), list[str]()
        try:
            totals = {name: asdict(own) for name, own in opened.count(notes).classes.items()}
        except EquisvmError as error:
            totals, notes = {}, [str(error)]
        counts = [None if np.isnan(own).any() else own.astype(int).tolist() for own in opened.counts.T]
        return {
            "folder": str(opened.folder),
            "classes": opened.survey.classes,
            "counts": counts,
            "totals": totals,
            "notes": notes,
        }

    def _opened(self, number: int = 0) -> Audit:
        if self.folder is None:
            raise EquisvmError("There is no audit yet.")
        opened = Audit.open(self.folder)
        if not 0 <= number < len(opened.design.drawn):
            raise EquisvmError(f"The audit has no plot {number + 1}.")
        return opened
