"""A search from files to files: check every output, search, and write."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from equisvm.detection import model_file
from equisvm.detection.detections import Detections
from equisvm.detection.drawing.files import is_our_picture, picture_paths
from equisvm.detection.drawing.overlay import Overlay
from equisvm.detection.model import Model
from equisvm.detection.search import outputs
from equisvm.detection.search.job import Job, Searched
from equisvm.detection.search.journal import Journal
from equisvm.detection.search.plan import Request
from equisvm.detection.search.workers import Threads, Workers
from equisvm.detection.stages.cascade import Progress
from equisvm.errors import EquisvmError
from equisvm.io.atomic import check_apart, check_writable
from equisvm.io.dataset import some_of
from equisvm.io.folders import IMAGE_KINDS, find_images, images_of_other_kinds
from equisvm.io.writing import check_output, write_dataset

_log = logging.getLogger("equisvm")


@dataclass(frozen=True)
class Results:
    images: dict[Path, Detections]
    counts: dict[str, int]
    errors: tuple[EquisvmError, ...]


@dataclass(frozen=True)
class Run:
    model: Model
    request: Request
    images: list[Path]
    output: Path | None
    to: str | None
    counts: Path | None
    draw: Path | None
    region: Path | None
    scheduler: str | None
    resume: bool
    points: bool
    n_jobs: int | None
    progress: Progress

    def run(self, notes: list[str]) -> Results:
        images = self._find_images(notes)
        self._check_outputs(images)
        pictures = dict(zip(images, picture_paths(self.draw, images), strict=True)) if self.draw else {}
        with self._journal() as journal, self._workers() as workers:
            job = Job(self.model, self.request, workers, journal, self.progress, notes=notes)
            if searched := job.run(images):
                self._write(searched, pictures, notes)
                if journal:
                    journal.close(discard=True)
        labels = Counter(label for image in searched for label in image.found.labels.tolist())
        counts = {name: labels[name] for name in self.model.classes}
        return Results({outputs.path_of(image): image.found for image in searched}, counts, tuple(job.faults))

    def _find_images(self, notes: list[str]) -> list[Path]:
        """An earlier run may have drawn into one of the folders."""
        if not self.images:
            raise EquisvmError("there are no images to search.")
        named = set(self.images)
        images = [path for path in find_images(self.images) if path in named or not is_our_picture(path)]
        if not images:
            raise EquisvmError(f"{self.images[0]} holds only pictures that equisvm drew, and no images.")
        if others := [str(path) for path in images_of_other_kinds(self.images)]:
            notes.append(f"passed over ({len(others)}): {some_of(others)}. {IMAGE_KINDS} files are read.")
        return images

    def _check_outputs(self, images: list[Path]) -> None:
        # Pictures may share a folder with the files of a format that has one for each image.
        pictures = self.draw if self.draw and self.draw.suffix else None
        written = {"-o": self.output, "--counts": self.counts, "--draw": pictures}
        check_apart(written, {"--region": self.region}, images)
        if self.output:
            check_output(self.output, self.to, images=images)
        elif self.resume or self.to:
            raise EquisvmError(f"{'resume' if self.resume else 'to'} needs an output.")
        if self.counts:
            check_writable(self.counts)
            if self.counts.suffix.lower() not in ("", ".csv", ".txt"):
                raise EquisvmError(f"{self.counts}: counts are written as CSV. End the name with .csv.")

    @contextmanager
    def _journal(self) -> Iterator[Journal | None]:
        if self.output is None or self.output.is_char_device() or self.output.is_fifo():
            yield None
            return
        terms = {
            "the version of equisvm": version("equisvm"),
            "the model": hashlib.sha256(model_file.to_bytes(self.model)).hexdigest(),
            "--threshold": str(float(self.request.threshold)),
            "--object-size": str(self.request.object_size),
            "--region": hashlib.sha256(self.region.read_bytes()).hexdigest() if self.region else "",
        }
        journal = Journal(self.output, terms, self.resume)
        if self.resume:
            kept = journal.taken_over
            tiles = f"{kept:,} tile{'s' * (kept != 1)}"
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

    def _write(self, searched: list[Searched], pictures: dict[Path, Path], notes: list[str]) -> None:
        model = self.model
        found = outputs.as_dataset(model, searched, self.points)
        if self.output:
            notes += write_dataset(found, self.output, self.to, scored=True, oriented=model.options.oriented)
        if self.counts:
            outputs.write_counts(self.counts, model, searched)
        if missed := outputs.regions_off_the_images(searched):
            notes.append(f"polygons of {self.region} that lie on no image ({len(missed)}): {some_of(missed)}")
        if pictures:
            paths = [pictures[image.path] for image in found.images]
            Overlay(found, model.values.bands, self.request.regions).save(paths, self.n_jobs, self.progress)
