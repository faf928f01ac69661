"""The one trainer, of `equisvm train` and of the labelling page.

It is given the labels, and again whenever they change. It can then learn for a fraction of a second, or
finish.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np

from equisvm._threads import thread_count
from equisvm.detection.config import QuickLearning
from equisvm.detection.data import examples
from equisvm.detection.data.annotated import AnnotatedImage, AnnotatedSet, Sighting
from equisvm.detection.data.crops import CropPlan, CropReader
from equisvm.detection.data.examples import Examples, TrainingImage
from equisvm.detection.data.planes import by_plane
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.finder import Finder
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model, Summary
from equisvm.detection.options import Options
from equisvm.detection.progress import Progress, between, silent
from equisvm.detection.training.finder import FinderTrainer, TrainedFinder
from equisvm.errors import EquisvmError, some_of
from equisvm.features.backbone import NAME, load_backbone
from equisvm.features.resnet import ResNet
from equisvm.images.raster import Raster, open_raster
from equisvm.images.values import ValueMapping
from equisvm.io.regions import Regions


@dataclass(frozen=True)
class Trained:
    model: Model
    notes: list[str]
    """What the user should be told."""
    forgotten: list[Sighting]
    """Places that were left as background and look like objects, the likeliest first."""


@dataclass(eq=False)
class _Group:
    """Classes of like size, and their finder's trainer."""

    size: float
    has_points_only: bool
    reader: CropReader
    trainer: FinderTrainer
    classes: tuple[str, ...] = ()
    plans: list[CropPlan] = field(default_factory=list)

    @property
    def title(self) -> str:
        return ", ".join(f"'{name}'" for name in self.classes)


