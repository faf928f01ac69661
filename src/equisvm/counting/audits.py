"""Audits, for programs."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock

from equisvm.counting import store, table
from equisvm.counting.config import PLOTS, Interval
from equisvm.counting.design import Design
from equisvm.counting.estimator import Total, estimate, unfairness
from equisvm.counting.frame import Frame
from equisvm.counting.gathering import gather
from equisvm.counting.pictures import plot_picture, raster_of
from equisvm.counting.plot_size import default_frame
from equisvm.counting.survey import Survey
from equisvm.detection.search.plan import check_threshold
from equisvm.errors import EquisvmError, EquisvmWarning
from equisvm.images.inventory import take_inventory, warnings_of
from equisvm.images.photographs import describe_overlap, overlapping_photographs
from equisvm.images.scale import ObjectSize, parse_pixel_size
from equisvm.io.atomic import check_writable, whole_file, whole_folder
from equisvm.io.pictures import write_picture
from equisvm.io.regions import Regions
from equisvm.io.replacing import Writer, provenance_of

PathLike = str | os.PathLike[str]
_MOST_PLOTS = 5000
_PLOT_PICTURES, _REPORT = Writer("an audit's picture"), Writer("a report")


@dataclass(frozen=True)
class Counts:
    """What an audit shows.

    Attributes
    ----------
    classes : dict of `Total`
        For each class.
    regions : dict of dict of `Total`
        For each polygon of the region, and then each class.
    areas : dict of float
        The searched area, as ``px``, and as ``ha`` or ``mm2`` where the scale is known.
    """

    classes: dict[str, Total]
    regions: dict[str, dict[str, Total]]
    areas: dict[str, float]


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

    def count(self, notes: list[str]) -> Counts:
        survey, design, classes, path = self.survey, self.design, {}, self.folder / table.NAME
        for label, name in enumerate(survey.classes):
            done = ~np.isnan(self.counts[label])
            state = f"{done.sum()} of the {len(done)} plots in {path} have a count of '{name}'"
            classes[name] = estimate(design, label, self.counts[label])
            if classes[name].estimate is None:
                raise EquisvmError(
                    f"{state}, which is too few for an interval: it takes {Interval.FEWEST_PLOTS} or "
                    "more. Fill in "
                    "the column `counted`, with 0 for an empty plot, or draw more plots."
                )
            if fault := unfairness(design, label, done):
                raise EquisvmError(
                    f"{state}, and they are no fair sample: they {fault}. Fill them in by their numbers, "
                    f"from plot {np.argmin(done) + 1}, and skip none."
                )
            if (done[1:] & ~done[:-1]).any():
                notes.append(
                    f"{state}, and some were skipped. The total holds only if that had nothing to do with "
                    "what they show."
                )
        regions = {}
        for polygon, title in enumerate(survey.polygons):
            within = np.isin(design.zone, survey.zones_in(polygon))
            regions[title] = {
                name: estimate(design, k, self.counts[k], within) for k, name in enumerate(survey.classes)
            }
        notes += self.facts["warnings"]
        return Counts(classes, regions, survey.areas())


def audit(
    found: PathLike,
    images: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    plots: int = PLOTS,
    plot_size: float | str | None = None,
    threshold: float = 0.5,
    classes: Sequence[str] = (),
    region: PathLike | None = None,
    pixel_size: str | None = None,
    seed: int = 0,
    distinct_photos: bool = False,
    overwrite: bool = False,
) -> int:
    """Draw random plots to check, as ``equisvm audit`` does. The keywords are its options.

    Parameters
    ----------
    found : path
        The detections, in any format that is read.
    images : path, or sequence of paths
        All the images and folders that were searched, with or without detections.
    folder : path
        It gets ``plots.csv`` and a picture of each plot. If it holds this audit already, plots are added.

    Returns
    -------
    int
        How many plots it now has.
    """
    check_threshold(threshold)
    if not 1 <= plots <= _MOST_PLOTS or seed < 0:
        raise EquisvmError(f"--plots is a number from 1 to {_MOST_PLOTS:,}, and --seed a number from 0.")
    size, scale, folder = ObjectSize.parse(plot_size), parse_pixel_size(pixel_size), Path(folder)
    check_writable(folder, folder=True)
    inventory = take_inventory([images] if isinstance(images, str | os.PathLike) else images)
    if inventory.faults:
        raise inventory.faults[0]
    if not distinct_photos and (overlapping := overlapping_photographs(inventory.images)):
        raise EquisvmError(describe_overlap(overlapping))
    names = [classes] if isinstance(classes, str) else classes
    regions = None if region is None else Regions(region)
    survey, notes = gather(Path(found), inventory.images, float(threshold), names, regions, scale)
    frame = default_frame(survey) if size is None else _frame_of(survey, size)
    facts = {
        "version": version("equisvm"),
        "detections": Path(found).name,
        "region": region and Path(region).name,
        "plot_size": size and str(size),
        "pixel_size": pixel_size,
        "seeds": [],
        "warnings": provenance_of(Path(found)).get("warnings", []),
    }
    with _lock(folder):
        earlier = _to_add_to(folder, survey, size, overwrite)
        start = earlier or Audit(
            folder, survey, Design.of(frame), facts, np.empty((len(survey.classes), 0)), {}
        )
        if len(start.design.drawn) == len(start.design.weights):
            raise EquisvmError(f"every plot of the survey is in {folder} already, so its count is exact.")
        drawn = len(start.with_more(plots, seed, overwrite).design.drawn)
        _PLOT_PICTURES.remove(folder / start.picture_path(number) for number in range(drawn, _MOST_PLOTS))
    _warn(notes + warnings_of(inventory.passed_over))
    return drawn


def count(folder: PathLike, *, report: PathLike | None = None, overwrite: bool = False) -> Counts:
    """The totals and their intervals from an audit that is filled in, as ``equisvm count`` gives them.

    Parameters
    ----------
    folder : path
        That of the audit.
    report : path, optional
        An HTML file to write.
    overwrite : bool
        Replace that file even if it is not a report as equisvm wrote it.
    """
    notes: list[str] = []
    opened = Audit.open(Path(folder))
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise EquisvmError(f"{report}: the report is a web page. End its name with .html.")
    writer = replace(_REPORT, overwrite=overwrite)
    if report is not None:
        writer.check_file(Path(report))
    counts = opened.count(notes)
    if report is not None:
        from equisvm.counting.report import page_of

        with writer.file(report) as draft:
            draft.write_text(page_of(opened, counts, notes), encoding="utf-8", errors="replace")
    _warn(notes)
    return counts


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
            return replace(earlier, survey=replace(earlier.survey, images=survey.images))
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
