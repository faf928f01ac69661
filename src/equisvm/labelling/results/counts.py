"""The one source of every count on the page, in an export and in an audit: a run, corrected by the marks."""

import threading
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from equisvm.detection.geometry.similarities import centres
from equisvm.errors import some_of
from equisvm.io.footprints import Footprints
from equisvm.labelling.folder import Folder, Listing
from equisvm.labelling.groups import Overlaps, members_of, overlaps_of
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Run, numbered
from equisvm.labelling.results.found import NONE_FOUND
from equisvm.labelling.results.runs import Loaded, Runs, covered
from equisvm.labelling.results.stacks import Objects, once_each

SEARCHED, BY_HAND, NOT_SEARCHED = "searched", "marked by hand", "not searched yet"
_NO_RUN = Loaded()


@dataclass(frozen=True, eq=False)
class FileCount:
    planes: list[Objects]
    status: str
    _tallies: dict[float, list[Counter[str]]] = field(default_factory=dict, init=False)

    @property
    def first(self) -> Picture:
        return self.planes[0].picture

    @cached_property
    def marked(self) -> list[Counter[str]]:
        """For each plane, the marks of each class."""
        return [Counter(each.marks.label.tolist()) for each in self.planes]

    def tallies(self, threshold: float) -> list[Counter[str]]:
        """For each plane, the objects of each class."""
        if threshold not in self._tallies:
            found = (Counter(own.found.label[own.found.score >= threshold].tolist()) for own in self.planes)
            self._tallies[threshold] = [sure + marks for sure, marks in zip(found, self.marked, strict=True)]
        return self._tallies[threshold]


@dataclass(frozen=True, eq=False)
class Count:
    """Of the whole folder, at one moment."""

    document: Document
    listing: Listing
    labels: str
    run: Run | None
    loaded: Loaded
    overlaps: Overlaps
    files: list[FileCount]

    @property
    def threshold(self) -> float:
        return self.document.work.settings.threshold

    @cached_property
    def unsearched(self) -> list[FileCount]:
        return [file for file in self.files if file.status == NOT_SEARCHED]

    @property
    def overlapping(self) -> list[Path]:
        """The photographs that show the same ground, so that there is no total."""
        return [] if self.document.work.settings.distinct_photos else self.overlaps.photographs

    def totals(self) -> dict[str, int]:
        """By class, over the images that have a count."""
        totals = Counter[str]()
        for file in (file for file in self.files if file.status != NOT_SEARCHED):
            for tallies in file.tallies(self.threshold):
                totals.update(tallies)
        return {label: totals[label] for label in self.document.work.names}

    def origin(self) -> str:
        """A sentence that goes with its numbers."""
        if self.run is None:
            return "From the marks alone: no run has searched the images."
        model = numbered(self.document.work.models, self.run.model)
        named = f"model {model.number}" + f" ({model.opened_from})" * bool(model.opened_from) if model else ""
        return (
            f"From run {self.run.number} of {self.run.when}, with {named or 'an unknown model'} "
            f"at a threshold of {self.threshold:g}, and corrected by the marks."
        )

    def columns(self) -> dict[str, float | None]:
        """The same for a table."""
        run = self.run.number if self.run else None
        return {
            "run": run,
            "threshold": run and self.threshold,
            "out_of_date": run and int(bool(self.reasons())),
        }

    def notes(self) -> list[str]:
        """What else a reader of its numbers must know."""
        work, run = self.document.work, self.run
        known = {work.successor_of(label) for label in run.classes.values()} if run else set(work.names)
        unknown = [
            name for own, name in work.names.items() if own not in known and self.document.marks_of(own)
        ]
        note = f"The run did not search for these classes, so only their marks count: {some_of(unknown)}."
        return [*[note] * bool(unknown), *self.loaded.notes]

    def reasons(self) -> list[str]:
        """Why it is out of date, if it is."""
        run, settings, reasons = self.run, self.document.work.settings, []
        if run is None or self.loaded.fault:
            return list(filter(None, [self.loaded.fault]))
        if names := [file.first.name for file in self.unsearched if file.first.file_id not in run.failed]:
            reasons.append(f"{len(names):,} of {len(self.files):,} images {NOT_SEARCHED}: {some_of(names)}.")
        if set(map(frozenset, run.overlaps)) - set(map(frozenset, self.overlaps.mosaics)):
            reasons.append("It counted the shared ground of mosaics once, and they no longer share a group.")
        elif len(self.overlaps.mosaics) > len(run.overlaps):
            reasons.append("It may count twice what overlapping mosaics of one group show.")
        if settings.model is not None and settings.model != run.model:
            reasons.append(f"Model {settings.model} has been chosen since.")
        elif settings.bands != run.bands:
            reasons.append("Other channels have been chosen since.")
        elif settings.model is not None:
            reasons += ["The pixel size has been changed since."] * (settings.pixel_size != run.pixel_size)
        elif (model := numbered(self.document.work.models, run.model)) is None or model.labels is None:
            reasons.append("Its model may not have learned from the marks as they are now.")
        elif model.labels != self.labels:
            reasons.append(
                "The marks have changed since. They count, but its model has not learned from them."
            )
        return reasons


class Counts:
    """It keeps the count of each file for as long as nothing changes that it rests on."""

    def __init__(self, record: Record, folder: Folder, runs: Runs) -> None:
        self._record, self._folder, self._runs, self._lock = record, folder, runs, threading.Lock()
        self._kept: dict[str, tuple[object, FileCount]] = {}

    def now(self) -> Count:
        run = self._runs.chosen
        loaded = self._runs.load(run) if run else _NO_RUN
        document, listing = self._record.document, self._folder.listing
        searched = covered(run.images, listing) if run and not loaded.fault else set()
        classes = [(each.id, each.size, each.is_gone, each.merged_into) for each in document.work.classes]
        overlaps = overlaps_of(members_of(document.work, listing), listing)
        of_all = listing, loaded, classes, document.kinds, overlaps.mosaics
        with self._lock:
            for index, (file, pictures) in enumerate(listing.files.items()):
                basis = of_all, [document.of(each.id) for each in pictures]
                if self._kept.get(file, [None])[0] != basis:
                    counted = _count(pictures, document, loaded if file in searched else None)
                    self._kept[file] = basis, _on_its_own_ground(counted, overlaps.footprints, index)
            files = [self._kept[file][1] for file in listing.files]
        return Count(document, listing, self._folder.digest(document), run, loaded, overlaps, files)


def _count(pictures: list[Picture], document: Document, loaded: Loaded | None) -> FileCount:
    planes, work = [], document.work
    for picture in pictures:
        entries, found = document.of(picture.id), loaded.on(picture) if loaded else NONE_FOUND
        marks = entries.marks[~entries.marks.is_ignored]
        planes.append(Objects(picture, marks, found.in_classes_of(work).unanswered(document, picture.id)))
    is_done = all(picture.is_done(document.of(picture.id).done) for picture in pictures)
    status = BY_HAND if is_done else SEARCHED if loaded else NOT_SEARCHED
    return FileCount(list(once_each(planes, work.sizes)), status)


def _on_its_own_ground(count: FileCount, footprints: Footprints, index: int) -> FileCount:
    """Where mosaics overlap, a mark counts on the one that the run gave that ground to."""
    if not any(index in pair for pair in footprints.overlaps):
        return count
    owns = footprints.of(index).owns
    planes = [replace(each, marks=each.marks[owns(centres(each.marks.xyxy))]) for each in count.planes]
    return FileCount(planes, count.status)
