"""What comes of the labels: the model, its detections in the whole folder, and their corrected export."""

import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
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
from equisvm.files.folders import RESULTS
from equisvm.images.image import PLACE_COLUMNS
from equisvm.images.photographs import describe_overlap, overlapping_photographs
from equisvm.images.series import Plane
from equisvm.io.atomic import whole_file
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point
from equisvm.io.documents import read_json
from equisvm.io.formats import FORMATS
from equisvm.io.reading import read_without
from equisvm.io.replacing import Writer, provenance_of
from equisvm.io.spreadsheet import write_rows
from equisvm.io.writing import DETECTIONS, LABELS, write_dataset
from equisvm.labelling.choices import Choices
from equisvm.labelling.entries import shapes_of
from equisvm.labelling.folder import Picture, by_file
from equisvm.labelling.labels import Labels
from equisvm.labelling.live.training import LiveTraining
from equisvm.labelling.proposals import as_labelled, shaped_classes, unanswered
from equisvm.labelling.stacks import once_each

_SEARCHED = "searched.json"
"""The images of the last run. Its detections do not name those that had none."""


def unused(path: Path) -> Path:
    """The user may have worked on an earlier one."""
    numbered = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(each for each in numbered if not each.exists())


class Results:
    def __init__(
        self, folder: Path, images: list[Picture], labels: Labels, training: LiveTraining, choices: Choices
    ) -> None:
        self._training = training
        self.folder, self._labels, self.choices = folder / RESULTS, labels, choices
        self.images = [image for image in images if not image.fault]
        self._files = by_file(self.images)
        self.model_path, self._found_path = self.folder / "model.safetensors", self.folder / "found.csv"
        self.found: dict[str, list[Annotation]] = {}
        """By name, for each image that the last run searched."""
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
            earlier = read_without(
                self._found_path, (), among=[Path(own[0].file.name) for own in self._files]
            )
            searched = set(read_json(self.folder / _SEARCHED))
        except (EquisvmError, OSError, ValueError, TypeError) as error:
            self._labels.notes.append(f"The results of the last run are left out. {error}")
            return
        by_path = {image.path: image.annotations for image in earlier.images}
        self._keep_found(
            {
                path: by_path.get(path, ())
                for own in self._files
                if (path := Path(own[0].file.name)) in by_path or own[0].name in searched
            }
        )

    def _keep_found(self, by_path: Mapping[Path, Sequence[Annotation]]) -> None:
        """From the detections of each file that was searched."""
        found: dict[str, list[Annotation]] = {}
        for pictures in (own for own in self._files if Path(own[0].file.name) in by_path):
            by_plane: dict[Plane | None, list[Annotation]] = defaultdict(list)
            for each in by_path[Path(pictures[0].file.name)]:
                by_plane[each.plane].append(each)
            found |= {picture.name: by_plane[picture.plane] for picture in pictures}
        self.found = found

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
            [own[0].file for own in self._files],
            threshold=LEAST_CANDIDATE,
            each_depth=True,
            distinct_photos=self.choices.distinct_photos,
            progress=progress,
        )
        for error in searched.errors:
            warnings.warn(f"left out of every count: {error}", EquisvmWarning, stacklevel=1)
        self._keep_found({path: as_annotations(own) for path, own in searched.images.items()})
        self._save_found(detector.describe())
        with whole_file(self.folder / _SEARCHED) as draft:
            draft.write_text(json.dumps([image.name for image in self.images if image.name in self.found]))
        self.runs += 1
        return f"Searched {len(self.found):,} of {len(self.images):,} images. {saved}"

    def _save_found(self, model: dict[str, Any]) -> None:
        """Images are named from the file's own folder, so that the two can be shared and moved together."""
        images = tuple(
            LabelledImage.of(own[0].file, f"../{own[0].file_name}").with_marks(
                each for picture in own for each in self.found[picture.name]
            )
            for own in self._files
            if own[0].name in self.found
        )
        writer = replace(
            self._make_room(self._found_path, DETECTIONS), provenance={"warnings": model["warnings"]}
        )
        write_dataset(Dataset(images, (), columns=_columns_of(images)), self._found_path, writer=writer)

    def corrected(self, threshold: float, as_points: bool = True) -> Dataset:
        """The user's marks, and the detections that those leave unanswered."""
        document = self._labels.document
        if self.found:
            shaped = shaped_classes(document) if as_points else None
            images = [
                self._counted(own, threshold, shaped) for own in self._files if own[0].name in self.found
            ]
        else:
            images = [image for image in map(self._labelled, self._files) if image.done_by_plane]
        return Dataset(tuple(images), tuple(document.classes), columns=_columns_of(images))

    def _marks_on(self, picture: Picture) -> list[Annotation | Point]:
        return [
            replace(shapes_of(mark)[0], plane=picture.plane) for mark in self._labels.of(picture.name).marks
        ]

    def _labelled(self, pictures: list[Picture]) -> LabelledImage:
        done = {
            picture.plane or Plane(): None if picture.is_done(entries.done) else tuple(entries.done)
            for picture in pictures
            if (entries := self._labels.of(picture.name)).marks or entries.done
        }
        image = LabelledImage.of(pictures[0].file, pictures[0].file_name)
        return replace(image, done_by_plane=done).with_marks(
            mark for each in pictures for mark in self._marks_on(each)
        )

    def _counted(self, pictures: list[Picture], threshold: float, shaped: set[str] | None) -> LabelledImage:
        """With `shaped`, the detections of all other classes become points."""
        by_hand = [
            [replace(mark, score=1.0) for mark in self._marks_on(each) if not mark.ignore]
            for each in pictures
        ]
        open_ones = [unanswered(self.found[each.name], self._labels.of(each.name)) for each in pictures]
        marks, found = once_each(pictures, by_hand, open_ones, self.choices.bands)
        sure = [each for each in found if (each.score or 0) >= threshold]
        image = LabelledImage.of(pictures[0].file, pictures[0].file_name)
        return image.with_marks([*marks, *(sure if shaped is None else as_labelled(sure, shaped))])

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
        tallies = [row for image in data.images for row in _tallies(image)]
        places = [name for name in PLACE_COLUMNS if any(name in place for _, place, _ in tallies)]
        rows = [
            [image, name, own[name], *map(place.get, places)]
            for image, place, own in tallies
            for name in data.classes
        ]
        with COUNTS.file(folder / "counts.csv") as draft:
            write_rows(draft, ["image", "label", "count", *places], rows)
        opened = [image.opened for image in data.images if image.opened]
        if not self.choices.distinct_photos and (overlapping := overlapping_photographs(opened)):
            return f"Wrote {path}, and the count of each image beside it. {describe_overlap(overlapping)}"
        totals = ", ".join(f"{name} {sum(own[name] for _, _, own in tallies):,}" for name in data.classes)
        return f"Wrote {path}, and counts.csv beside it: {totals}. An audit gives these an interval."


def _tallies(image: LabelledImage) -> list[tuple[str, dict[str, int | str], Counter[str]]]:
    """For each series and time: the image's name, the columns of that place, and the count of each class."""
    assert image.opened is not None
    counts: dict[Plane, Counter[str]] = {plane: Counter() for plane in image.opened.projections}
    for mark in image.marks:
        counts[(mark.plane or Plane()).all_depths][mark.label] += 1
    return [(image.name, image.opened.columns_of(plane), own) for plane, own in counts.items()]


def _columns_of(images: Sequence[LabelledImage]) -> tuple[str, ...]:
    shapes = [shape for image in images for shape in image.annotations]
    columns = ["oriented"] * any(shape.oriented is not None for shape in shapes)
    columns += ["outline"] * any(shape.polygon is not None for shape in shapes)
    return tuple(columns)
