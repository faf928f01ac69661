"""What comes of the labels: the model, its detections in the whole folder, and their corrected export."""

import json
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from equisvm.detection.detections import as_annotations
from equisvm.detection.detector import Detector
from equisvm.detection.model_file import MODEL
from equisvm.detection.progress import Progress
from equisvm.detection.search.outputs import COUNTS
from equisvm.detection.search.plan import LEAST_CANDIDATE
from equisvm.detection.training.trainer import Trained
from equisvm.errors import EquisvmError, EquisvmWarning
from equisvm.io.atomic import whole_file
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point
from equisvm.io.documents import read_json
from equisvm.io.folders import RESULTS
from equisvm.io.formats import FORMATS
from equisvm.io.photographs import describe_overlap, overlapping_photographs
from equisvm.io.reading import read_without
from equisvm.io.replacing import Writer, provenance_of
from equisvm.io.spreadsheet import write_rows
from equisvm.io.writing import DETECTIONS, LABELS, write_dataset
from equisvm.labelling.choices import Choices
from equisvm.labelling.entries import shapes_of
from equisvm.labelling.folder import Image
from equisvm.labelling.labels import Labels
from equisvm.labelling.live.training import LiveTraining
from equisvm.labelling.proposals import as_labelled, shaped_classes, unanswered

_SEARCHED = "searched.json"
"""The images of the last run. Its detections do not name those that had none."""


def unused(path: Path) -> Path:
    """The user may have worked on an earlier one."""
    numbered = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(each for each in numbered if not each.exists())


