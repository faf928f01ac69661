"""The steps of `equisvm detect`: check every output, search, write, and tell."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import click

from equisvm.cli.messages import exit_if_any, plural, say_aside, say_warnings
from equisvm.cli.options import check_apart, read_regions
from equisvm.cli.progress import showing_progress
from equisvm.detection.drawing.files import is_our_picture, picture_paths
from equisvm.detection.drawing.overlay import Overlay
from equisvm.detection.model_file import load_model
from equisvm.detection.search import outputs
from equisvm.detection.search.job import Job, Searched
from equisvm.detection.search.journal import Journal
from equisvm.detection.search.plan import Request
from equisvm.detection.search.workers import Threads, Workers
from equisvm.detection.sizes import ObjectSize
from equisvm.errors import EquisvmError
from equisvm.io.atomic import check_writable
from equisvm.io.dataset import Dataset, some_of
from equisvm.io.folders import IMAGE_KINDS, find_images, images_of_other_kinds
from equisvm.io.writing import check_output, write_dataset


@dataclass(frozen=True)
class DetectRun:
    model: Path
    images: tuple[Path, ...]
    output: Path
    to: str | None = None
    threshold: float = 0.5
    draw: Path | None = None
    counts: Path | None = None
    object_size: str | None = None
    region: Path | None = None
    scheduler: str | None = None
    resume: bool = False
    jobs: int | None = None

    def run(self) -> None:
        model = load_model(self.model)
        request = Request(self.threshold, ObjectSize.parse(self.object_size), read_regions(self.region))
        images = self._find_images()
        self._check_outputs(images)
        pictures = dict(zip(images, picture_paths(self.draw, images), strict=True)) if self.draw else {}
        journal = self._open_journal(request)
        try:
            with self._workers() as workers, showing_progress() as progress:
                job = Job(model, request, workers, journal, progress)
                searched = job.run(images)
                found = self._write(job, searched, pictures, progress) if searched else None
        except BaseException:
            if journal and journal.holds_work:
                say_aside("The finished work is kept. Run the same command with --resume to go on.")
            raise
        if journal and searched:
            journal.discard()
        say_warnings(job.notes)
        if found is not None:
            self._say_found(found)
        exit_if_any(job.faults)

    def _find_images(self) -> list[Path]:
        """An earlier run may have drawn into one of the folders."""
        named = set(self.images)
        images = [path for path in find_images(self.images) if path in named or not is_our_picture(path)]
        if not images:
            raise EquisvmError(f"{self.images[0]} holds only pictures that equisvm drew, and no images.")
        if others := [str(path) for path in images_of_other_kinds(self.images)]:
            say_warnings([f"passed over ({len(others)}): {some_of(others)}. {IMAGE_KINDS} files are read."])
        return images

    def _check_outputs(self, images: list[Path]) -> None:
        # Pictures may share a folder with the files of a format that has one for each image.
        pictures = self.draw if self.draw and self.draw.suffix else None
        written = {"-o": self.output, "--counts": self.counts, "--draw": pictures}
        check_apart(written, {"MODEL": self.model, "--region": self.region}, images)
        check_output(self.output, self.to, images=images)
        if self.counts:
            check_writable(self.counts)
            if self.counts.suffix.lower() not in ("", ".csv", ".txt"):
                raise EquisvmError(f"{self.counts}: counts are written as CSV. End the name with .csv.")

    def _open_journal(self, request: Request) -> Journal | None:
        if self.output.is_char_device() or self.output.is_fifo():
            return None
        terms = {
            "the version of equisvm": version("equisvm"),
            "the model": _digest(self.model),
            "--threshold": str(request.threshold),
            "--object-size": str(request.object_size),
            "--region": _digest(self.region) if self.region else "",
        }
        journal = Journal(self.output, terms, self.resume)
        if self.resume:
            kept = journal.taken_over
            say_aside(
                f"Resuming after {plural(kept, 'tile')}." if kept else "Nothing to resume: starting anew."
            )
        return journal

    def _workers(self) -> AbstractContextManager[Workers]:
        if self.scheduler is None:
            return nullcontext(Threads(self.jobs))
        from equisvm.detection.search.cluster import connect

        return connect(self.scheduler)

    def _write(
        self,
        job: Job,
        searched: list[Searched],
        pictures: dict[Path, Path],
        progress: Callable[[str, float], None],
    ) -> Dataset:
        model = job.model
        found = outputs.as_dataset(model, searched)
        job.notes += write_dataset(found, self.output, self.to, scored=True, oriented=model.options.oriented)
        if self.counts:
            outputs.write_counts(self.counts, model, searched)
        if missed := outputs.regions_off_the_images(searched):
            job.notes.append(
                f"polygons of {self.region} that lie on no image ({len(missed)}): {some_of(missed)}"
            )
        if pictures:
            paths = [pictures[image.path] for image in found.images]
            Overlay(found, model.values.bands, job.request.regions).save(paths, self.jobs, progress)
        return found

    def _say_found(self, found: Dataset) -> None:
        counts = found.counts()
        objects = plural(sum(counts.values()), "object")
        if len(counts) > 1:
            objects += f" ({', '.join(f'{name} {count:,}' for name, count in counts.items())})"
        line = f"Found {objects} in {plural(len(found), 'image')}: {self.output}"
        # Standard output may be the file that was just written.
        click.echo(line, err=not (self.output.is_file() or self.output.is_dir()))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
