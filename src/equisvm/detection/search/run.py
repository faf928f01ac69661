"""A search from files to files: check every output, search, and write."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from equisvm.detection import model_file
from equisvm.detection.detections import Detections
from equisvm.detection.drawing.files import is_our_picture, picture_paths
from equisvm.detection.drawing.overlay import Overlay
from equisvm.detection.model import Model
from equisvm.detection.search import outputs
from equisvm.detection.search.job import Job, Searched
from equisvm.detection.search.journal import Journal
from equisvm.detection.search.overlap import counted_once
from equisvm.detection.search.plan import Request
from equisvm.detection.search.workers import Threads, Workers
from equisvm.detection.stages.cascade import Progress
from equisvm.errors import EquisvmError
from equisvm.io import earlier
from equisvm.io.atomic import check_apart, check_writable
from equisvm.io.dataset import Dataset, LabelledImage, some_of
from equisvm.io.folders import IMAGE_KINDS, find_images, images_of_other_kinds
from equisvm.io.footprints import Footprints
from equisvm.io.photographs import overlap_warnings
from equisvm.io.writing import check_holds_points, check_output, files_written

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
    overwrite: bool
    n_jobs: int | None
    progress: Progress

    def run(self, notes: list[str]) -> Results:
        images = self._find_images(notes)
        format = self._check_outputs(images)
        doubtful = self._check_replaceable(images, format) if format and not self.overwrite else []
        pictures = dict(zip(images, picture_paths(self.draw, images), strict=True)) if self.draw else {}
        with self._journal() as journal, self._workers() as workers:
            job = Job(self.model, self.request, workers, journal, self.progress, notes=notes)
            if searched := job.run(images):
                paths = list(map(outputs.path_of, searched))
                footprints = self._footprints(searched)
                searched = counted_once(searched, footprints)
                if footprints.overlaps:
                    notes.append(
                        "some rasters overlap on the ground. An object that several show is counted on one."
                    )
                notes += overlap_warnings(paths)
                found, failed = (
                    outputs.as_dataset(self.model, searched, self.points),
                    set(images) - set(paths),
                )
                if self.output and format:
                    notes += self._write_detections(found, self.output, format, doubtful, failed)
                if self.counts:
                    outputs.write_counts(
                        self._whole(self.counts, failed, notes), self.model, searched, footprints
                    )
                self._draw(found, searched, pictures, notes)
                if journal and not failed:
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

    def _check_outputs(self, images: list[Path]) -> str | None:
        """Gives the format of the output."""
        # Pictures may share a folder with the files of a format that has one for each image.
        pictures = self.draw if self.draw and self.draw.suffix else None
        written = {"-o": self.output, "--counts": self.counts, "--draw": pictures}
        check_apart(written, {"--region": self.region}, images)
        format = (
            check_output(self.output, self.to, images=images, classes=self.model.classes)
            if self.output
            else None
        )
        if format and self.points:
            check_holds_points(format)
        if not self.output and (self.resume or self.to):
            raise EquisvmError(f"{'resume' if self.resume else 'to'} needs an output.")
        if self.counts:
            check_writable(self.counts)
            if self.counts.suffix.lower() not in ("", ".csv", ".txt"):
                raise EquisvmError(f"{self.counts}: counts are written as CSV. End the name with .csv.")
        return format

    def _check_replaceable(self, images: list[Path], format: str) -> list[Path]:
        assert self.output is not None
        unsearched = Dataset(tuple(LabelledImage(path.as_posix(), path, 1, 1) for path in images), ())
        earlier.check_replaceable([self.counts] if self.counts else [], "csv")
        return earlier.check_replaceable(files_written(unsearched, self.output, format), format)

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
            "--pixel-size": str(self.request.metres_per_pixel),
            "--project": str(self.request.planes),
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

    def _footprints(self, searched: list[Searched]) -> Footprints:
        """Without the geo extra, nobody can tell where rasters lie."""
        paths = list(map(outputs.path_of, searched))
        return Footprints(paths, self.request.regions, placed=find_spec("rasterio") is not None)

    def _write_detections(
        self, found: Dataset, output: Path, format: str, doubtful: list[Path], failed: set[Path]
    ) -> list[str]:
        notes: list[str] = []
        if doubtful:
            earlier.check_same(doubtful, found, output, format)
        if format == "cvat":
            found = outputs.named_from(found, self.images)
        if format == "coco-results":
            found = outputs.numbered_as_truth(found, self.model, self.images, output)
        return earlier.write_detections(found, self._whole(output, failed, notes), format) + notes

    def _whole(self, output: Path, failed: set[Path], notes: list[str]) -> Path:
        """Another name, if the file has results of images that could not be searched this time."""
        if (
            self.overwrite
            or not failed
            or not earlier.mentions_any([output, output.with_suffix(".dbf")], failed)
        ):
            return output
        partial = output.with_name(f"{output.stem}-partial{output.suffix}")
        notes.append(
            f"{output} is left as it was, since it has images that could not be searched now. The others' "
            f"results are in {partial}. Give --resume to try the rest again, or --overwrite to replace it "
            "all the same."
        )
        return partial

    def _draw(
        self, found: Dataset, searched: list[Searched], pictures: dict[Path, Path], notes: list[str]
    ) -> None:
        if missed := outputs.regions_off_the_images(searched):
            notes.append(f"polygons of {self.region} that lie on no image ({len(missed)}): {some_of(missed)}")
        if pictures:
            overlay = Overlay(
                found, self.model.values.bands, self.request.regions, self.request.planes == "max"
            )
            overlay.save([pictures[image.path] for image in found.images], self.n_jobs, self.progress)
