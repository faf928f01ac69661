"""Runs: a model searches every image, and what it finds is kept with all that it depends on."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from equisvm.detection.detections import Detections, as_annotations
from equisvm.detection.detector import Detector
from equisvm.detection.model import Model
from equisvm.detection.progress import Progress, between
from equisvm.detection.search.outputs import provenance
from equisvm.detection.search.plan import LEAST_CANDIDATE
from equisvm.errors import EquisvmError, some_of
from equisvm.files.fields import CLASS_SCORE
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.documents import read_json
from equisvm.io.writing import DETECTIONS, write_dataset
from equisvm.labelling.folder import Folder, Listing
from equisvm.labelling.groups import members_of, overlaps_of, table_of
from equisvm.labelling.jobs import Outcome, listening
from equisvm.labelling.live.training import LiveTraining
from equisvm.labelling.notes import from_folder, plain
from equisvm.labelling.pictures import Picture, as_searched
from equisvm.labelling.record.marks import column_of
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import (
    Note,
    Run,
    SavedModel,
    Searched,
    Work,
    next_number,
    numbered,
    with_item,
)
from equisvm.labelling.results import models
from equisvm.labelling.results.found import NONE_FOUND, Found
from equisvm.labelling.results.found_file import read_found
from equisvm.labelling.results.shelf import Shelf

LATEST = "found.csv"
_SEARCHED = "searched.json"
"""Where format 1 of the record listed the images of its run."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """A run's detections."""

    planes: Mapping[tuple[str, int], Found] = field(default_factory=dict)
    """By the identity of the file and the number of the plane."""
    notes: Sequence[str] = ()
    fault: str | None = None

    @cached_property
    def usual_size(self) -> float:
        """In pixels, or 0 if it found nothing."""
        sides = [(each.xyxy[:1, 2:] - each.xyxy[:1, :2]).max() for each in self.planes.values()]
        return float(np.median(sides or [0]))

    def on(self, picture: Picture) -> Found:
        number = picture.file.number_of(picture.plane) if picture.plane else 1
        return self.planes.get((picture.file_id, number), NONE_FOUND)