class Trainer:
    def __init__(
        self,
        n_jobs: int | None = None,
        regions: Regions | None = None,
        network: Callable[[], ResNet | None] | None = None,
    ) -> None:
        """`network` gives the pretrained weights. By default they are loaded when they are first needed."""
        self._n_jobs, self._regions, self._network = n_jobs, regions, network or cache(self._load_network)
        self._options, self._data = Options(), AnnotatedSet((), ())
        self._planes: tuple[AnnotatedImage, ...] = ()
        self._notes: list[str] = []
        self._groups: list[_Group] = []
        self._values: ValueMapping | None = None
        self._resolution: float | None = None
        self._estimated_sizes: dict[str, float] = {}

    def update(self, data: AnnotatedSet, options: Options, progress: Progress = silent) -> None:
        """Take the labels as they are now.

        The resolution and the mapping of values stay those of the first.
        """
        self._options, self._data, self._notes = options, data, []
        names = examples.choose_classes(data, options, self._notes)
        if options.backbone:
            progress("Loading the backbone", 0.0)
            load_backbone(options.backbone)  # It is cached, and a missing one is refused at once.
        progress("Reading the images", 0.0)
        self._planes = by_plane(
            data, lambda image: image.with_pages_as_bands(options.bands), self._notes
        ).images
        images = [examples.open_image(image, options, self._regions, self._notes) for image in self._planes]
        if self._values is None:
            self._resolution = examples.common_resolution(images)
        images = [examples.at_resolution(image, self._resolution) for image in images]
        sizes = {name: self._size_of(name, images) for name in names}
        by_group = {
            classes: [examples.examples_in(image, classes, sizes, options.ignore) for image in images]
            for classes in examples.grouped_by_size(sizes)
        }
        if self._values is None:
            by_image = zip(*by_group.values(), strict=True)
            labelled = [np.vstack([each.xyxy for each in of_image]) for of_image in by_image]
            self._values = ValueMapping.fit(self._rasters(), options.bands, labelled)
        earlier, self._groups, faults = self._groups, [], []
        for classes, labels in by_group.items():
            group = self._group_for(
                classes, labels, float(np.median([sizes[name] for name in classes])), earlier
            )
            try:
                self._give_labels(group, labels)
                self._groups.append(group)
            except _Unlearnable as fault:
                faults.append(fault)
        self._leave_out(faults, any_left=bool(self._groups))

    def learn_quickly(self) -> Model | None:
        """Go on for a fraction of a second. Gives the model so far, once some class has a few objects."""
        ready = [
            each.trainer
            for each in self._groups
            if len(each.trainer.data.objects) >= QuickLearning.LEAST_OBJECTS
        ]
        for trainer in ready:
            trainer.learn_quickly()
        finders = [trainer.finder for trainer in ready if trainer.finder]
        summaries = {
            name: Summary(0, 0, 0, 0.0, None, None, length=finder.typical_length)
            for finder in finders
            for name in finder.classes
        }
        return self._model(finders, summaries) if finders else None

    def finish(self, progress: Progress = silent) -> Trained:
        trained, faults, notes, forgotten = [], [], [], []
        for index, group in enumerate(self._groups):
            part = between(progress, index / len(self._groups), (index + 1) / len(self._groups))
            try:
                trained.append(group.trainer.finish(_for_classes(part, group.classes)))
            except EquisvmError as error:
                faults.append(_Unlearnable(f"{group.title}: {error}"))
                continue
            notes += [f"{group.title}: {note}" for note in trained[-1].notes]
            forgotten += _forgotten(trained[-1], group.plans)
        self._leave_out(faults, any_left=bool(trained))
        summaries = {name: summary for each in trained for name, summary in each.summaries.items()}
        notes += [f"'{name}': {summary.warning}" for name, summary in summaries.items() if summary.warning]
        forgotten.sort(key=lambda place: -place.score)
        if places := [f"{place.image.name} at {place.position}" for place in forgotten]:
            notes.append(
                f"places that look like forgotten labels ({len(places)}): {some_of(places)}. "
                "If they are objects, label them or train with --partly-labelled."
            )
        model = self._model([each.finder for each in trained], summaries)
        return Trained(model, list(dict.fromkeys(self._notes + notes)), forgotten)

    def twin(self) -> Self:
        """One that goes on from here by itself, so that it can finish while this one answers the page."""
        twin = copy.copy(self)
        twin._notes = list(self._notes)
        twin._groups = [
            replace(each, reader=copy.copy(each.reader), trainer=each.trainer.twin()) for each in self._groups
        ]
        return twin

    def owing_classes(self) -> FinderTrainer | None:
        return next((group.trainer for group in self._groups if group.trainer.owes_classes), None)

    def most_outlined(self) -> TrainingSet | None:
        """An outliner knows no class or size, so one that learns from these can serve every finder."""
        outlined = [group.trainer.data for group in self._groups if group.trainer.data.objects.outlined.any()]
        return max(outlined, key=lambda data: data.objects.outlined.sum(), default=None)

    @property
    def has_background(self) -> bool:
        return bool(self._groups) and all(group.trainer.data.has_background for group in self._groups)

    def _model(self, finders: list[Finder], summaries: dict[str, Summary]) -> Model:
        assert self._values is not None
        order, data = self._options.classes or self._data.classes, self._data
        ordered = {name: summaries[name] for name in order if name in summaries}
        return Model(
            tuple(finders),
            ordered,
            self._values,
            self._options,
            len(data.images),
            self._resolution,
            data.classes,
        )

    def _size_of(self, name: str, images: list[TrainingImage]) -> float:
        if (stated := examples.stated_size(name, images)) is not None:
            return stated
        if name not in self._estimated_sizes:
            self._estimated_sizes[name] = examples.estimated_size(name, images, self._options)
        self._notes.append(
            f"'{name}' is labelled with points, and its objects are taken to be "
            f"{self._estimated_sizes[name]} pixels long. If they are not, say how long they are with "
            "--object-size."
        )
        return self._estimated_sizes[name]

    def _rasters(self) -> Iterator[Raster]:
        """What is wrong with one shows once it has been read."""
        for image in self._planes:
            yield (raster := open_raster(image.source, self._options.bands))
            self._notes += [f"{raster.name}: {remark}." for remark in sorted(raster.remarks)]

    def _group_for(
        self, classes: tuple[str, ...], labels: list[Examples], size: float, earlier: list[_Group]
    ) -> _Group:
        """A finder is blind to class, so one of the earlier ones goes on if its objects were of this size."""
        assert self._values is not None
        has_points_only = all(label.from_point for image in labels for label in image.labels)
        allowed = 1.01 if has_points_only else QuickLearning.RESIZED
        for group in earlier:
            if group.has_points_only == has_points_only and 1 / allowed < size / group.size < allowed:
                earlier.remove(group)
                return replace(group, classes=classes)
        reader, trainer = (
            CropReader(self._values, self._options.seed),
            FinderTrainer(self._n_jobs, self._network),
        )
        return _Group(size, has_points_only, reader, trainer, classes)

    def _give_labels(self, group: _Group, labels: list[Examples]) -> None:
        labelled = sum(len(image.labels) for image in labels)
        if not labelled:
            raise _Unlearnable(f"{group.title}: none of its objects lies inside the region.")
        read = group.reader.read(labels, thread_count(self._n_jobs))
        group.plans, crops = [plan for plan, _ in read], [crop for _, crop in read]
        if (held := sum(len(crop.labels) for crop in crops)) < labelled:
            self._notes.append(
                f"{group.title}: training holds {held:,} of its {labelled:,} objects. The others do not fit "
                "in its share of memory, are many times the usual size, or lie where there is no data."
            )
        try:
            group.trainer.update(group.classes, crops, self._options)
        except EquisvmError as error:
            raise _Unlearnable(f"{group.title}: {error}") from error
        lost = [name for name in group.classes if name not in group.trainer.data.objects.names]
        self._leave_out(
            [_Unlearnable(f"'{name}': none of its labelled objects can be used.") for name in lost], True
        )

    def _leave_out(self, faults: list["_Unlearnable"], any_left: bool) -> None:
        """A class that cannot be learned ends the run only if it was asked for by name, or is the last."""
        if faults and (self._options.classes or not any_left):
            raise EquisvmError(str(faults[0])) from faults[0]
        self._notes += [f"left out {fault}" for fault in faults]

    def _load_network(self) -> ResNet | None:
        try:
            return load_backbone(self._options.backbone or NAME).compact
        except EquisvmError as error:
            self._notes.append(
                "the model is trained without its pretrained network, and so does less well on plants and "
                f"other objects that are told by their texture. {error}"
            )
            return None


class _Unlearnable(Exception):
    """A fault of some classes' labels, which need not stop the others."""


def _for_classes(progress: Progress, classes: tuple[str, ...]) -> Progress:
    return lambda step, share: progress(f"{', '.join(classes)}: {step}", share)


def _forgotten(trained: TrainedFinder, plans: list[CropPlan]) -> list[Sighting]:
    """The suspects, each from one crop alone."""
    places, suspects, finder = [], trained.suspects, trained.finder
    scores, name = (
        finder.calibration.scores(suspects.margins),
        finder.classes[0] if len(finder.classes) == 1 else "object",
    )
    for crop, box, score in zip(suspects.crop, suspects.xyxy, scores.tolist(), strict=True):
        xyxy = plans[crop].frame.boxes_out(box)
        if plans[crop].tile.depth(centres(xyxy[None]))[0] >= 0:
            places.append(Sighting(plans[crop].examples.image.annotated, name, xyxy, score))
    return places
