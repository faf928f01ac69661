"""Audits, for programs."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock

from equisvm.counting import store, table
from equisvm.counting.checks import likely_slips, short_of_plots, unfairness
from equisvm.counting.config import PLOTS, PLOTS_A_GROUP, Interval
from equisvm.counting.design import Design
from equisvm.counting.findings import counts_of
from equisvm.counting.frame import Frame
from equisvm.counting.gathering import gather
from equisvm.counting.measurements import without_sizes
from equisvm.counting.odd_places import find_odd_places
from equisvm.counting.origin import how_made
from equisvm.counting.pictures import plot_picture, raster_of
from equisvm.counting.plot_size import default_frame
from equisvm.counting.results import Counts
from equisvm.counting.study import Study
from equisvm.counting.survey import Survey
from equisvm.detection.search.plan import check_threshold
from equisvm.errors import EquisvmError, EquisvmWarning
from equisvm.images.inventory import take_inventory, warnings_of
from equisvm.images.photographs import describe_overlap
from equisvm.images.scale import ObjectSize, parse_pixel_size
from equisvm.io.atomic import check_writable, whole_file, whole_folder
from equisvm.io.dataset import Dataset
from equisvm.io.group_table import Grouping, GroupTable, overlapping_in_groups
from equisvm.io.pictures import write_picture
from equisvm.io.regions import Regions
from equisvm.io.replacing import Writer

PathLike = str | os.PathLike[str]
_MOST_PLOTS = 5000
_PLOT_PICTURES = Writer("an audit's picture")


@dataclass(frozen=True)
class Audit:
    """The folder of an audit, as it is now."""

    folder: Path
    survey: Survey
    design: Design
    facts: dict[str, Any]
    """How it was made, for the report."""
    counts: np.ndarray
    remarks: table.Remarks

    @classmethod
    def open(cls, folder: Path) -> Self:
        folder = folder.parent if folder.name == table.NAME and folder.is_file() else folder
        survey, design, facts = store.load(folder)
        return cls(folder, survey, design, facts, *table.read_counts(folder / table.NAME, survey, design))

    @classmethod
    @contextmanager
    def editing(cls, folder: Path) -> Iterator[Self]:
        """The audit as it is once no other writer has it."""
        with _lock(folder):
            yield cls.open(folder)

    def picture_path(self, number: int) -> Path:
        return Path("pictures", f"plot-{number + 1:03}.png")

    def with_more(self, plots: int, seed: int, overwrite: bool = False) -> Self:
        """Draw them, and write the folder anew with what was filled in."""
        design, before = self.design.with_more(plots, seed), len(self.design.drawn)
        numbers, image_of = range(before, len(design.drawn)), design.image[design.drawn]
        writer = replace(_PLOT_PICTURES, overwrite=overwrite)
        writer.check_folder(self.folder, map(self.picture_path, numbers))
        with writer.folder(self.folder) as draft:
            for image, own in groupby(sorted(numbers, key=image_of.__getitem__), key=image_of.__getitem__):
                raster = raster_of(self.survey, int(image))
                for number in own:
                    write_picture(
                        draft / self.picture_path(number), plot_picture(self.survey, design, number, raster)
                    )
        # A spreadsheet takes no lock, and may have saved while the pictures were drawn.
        latest = self.open(self.folder) if before else self
        counts = np.pad(latest.counts, ((0, 0), (0, len(numbers))), constant_values=np.nan)
        facts = self.facts | {"seeds": [*self.facts["seeds"], seed]}
        with whole_folder(self.folder) as draft:
            (draft / store.NAME).write_bytes(store.to_bytes(self.folder, self.survey, design, facts))
            table.write_counts(draft / table.NAME, self.survey, design, counts, latest.remarks)
        return replace(self, remarks=latest.remarks, design=design, facts=facts, counts=counts)

    def fill_in(self, number: int, counts: Sequence[float]) -> None:
        self.counts[:, number] = counts
        with whole_file(self.folder / table.NAME) as draft:
            table.write_counts(draft, self.survey, self.design, self.counts, self.remarks)

    @property
    def study(self) -> Study:
        return Study(self.survey, self.design, self.counts)

    def count(self, notes: list[str]) -> Counts:
        study = self.study
        for label in range(len(self.survey.classes)):
            notes += self._check(label, bears_interval=study.whole.classes[label] is not None)
        counts = counts_of(study, notes)
        notes += [f"the detector, before the audit's correction: {each}" for each in self.facts["warnings"]]
        return counts

    def _check(self, label: int, bears_interval: bool) -> list[str]:
        """Refuses counts that give no sound total, and gives notes on doubtful ones."""
        counts, name, notes = self.counts[label], self.survey.classes[label], []
        done, detected = ~np.isnan(counts), self.design.detected[label, self.design.drawn]
        state = (
            f"{done.sum()} of the {len(done)} plots in {self.folder / table.NAME} have a count of '{name}'"
        )
        if not bears_interval:
            raise EquisvmError(
                f"{state}, which is too few for an interval: it takes {Interval.FEWEST_PLOTS} or more. "
                "Fill in the column `counted`, with 0 for an empty plot, or draw more plots."
            )
        if fault := unfairness(self.design, label, done):
            raise EquisvmError(
                f"{state}, and they are no fair sample: they {fault}. Fill them in by their numbers, "
                f"from plot {np.argmin(done) + 1}, and skip none."
            )
        if (done[1:] & ~done[:-1]).any():
            notes.append(
                f"{done.sum()} of the {len(done)} plots have a count of '{name}', and some were skipped. The "
                "total holds only if that had nothing to do with what they show."
            )
        for number in likely_slips(counts, detected):
            notes.append(
                f"plot {number + 1} has a count of {counts[number]:,.0f} for '{name}', where "
                f"{detected[number]:,.0f} were detected. Check that it is no slip. It is used as it stands."
            )
        return notes


def audit(
    found: PathLike | Dataset,
    images: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    plots: int | None = None,
    plot_size: float | str | None = None,
    threshold: float = 0.5,
    classes: Sequence[str] = (),
    region: PathLike | None = None,
    groups: PathLike | None = None,
    pixel_size: str | None = None,
    seed: int = 0,
    distinct_photos: bool = False,
    overwrite: bool = False,
    provenance: Mapping[str, Any] | None = None,
) -> int:
    """Draw random plots to check, as ``equisvm audit`` does. The keywords are its options.

    Parameters
    ----------
    found : path or data set
        The detections, in any format that is read. Beside objects with scores, those without are taken for
        marks by hand.
    images : path, or sequence of paths
        All the images and folders that were searched, with or without detections.
    folder : path
        It gets ``plots.csv`` and a picture of each plot. If it holds this audit already, plots are added.
    provenance : dict, optional
        How a data set was detected, for the report. A file's is on record beside it.

    Returns
    -------
    int
        How many plots it now has.
    """
    check_threshold(threshold)
    if (plots is not None and not 1 <= plots <= _MOST_PLOTS) or seed < 0:
        raise EquisvmError(f"--plots is a number from 1 to {_MOST_PLOTS:,}, and --seed a number from 0.")
    size, scale, folder = ObjectSize.parse(plot_size), parse_pixel_size(pixel_size), Path(folder)
    check_writable(folder, folder=True)
    inventory = take_inventory([images] if isinstance(images, str | os.PathLike) else images)
    if inventory.faults:
        raise inventory.faults[0]
    regions = None if region is None else Regions(region)
    polygons = regions.names if regions else ()
    grouping = None if groups is None else Grouping(GroupTable(groups), inventory.images, polygons)
    if grouping:
        grouping.check()
    if not distinct_photos and (overlapping := overlapping_in_groups(inventory.images, grouping)):
        raise EquisvmError(describe_overlap(overlapping))
    names = [classes] if isinstance(classes, str) else classes
    source = found if isinstance(found, Dataset) else Path(found)
    survey, notes = gather(source, inventory.images, float(threshold), names, regions, scale, grouping)
    made = how_made(source, survey, provenance)
    if model := made.get("model"):
        survey = replace(without_sizes(survey, model["from_points"]), colour_order=tuple(model["classes"]))
    facts = {
        "version": version("equisvm"),
        "date": date.today().isoformat(),
        "detections": source.name if isinstance(source, Path) else None,
        "made": made,
        "plot_size": size and str(size),
        "pixel_size": pixel_size,
        "seeds": [],
        "warnings": made.pop("warnings", []),
    }
    plots = plots or min(PLOTS + PLOTS_A_GROUP * max(len(survey.groups) - 1, 0), _MOST_PLOTS)
    with _lock(folder):
        start = _to_add_to(folder, survey, size, overwrite) or _begin(folder, survey, size, facts)
        if len(start.design.drawn) == len(start.design.weights):
            raise EquisvmError(f"every plot of the survey is in {folder} already, so its count is exact.")
        audited = start.with_more(plots, seed, overwrite)
        drawn = len(audited.design.drawn)
        _PLOT_PICTURES.remove(folder / start.picture_path(number) for number in range(drawn, _MOST_PLOTS))
    _warn(notes + short_of_plots(audited.survey, audited.design) + warnings_of(inventory.passed_over))
    return drawn


def count(
    folder: PathLike,
    *,
    report: PathLike | None = None,
    table: PathLike | None = None,
    overwrite: bool = False,
) -> Counts:
    """The totals and their intervals from an audit that is filled in, as ``equisvm count`` gives them.

    Parameters
    ----------
    folder : path
        That of the audit.
    report : path, optional
        An HTML file to write. With groups, ``report-comparison.svg`` is written beside ``report.html``.
    table : path, optional
        A CSV file to write, with a row for each image and class.
    overwrite : bool
        Replace those files even if they are not as equisvm wrote them.
    """
    from equisvm.counting.outputs import Outputs

    notes: list[str] = []
    opened = Audit.open(Path(folder))
    outputs = Outputs(
        opened, None if report is None else Path(report), None if table is None else Path(table), overwrite
    )
    counts = opened.count(notes)
    outputs.write(counts, notes)
    _warn(notes)
    return counts


def _begin(folder: Path, survey: Survey, size: ObjectSize | None, facts: dict[str, Any]) -> Audit:
    survey = replace(survey, odd_places=find_odd_places(survey))
    frame = default_frame(survey) if size is None else _frame_of(survey, size)
    return Audit(folder, survey, Design.of(frame), facts, np.empty((len(survey.classes), 0)), {})


def _frame_of(survey: Survey, size: ObjectSize) -> Frame:
    sides = [size.pixels_at(image.metres_per_pixel, image.name) for image in survey.images]
    return Frame(survey, np.rint(np.clip(sides, 1, 1e9)).astype(np.int64).repeat(2).reshape(-1, 2))


def _lock(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".equisvm-audit.lock")


def _to_add_to(folder: Path, survey: Survey, size: ObjectSize | None, overwrite: bool) -> Audit | None:
    """The folder's audit if it is of this survey. Its counts are then kept, even with `overwrite`."""
    if (folder / store.NAME).exists():
        try:
            stored, _, facts = store.load(folder)
        except EquisvmError:
            if overwrite:
                return None
            raise
        if _digest(stored) == _digest(survey) and (not size or str(size) == facts["plot_size"]):
            earlier = Audit.open(folder)
            # Any grouping can be estimated from the same plots, so a table may be added or mended later.
            grouped = survey if survey.groups else earlier.survey
            kept = replace(
                earlier.survey, images=survey.images, groups=grouped.groups, members=grouped.members
            )
            return replace(earlier, survey=kept)
        fault = f"{folder} is an audit of other detections, images or options, so no plots can be added."
    elif (folder / table.NAME).exists():
        fault = f"{folder / table.NAME} is there already, and its {store.NAME} is not."
    else:
        return None
    if not overwrite:
        raise EquisvmError(f"{fault} Choose another folder, or give --overwrite to replace it.")
    return None


def _digest(survey: Survey) -> tuple[object, ...]:
    arrays = (survey.found.label, survey.found.xyxy, survey.is_detected, survey.searched, survey.sizes)
    return (
        survey.classes,
        survey.polygons,
        hashlib.sha256(b"".join(each.tobytes() for each in arrays)).digest(),
    )


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, EquisvmWarning, stacklevel=3)
