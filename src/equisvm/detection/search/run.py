"""A search from files to files: check every output, search, and write."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from equisvm.detection.drawing.overlay import Overlay
from equisvm.detection.model import Model
from equisvm.detection.progress import Progress
from equisvm.detection.search import outputs
from equisvm.detection.search.job import Job, Searched
from equisvm.detection.search.journal import Journal
from equisvm.detection.search.overlap import counted_once
from equisvm.detection.search.plan import LEAST_CANDIDATE, Request
from equisvm.detection.search.results import Results
from equisvm.detection.search.workers import Threads, Workers
from equisvm.errors import EquisvmError, plural, some_of
from equisvm.images.image import Image
from equisvm.images.inventory import Inventory, take_inventory
from equisvm.images.photographs import describe_overlap
from equisvm.io.atomic import check_apart
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.footprints import OVERLAP_NOTE, Footprints
from equisvm.io.group_table import Grouping, GroupTable, overlapping_in_groups
from equisvm.io.pictures import PICTURES
from equisvm.io.replacing import Writer
from equisvm.io.writing import DETECTIONS, check_holds_points, check_output, files_written, write_dataset

_log = logging.getLogger("equisvm")
_LEAST_FOR_COUNTING = 0.25
Written = TypeVar("Written")


@dataclass(frozen=True)
class Run:
    model: Model
    request: Request
    images: Sequence[Path | Image]
    model_name: str | None
    output: Path | None
    to: str | None
    counts: Path | None
    candidates: Path | None
    draw: Path | None
    region: Path | None
    groups: Path | None
    scheduler: str | None
    resume: bool
    points: bool
    distinct_photos: bool
    overwrite: bool
    n_jobs: int | None
    progress: Progress

    def run(self, notes: list[str]) -> Results:
        if not self.images:
            raise EquisvmError("there are no images to search.")
        inventory = take_inventory(self.images, partial(self.progress, "Opening the images"))
        format = self._check_options(inventory)
        if files_together := inventory.grouping():
            _log.info(files_together)
        table = GroupTable(self.groups) if self.groups else None
        if inventory.images and (grouping := self._grouping(table, inventory.images)):
            grouping.check()
            notes += grouping.notes()
        job = Job(
            self.model, self._searched_for, progress=self.progress, faults=inventory.faults, notes=notes
        )
        plans = job.plan(inventory.images)
        planned = [own[0].image for own in plans]
        self._check_replaceable(planned, format, _missing(inventory.paths, planned))
        with self._journal() as job.journal, self._workers() as job.workers:
            searched = job.search(plans)
            write = partial(self._write, images=inventory.paths, format=format, table=table)
            searched, overlapping, further = _while_unchanged(job, searched, write) or ([], [], [])
            notes += further
            if self.draw:
                _while_unchanged(job, searched, partial(self._draw, self.draw))
            if job.journal and searched and not job.faults:
                job.journal.close(discard=True)
        if overlapping:
            notes.append(describe_overlap(overlapping))
        if self.counts and self.request.threshold < _LEAST_FOR_COUNTING:
            notes.append(
                f"{self.counts} counts every candidate from a score of {self.request.threshold:g}, which is "
                "far too many. For an audit's weak candidates give --candidates, and leave out --threshold."
            )
        found = {outputs.path_of(image): image.found for image in searched}
        files = sum(len(each.image.files) for each in searched)
        grouping = self._grouping(table, [each.image for each in searched])
        by_group = (
            outputs.counts_by_group(self.model, searched, grouping) if grouping and not overlapping else {}
        )
        faults = tuple(job.faults)
        return Results(self.model.classes, found, faults, inventory.passed_over, overlapping, files, by_group)

    def _grouping(self, table: GroupTable | None, images: Sequence[Image]) -> Grouping | None:
        regions = self.request.regions
        return Grouping(table, images, regions.names if regions else ()) if table else None

    @property
    def _searched_for(self) -> Request:
        least = min(self.request.threshold, LEAST_CANDIDATE) if self.candidates else self.request.threshold
        return replace(self.request, threshold=least)

    def _writer(self, kind: Writer, threshold: float | None = None) -> Writer:
        """Detections are written with their threshold."""
        provenance = {} if threshold is None else self._provenance | {"threshold": threshold}
        return replace(kind, overwrite=self.overwrite, provenance=provenance)

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        return outputs.provenance(self.model, self.model_name)

    def _check_options(self, inventory: Inventory) -> str:
        """Gives the format of the output."""
        files = [*inventory.paths, *(file for image in inventory.images for file in image.files[1:])]
        # Pictures may share a folder with the files of a format that has one for each image.
        pictures = self.draw if self.draw and self.draw.suffix else None
        tables = {"--counts": self.counts, "--candidates": self.candidates}
        inputs = {"--region": self.region, "--groups": self.groups}
        check_apart({"-o": self.output, **tables, "--draw": pictures}, inputs, files)
        if not self.output and (self.resume or self.to):
            raise EquisvmError(f"{'resume' if self.resume else 'to'} needs an output.")
        for option, path in tables.items():
            if path and path.suffix.lower() not in ("", ".csv", ".txt"):
                raise EquisvmError(f"{path}: {option[2:]} are written as CSV. End the name with .csv.")
        if not self.output:
            return "csv"
        format = check_output(self.output, self.to, images=inventory.images, classes=self.model.classes)
        if self.points:
            check_holds_points(format)
        return format

    def _check_replaceable(self, images: list[Image], format: str, failed: set[Path]) -> None:
        if not images:
            return
        unsearched = Dataset(tuple(map(LabelledImage.of, images)), ())
        for path, kind in ((self.counts, outputs.COUNTS), (self.candidates, DETECTIONS)):
            if path:
                self._writer(kind).check_file(self._place_for(path, failed))
        if self.output:
            files = files_written(unsearched, self._place_for(self.output, failed), format)
            self._writer(DETECTIONS).check(files)
        if self.draw:
            self._overlay(unsearched).check(self.draw, self._writer(PICTURES))

    @contextmanager
    def _journal(self) -> Iterator[Journal | None]:
        if self.output is None or self.output.is_char_device() or self.output.is_fifo():
            yield None
            return
        terms = {
            "the version of equisvm": version("equisvm"),
            "the model": self._provenance["model"]["sha256"],
            "--threshold": str(float(self._searched_for.threshold)),
            "--object-size": str(self.request.object_size),
            "--pixel-size": str(self.request.metres_per_pixel),
            "--project": str(self.request.depths == "max"),
            "--region": hashlib.sha256(self.region.read_bytes()).hexdigest() if self.region else "",
        }
        journal = Journal(self.output, terms, self.resume)
        if self.resume:
            kept = journal.taken_over
            tiles = plural(kept, "tile")
            _log.info(f"Resuming after {tiles}." if kept else "Nothing to resume: starting anew.")
        try:
            yield journal
        except BaseException:
            if journal.holds_work:
                _log.info("The finished work is kept. Run the same command with --resume to go on.")
            raise
        finally:
            journal.close()

    def _workers(self) -> AbstractContextManager[Workers]:
        if self.scheduler is None:
            return nullcontext(Threads(self.n_jobs))
        from equisvm.detection.search.cluster import connect

        return connect(self.scheduler)

    def _write(
        self, candidates: list[Searched], images: list[Path], format: str, table: GroupTable | None
    ) -> tuple[list[Searched], list[Path], list[str]]:
        """Gives the detections that count, the photographs that overlap, and notes."""
        failed, notes = _missing(images, [each.image for each in candidates]), []

        def place(output: Path) -> Path:
            if (chosen := self._place_for(output, failed)) != output:
                notes.append(
                    f"{output} is left as it was, since it has images that could not be searched now. The "
                    f"others' results are in {chosen}. Give --resume to try the rest again, or --overwrite "
                    "to replace it all the same."
                )
            return chosen

        opened = [each.image for each in candidates]
        grouping = self._grouping(table, opened)
        overlapping = [] if self.distinct_photos else overlapping_in_groups(opened, grouping)
        # Without the geo extra, nobody can tell where rasters lie.
        footprints = Footprints(opened, self.request.regions, find_spec("rasterio") is not None, grouping)
        if footprints.overlaps:
            notes.append(OVERLAP_NOTE)
        sure = [
            replace(each, found=each.found[each.found.scores >= self.request.threshold])
            for each in candidates
        ]
        searched = counted_once(sure, footprints)
        if self.output:
            found = outputs.as_dataset(self.model, searched, self.points)
            writer = self._writer(DETECTIONS, float(self.request.threshold))
            notes += write_dataset(self._named_for(format, found), place(self.output), format, writer)
        if self.candidates:
            weak = outputs.as_dataset(self.model, counted_once(candidates, footprints), as_points=False)
            writer = self._writer(DETECTIONS, float(self._searched_for.threshold))
            write_dataset(weak, place(self.candidates), "csv", writer)
        if self.counts:
            with self._writer(outputs.COUNTS).file(place(self.counts)) as draft:
                each_depth = self.request.depths == "each"
                outputs.write_counts(draft, self.model, searched, footprints, grouping, each_depth)
        if missed := outputs.regions_off_the_images(searched):
            notes.append(f"polygons of {self.region} that lie on no image ({len(missed)}): {some_of(missed)}")
        return searched, overlapping, notes

    def _draw(self, folder: Path, searched: list[Searched]) -> None:
        found = outputs.as_dataset(self.model, searched, self.points)
        self._overlay(found).save(folder, self._writer(PICTURES), self.n_jobs, self.progress)

    def _overlay(self, found: Dataset) -> Overlay:
        pictured = "planes" if self.request.depths == "each" else "projections"
        return Overlay(
            found,
            self.model.values,
            self.request.regions,
            pictured,
            self.model.known_classes,
            self.request.metres_per_pixel,
        )

    def _named_for(self, format: str, found: Dataset) -> Dataset:
        given = [each for each in self.images if isinstance(each, Path)]
        if format == "cvat":
            return outputs.named_from(found, given)
        if format == "coco-results" and self.output:
            return outputs.numbered_as_truth(found, self.model, given, self.output)
        return found

    def _place_for(self, output: Path, failed: set[Path]) -> Path:
        """Another name, if the file has results of images that could not be searched this time."""
        if self.overwrite or not failed or not _mentions_any([output, output.with_suffix(".dbf")], failed):
            return output
        return output.with_stem(f"{output.stem}-partial")


def _while_unchanged(
    job: Job, searched: list[Searched], write: Callable[[list[Searched]], Written]
) -> Written | None:
    """Writing opens the images again, so it starts anew without any that has gone in the meantime."""
    while searched:
        try:
            return write(searched)
        except Exception:
            if len(left := job.still_there(searched)) == len(searched):
                raise
            searched = left
    return None


def _missing(paths: list[Path], images: list[Image]) -> set[Path]:
    return set(paths) - {image.path for image in images}


def _mentions_any(files: list[Path], images: set[Path]) -> bool:
    names = {
        name for image in images for name in (os.fsencode(image.name), json.dumps(image.name)[1:-1].encode())
    }
    contents = (file.read_bytes() for file in files if file.is_file())
    return any(name in content for content in contents for name in names)
