"""Training every class of a model."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields

import numpy as np

from equisvm import boxes
from equisvm._threads import libraries_on_one_thread, thread_count
from equisvm.detection.labelled import LabelledSet, Place
from equisvm.detection.model import Model
from equisvm.detection.options import Options
from equisvm.detection.stages.model import ClassModel
from equisvm.detection.stages.report import Report, Summary
from equisvm.detection.stages.training import train_class
from equisvm.detection.tiles import Frame, centres
from equisvm.detection.training.classes import choose_classes
from equisvm.detection.training.images import Objects, objects_of, survey
from equisvm.detection.training.pieces import Piece, choose_pieces
from equisvm.detection.training.scenes import read_scenes
from equisvm.errors import EquisvmError
from equisvm.features.backbone import load_backbone
from equisvm.io.dataset import some_of
from equisvm.io.images.raster import open_raster
from equisvm.io.images.values import ValueMapping
from equisvm.io.regions import Regions

_SAME_OBJECT = 0.3
"""The overlap at which a suspected place is an object that was labelled as something else."""


@dataclass
class Training:
    """One run of training. It gathers what the user should be told."""

    options: Options
    n_jobs: int | None = None
    progress: Callable[[str, float], None] = lambda step, share: None
    notes: list[str] = field(default_factory=list)
    forgotten: list[Place] = field(default_factory=list)
    """Places that were left as background and look like objects, the likeliest first."""

    def run(self, data: LabelledSet, regions: Regions | None = None) -> Model:
        names = choose_classes(data, self.options, self.notes)
        if self.options.backbone:
            self.progress("Loading the backbone", 0.0)
            load_backbone(self.options.backbone)  # It is cached, and a missing one is refused at once.
        self.progress("Reading the images", 0.0)
        images, resolution = survey(data, self.options, regions, self.notes)
        objects = {name: objects_of(name, images, self.options.ignore) for name in names}
        with libraries_on_one_thread():
            values = self._value_mapping(data, list(objects.values()))
            trained = self._train_all(objects, values)
        self.notes = list(dict.fromkeys(self.notes))
        self.forgotten.sort(key=lambda place: -place.score)
        class_models = {name: class_model for name, (class_model, _) in trained.items()}
        summaries = {name: _summary(report) for name, (_, report) in trained.items()}
        return Model(class_models, summaries, values, self.options, len(images), resolution)

    def forgotten_note(self) -> str:
        places = [f"{place.image.name} at {place.position}" for place in self.forgotten]
        return (
            f"places that look like forgotten labels ({len(places)}): {some_of(places)}. "
            "If they are objects, label them or train with --partly-labelled."
        )

    def _value_mapping(self, data: LabelledSet, classes: list[list[Objects]]) -> ValueMapping:
        rasters = (open_raster(image.source, self.options.bands) for image in data.images)
        examples = [np.vstack([each.xyxy for each in image]) for image in zip(*classes, strict=True)]
        return ValueMapping.fit(rasters, self.options.bands, examples)

    def _train_all(
        self, objects: dict[str, list[Objects]], values: ValueMapping
    ) -> dict[str, tuple[ClassModel, Report]]:
        """A class that cannot be learned ends the run only if it was asked for by name, or is the last."""
        trained, faults = {}, []
        for name, images in objects.items():
            try:
                trained[name] = self._train(name, images, values)
            except _Unlearnable as fault:
                if self.options.classes:
                    raise
                faults.append(fault)
        if not trained:
            raise faults[0]
        self.notes += [f"left out {fault}" for fault in faults]
        return trained

    def _train(self, name: str, images: list[Objects], values: ValueMapping) -> tuple[ClassModel, Report]:
        labelled = sum(len(objects.labels) for objects in images)
        if not labelled:
            raise _Unlearnable(f"'{name}': none of its objects lies inside the region.")
        chosen = choose_pieces(images, values.channels, self.options.seed)
        read = read_scenes(chosen, values, thread_count(self.n_jobs))
        scenes = [scene for _, scene in read]
        held = sum(len(scene.labels) for scene in scenes)
        if held < labelled:
            self.notes.append(
                f"'{name}': training holds {held:,} of its {labelled:,} objects. The others do not fit "
                "in its share of memory, are many times the usual size, or lie where there is no data."
            )
        try:
            class_model, report = train_class(
                scenes,
                self.options.settings,
                self.n_jobs,
                lambda step, share: self.progress(f"{name}: {step}", share),
            )
        except EquisvmError as error:
            raise _Unlearnable(f"'{name}': {error}") from error
        self.notes += [f"'{name}': {note}" for note in report.notes]
        self.forgotten += _forgotten(name, report, [piece for piece, _ in read])
        return class_model, report


class _Unlearnable(EquisvmError):
    """A fault of one class's labels, which need not stop the others."""


def _summary(report: Report) -> Summary:
    return Summary(**{figure.name: getattr(report, figure.name) for figure in fields(Summary)})


def _forgotten(name: str, report: Report, pieces: list[Piece]) -> list[Place]:
    places = []
    for suspect in report.suspects:
        piece = pieces[suspect.scene]
        image = piece.objects.image
        xyxy = Frame(piece.tile.window, image.zoom).boxes_out(np.array(suspect.xyxy))
        labelled = np.reshape([annotation.xyxy for annotation in image.labelled.annotations], (-1, 4))
        is_labelled = (boxes.overlap(labelled, xyxy) > _SAME_OBJECT).any()
        if piece.tile.depth(centres(xyxy[None]))[0] >= 0 and not is_labelled:
            places.append(Place(image.labelled, name, xyxy, suspect.score))
    return places