class Runs:
    def __init__(
        self, record: Record, folder: Folder, shelf: Shelf, saved: models.Models, training: LiveTraining
    ) -> None:
        self._record, self._folder, self._shelf = record, folder, shelf
        self._models, self._training = saved, training
        self._loaded, self._lock = (object(), Loaded()), threading.Lock()

    @property
    def chosen(self) -> Run | None:
        work = self._record.work
        return numbered(work.runs, work.settings.run)

    def load(self, run: Run) -> Loaded:
        """As its file is now."""
        with self._lock:
            if (key := (run.number, self._shelf.sha256(run.path))) != self._loaded[0]:
                self._loaded = key, self._read(run)
            return self._loaded[1]

    def save_model(self, progress: Progress) -> SavedModel:
        """The one that makes the proposals, trained to the end."""
        return self._training.saved(progress) or self._models.keep(*self._training.finished(progress))

    def run(self, progress: Progress) -> Outcome:
        """Nothing is written until the search has ended, so that cancelling leaves all as it was."""
        labels = self._folder.digest(self._record.document)
        if saved := self._training.saved(progress):
            model = self._models.load(saved)
        else:
            trained, labels = self._training.finished(between(progress, 0, 0.5))
            model, progress = trained.model, between(progress, 0.5, 1)
        listing, work = self._folder.listing, self._record.work
        found, notes = _search(self._models.for_this_folder(model), listing, work, progress)
        saved = saved or self._models.keep(trained, labels)
        names, number = work.distinct_names(model.classes), next_number(work.runs)
        remarks = self._write(found, listing, model, names)
        run = Run(
            number=number,
            path=LATEST,
            classes={name: label for label, name in names.items()},
            labels=labels,
            notes=tuple(Note(text=plain(from_folder(note, self._record.home.images))) for note in notes),
            sha256=self._shelf.sha256(LATEST) or "",
            model=saved.number,
            threshold=self._record.work.settings.threshold,
            bands=work.settings.bands,
            pixel_size=work.settings.pixel_size,
            images=tuple(as_searched(listing.files[file]) for file in found),
            failed=tuple(file for file in listing.files if file not in found),
            overlaps=overlaps_of(members_of(work, listing), listing).mosaics,
            version=version("equisvm"),
        )
        self._record.change_work(lambda own: own.but(runs=with_item(own.runs, run)).with_settings(run=number))
        self.load(run)
        count = f"{len(found):,} of {len(listing.files):,} images"
        return Outcome(f"Run {number} searched {count} with model {saved.number}.", remarks)

    def adopt_latest(self) -> None:
        """Detections that the record does not know, as an earlier release or another program saved them."""
        work, path = self._record.work, self._shelf.path(LATEST)
        if not path.is_file() or any(each.path == LATEST for each in work.runs):
            return
        files = {own[0].name: own for own in self._folder.listing.files.values()}
        read = read_found(path, files)
        names = {name for name, _ in read.planes}
        with suppress(EquisvmError, TypeError):
            names |= set(read_json(self._shelf.path(_SEARCHED)))
        # A model that was saved after the detections did not find them.
        earlier = [
            each
            for each in work.models
            if each.path == models.LATEST and is_older(self._shelf.path(each.path), path)
        ]
        run = Run(
            number=next_number(work.runs),
            path=LATEST,
            time=time_of(path),
            classes=work.with_classes(read.classes)[1],
            sha256=self._shelf.sha256(LATEST) or "",
            model=earlier[-1].number if earlier else None,
            threshold=work.settings.threshold,
            bands=work.settings.bands,
            images=tuple(as_searched(own) for name, own in files.items() if name in names),
        )
        self._record.change_work(
            lambda work: (
                work.with_classes(read.classes)[0].but(runs=(*work.runs, run)).with_settings(run=run.number)
            ),
            by_user=False,
        )

    def _write(
        self, found: Mapping[str, Detections], listing: Listing, model: Model, names: Mapping[str, str]
    ) -> list[str]:
        """Gives what the user should know of the file that was there."""
        # From the file's own folder, so that the two can be shared and moved together.
        way = "" if self._record.home.is_apart else "../"
        images = tuple(
            LabelledImage.of(listing.files[file][0].file, way + listing.files[file][0].name).with_marks(
                replace(each, label=names[each.label]) for each in as_annotations(own)
            )
            for file, own in found.items()
        )
        columns = ["oriented"] * model.options.oriented + ["outline"] * model.options.outlines
        columns += [CLASS_SCORE] * (len(names) > 1)
        is_ours = self._shelf.sha256(LATEST) in {each.sha256 for each in self._record.work.runs}
        kept = self._shelf.vacate(LATEST)
        made = provenance(self._models.named(model), models.LATEST) | {"threshold": LEAST_CANDIDATE}
        writer = replace(DETECTIONS, provenance=made)
        write_dataset(Dataset(images, (), columns=tuple(columns)), self._shelf.path(LATEST), writer=writer)
        return [f"The {LATEST} that was changed by hand is kept as {kept}."] if kept and not is_ours else []

    def _read(self, run: Run) -> Loaded:
        files = {each.name: each.id for each in run.images}
        try:
            read = read_found(self._shelf.path(run.path), files)
        except EquisvmError as error:
            return Loaded(fault=f"The detections of run {run.number} cannot be read. {error}")
        typed = [name for name in read.classes if name not in run.classes]
        self._record.change_work(lambda work: work.with_classes(typed)[0], by_user=False)
        labels = run.classes | self._record.work.with_classes(typed)[1]
        planes = {
            (files[name], plane): replace(found, label=column_of([labels[own] for own in found.label]))
            for (name, plane), found in read.planes.items()
        }
        notes = []
        if self._shelf.sha256(run.path) != run.sha256:
            notes.append(f"{run.path} has been changed by hand since run {run.number}. The changes count.")
        if read.strangers:
            notes.append(
                f"{run.path} has rows that are left out, for other images: {some_of(read.strangers)}."
            )
        return Loaded(planes, notes)


def _search(
    model: Model, listing: Listing, work: Work, progress: Progress
) -> tuple[dict[str, Detections], list[str]]:
    """Gives the detections of each file that could be searched, and notes."""
    with listening() as heard, table_of(members_of(work, listing), listing) as groups:
        searched = Detector._of(model).detect_all(
            [own[0].file for own in listing.files.values()],
            threshold=LEAST_CANDIDATE,
            each_depth=True,
            groups=groups,
            pixel_size=work.settings.pixel_size,
            distinct_photos=True,  # Whether they overlap is said with each total.
            progress=progress,
        )
    if not searched.images:
        raise searched.errors[0]
    notes = [note for note in heard if note not in model.warnings() and "in no group" not in note]
    notes += [f"Left out of every count: {error}" for error in searched.errors]
    paths = {file: Path(own[0].file.name) for file, own in listing.files.items()}
    return {file: searched.images[path] for file, path in paths.items() if path in searched.images}, notes


def covered(images: Sequence[Searched], listing: Listing) -> set[str]:
    """The identities of the files that are still as they were then."""
    return {
        each.id
        for each in images
        if (own := listing.files.get(each.id))
        and (own[0].content, len(own[0].file.planes)) == (each.content, each.planes)
    }


def is_older(path: Path, other: Path) -> bool:
    """Files that were copied together have nearly the same time, in any order."""
    return path.is_file() and path.stat().st_mtime < other.stat().st_mtime + 2


def time_of(path: Path) -> str:
    return datetime.fromtimestamp(path.stat().st_mtime).astimezone().isoformat(timespec="seconds")