class Results:
    def __init__(
        self, folder: Path, images: list[Image], labels: Labels, training: LiveTraining, choices: Choices
    ) -> None:
        self._training = training
        self.folder, self._labels, self.choices = folder / RESULTS, labels, choices
        self.images = [image for image in images if not image.fault]
        self.model_path, self._found_path = self.folder / "model.safetensors", self.folder / "found.csv"
        self.found: dict[Path, list[Annotation]] = {}
        """For each image that the last run searched."""
        self._saved: Trained | None = None
        self.runs = 0
        if self._found_path.exists():
            self._take_up_run()

    def writer_of_detections(self) -> Writer:
        """For those that come of the last run."""
        return replace(DETECTIONS, provenance=provenance_of(self._found_path))

    def _make_room(self, path: Path, kind: Writer) -> Writer:
        """The page has no way to ask again, so what may not be replaced is kept under another name."""
        writer = replace(kind, overwrite=self.choices.overwrite)
        if reason := writer.refused([path]).get(path):
            kept = path.rename(unused(path.with_stem(f"{path.stem}-kept")))
            warnings.warn(
                f"{path.name} {reason}, so it is kept as {kept.name}.", EquisvmWarning, stacklevel=1
            )
        return writer

    def _take_up_run(self) -> None:
        try:
            earlier = read_without(self._found_path, (), among=[image.path for image in self.images])
            searched = set(read_json(self.folder / _SEARCHED))
        except (EquisvmError, OSError, ValueError, TypeError) as error:
            self._labels.notes.append(f"The results of the last run are left out. {error}")
            return
        self.found = {image.path: [] for image in self.images if image.name in searched}
        self.found |= {image.path: list(image.annotations) for image in earlier.images}

    def save_model(self, progress: Progress) -> str:
        return self._save(self._training.finished(progress))

    def _save(self, trained: Trained) -> str:
        self._labels.saved()
        for note in trained.notes:
            warnings.warn(note, EquisvmWarning, stacklevel=1)
        detector = Detector._of(trained.model)
        detector.save(self.model_path, overwrite=self._make_room(self.model_path, MODEL).overwrite)
        self._saved = trained
        estimates = [
            f" Held-out F1 of '{name}': "
            + ("too few labels to say." if own["f1"] is None else f"{own['f1']:.2f}.")
            for name, own in detector.describe()["estimates"].items()
        ]
        return f"Saved {self.model_path}." + "".join(estimates)

    def run(self, progress: Progress) -> str:
        """With a model that knows every label."""
        trained = self._training.finished(progress)
        saved = "" if trained is self._saved and self.model_path.exists() else self._save(trained)
        detector = Detector._of(trained.model)
        searched = detector.detect_all(
            [image.path for image in self.images],
            threshold=LEAST_CANDIDATE,
            distinct_photos=self.choices.distinct_photos,
            progress=progress,
        )
        for error in searched.errors:
            warnings.warn(f"left out of every count: {error}", EquisvmWarning, stacklevel=1)
        self.found = {path: list(as_annotations(own)) for path, own in searched.images.items()}
        self._save_found(detector.describe())
        with whole_file(self.folder / _SEARCHED) as draft:
            draft.write_text(json.dumps([image.name for image in self.images if image.path in self.found]))
        self.runs += 1
        return f"Searched {len(self.found):,} of {len(self.images):,} images. {saved}"

    def _save_found(self, model: dict[str, Any]) -> None:
        """Images are named from the file's own folder, so that the two can be shared and moved together."""
        images = tuple(
            LabelledImage(
                f"../{image.name}", image.path, image.width, image.height, tuple(self.found[image.path])
            )
            for image in self.images
            if image.path in self.found
        )
        writer = replace(
            self._make_room(self._found_path, DETECTIONS), provenance={"warnings": model["warnings"]}
        )
        write_dataset(Dataset(images, (), columns=_columns_of(images)), self._found_path, writer=writer)

    def corrected(self, threshold: float, as_points: bool = True) -> Dataset:
        """The user's marks, and the detections that those leave unanswered."""
        document, images = self._labels.document, []
        shaped = shaped_classes(document)
        for image in self.images:
            entries = self._labels.of(image.name)
            if image.path not in self.found and (self.found or not (entries.marks or entries.done)):
                continue
            found = [each for each in self.found.get(image.path, []) if (each.score or 0) >= threshold]
            marks = [shapes_of(mark)[0] for mark in entries.marks if not (self.found and mark.ignore)]
            marks = [replace(mark, score=1.0) for mark in marks] if self.found else marks
            found = unanswered(found, entries)
            marks += as_labelled(found, shaped) if as_points else found
            shapes = tuple(mark for mark in marks if isinstance(mark, Annotation))
            points = tuple(mark for mark in marks if isinstance(mark, Point))
            done = None if self.found or image.is_done(entries.done) else tuple(entries.done)
            images.append(
                LabelledImage(image.name, image.path, image.width, image.height, shapes, points, done)
            )
        return Dataset(tuple(images), tuple(document.classes), columns=_columns_of(images))

    def export(self, format: str, threshold: float) -> str:
        data, chosen = self.corrected(threshold), FORMATS[format]
        if not data.images:
            raise EquisvmError("There is nothing to export yet. Mark some objects first.")
        folder = unused(self.folder / "export")
        path = folder / ("objects" + ("" if chosen.writes_folder else str(chosen.writes)))
        for loss in write_dataset(data, path, format, self.writer_of_detections() if self.found else LABELS):
            warnings.warn(loss, EquisvmWarning, stacklevel=1)
        if not self.found:
            return f"Wrote your marks to {path}. For a count, run on the whole folder first."
        tallies = [Counter(mark.label for mark in image.marks) for image in data.images]
        rows = [
            [image.name, name, own[name]]
            for image, own in zip(data.images, tallies, strict=True)
            for name in data.classes
        ]
        with COUNTS.file(folder / "counts.csv") as draft:
            write_rows(draft, ["image", "label", "count"], rows)
        paths = [image.path for image in data.images]
        if not self.choices.distinct_photos and (overlapping := overlapping_photographs(paths)):
            return f"Wrote {path}, and the count of each image beside it. {describe_overlap(overlapping)}"
        totals = ", ".join(f"{name} {sum(own[name] for own in tallies):,}" for name in data.classes)
        return f"Wrote {path}, and counts.csv beside it: {totals}. An audit gives these an interval."


def _columns_of(images: Sequence[LabelledImage]) -> tuple[str, ...]:
    shapes = [shape for image in images for shape in image.annotations]
    columns = ["oriented"] * any(shape.oriented is not None for shape in shapes)
    columns += ["plane"] * any(shape.plane for shape in shapes)
    columns += ["outline"] * any(shape.polygon is not None for shape in shapes)
    return tuple(columns)
