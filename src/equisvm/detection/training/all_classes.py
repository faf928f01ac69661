"""Training every class of a model, from labelled images of any size and kind."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from equisvm._threads import libraries_on_one_thread, thread_count
from equisvm.detection.config import Objective
from equisvm.detection.data.annotated import AnnotatedSet, Sighting
from equisvm.detection.data.crops import CropPlan, plan_crops, read_crops
from equisvm.detection.data.examples import Examples, choose_classes, examples_of, open_images
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.geometry.matching import best_overlaps
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model
from equisvm.detection.options import Options
from equisvm.detection.stages.cascade import Progress
from equisvm.detection.training.one_class import TrainedClass, train_class
from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME, load_backbone
from equisvm.features.resnet import ResNet
from equisvm.io.images.raster import Raster, open_raster
from equisvm.io.images.values import ValueMapping
from equisvm.io.regions import Regions


@dataclass
class Training:
    """One run of training. It gathers what the user should be told."""

    options: Options
    n_jobs: int | None = None
    progress: Progress = lambda step, share: None
    notes: list[str] = field(default_factory=list)
    forgotten: list[Sighting] = field(default_factory=list)
    """Places that were left as background and look like objects, the likeliest first."""

    def run(self, data: AnnotatedSet, regions: Regions | None = None) -> Model:
        if all(image.done == () for image in data.images) and data.images:
            self.notes.append("no area is marked as done, so training takes the images for partly labelled.")
            self.options = replace(self.options, partly_labelled=True, fully_labelled=False)
            data = replace(data, images=tuple(replace(image, done=None) for image in data.images))
        names = choose_classes(data, self.options, self.notes)
        if self.options.backbone:
            self.progress("Loading the backbone", 0.0)
            load_backbone(self.options.backbone)  # It is cached, and a missing one is refused at once.
        self.progress("Reading the images", 0.0)
        images, resolution = open_images(data, self.options, regions, self.notes)
        examples = {name: examples_of(name, images, self.options, self.notes) for name in names}
        with libraries_on_one_thread():
            labelled = [
                np.vstack([each.xyxy for each in own]) for own in zip(*examples.values(), strict=True)
            ]
            values = ValueMapping.fit(self._rasters(data), self.options.bands, labelled)
            trained = self._train_all(examples, values)
        self.notes = list(dict.fromkeys(self.notes))
        self.forgotten.sort(key=lambda place: -place.score)
        models = {name: each.model for name, each in trained.items()}
        summaries = {name: each.summary for name, each in trained.items()}
        return Model(models, summaries, values, self.options, len(images), resolution, data.classes)

    @cached_property
    def _network(self) -> ResNet | None:
        """Asked for once, however many classes need it."""
        try:
            return load_backbone(self.options.backbone or NAME).compact
        except EquisvmError as error:
            self.notes.append(
                "the heatmap is trained without its pretrained network, and so finds fewer plants and other "
                f"objects that are told by their texture. {error}"
            )
            return None

    def _rasters(self, data: AnnotatedSet) -> Iterator[Raster]:
        """What is wrong with one shows once it has been read."""
        for image in data.images:
            yield (raster := open_raster(image.source, self.options.bands))
            self.notes += [f"{raster.name}: {remark}." for remark in sorted(raster.remarks)]

    def _train_all(
        self, examples: dict[str, list[Examples]], values: ValueMapping
    ) -> dict[str, TrainedClass]:
        """A class that cannot be learned ends the run only if it was asked for by name, or is the last."""
        trained, faults = {}, []
        for name, images in examples.items():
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

    def _train(self, name: str, images: list[Examples], values: ValueMapping) -> TrainedClass:
        def progress(step: str, share: float) -> None:
            self.progress(f"{name}: {step}", share)

        labelled = sum(len(examples.labels) for examples in images)
        if not labelled:
            raise _Unlearnable(f"'{name}': none of its objects lies inside the region.")
        plans = plan_crops(images, values.channels, self.options.seed)
        read = read_crops(plans, values, thread_count(self.n_jobs))
        crops = [crop for _, crop in read]
        if (held := sum(len(crop.labels) for crop in crops)) < labelled:
            self.notes.append(
                f"'{name}': training holds {held:,} of its {labelled:,} objects. The others do not fit "
                "in its share of memory, are many times the usual size, or lie where there is no data."
            )
        try:
            progress("aligning the objects", 0.0)
            trained = train_class(
                TrainingSet.of(crops, self.options, self.n_jobs),
                self.options,
                progress,
                lambda: self._network,
            )
        except EquisvmError as error:
            raise _Unlearnable(f"'{name}': {error}") from error
        self.notes += [f"'{name}': {note}" for note in trained.notes]
        self.forgotten += _forgotten(name, trained, [plan for plan, _ in read])
        return trained


class _Unlearnable(EquisvmError):
    """A fault of one class's labels, which need not stop the others."""


def _forgotten(name: str, trained: TrainedClass, plans: list[CropPlan]) -> list[Sighting]:
    """The suspects, each from one crop alone, but for those that are labelled as something else."""
    places, suspects = [], trained.suspects
    scores = trained.model.calibration.scores(suspects.margins)
    for crop, box, score in zip(suspects.crop, suspects.xyxy, scores.tolist(), strict=True):
        image, xyxy = plans[crop].examples.image.annotated, plans[crop].frame.boxes_out(box)[None]
        labelled = np.reshape([annotation.xyxy for annotation in image.annotations], (-1, 4))
        if (
            plans[crop].tile.depth(centres(xyxy))[0] >= 0
            and best_overlaps(xyxy, labelled)[0] < Objective.WRONG
        ):
            places.append(Sighting(image, name, xyxy[0], score))
    return places
