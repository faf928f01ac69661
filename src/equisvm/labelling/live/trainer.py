"""The trainer as the page needs it. Outlines and classes take longer than a click, so are learned aside."""

from dataclasses import replace
from typing import Any, Self

from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.model import Model
from equisvm.detection.progress import Progress
from equisvm.detection.stages.outline import Outliner
from equisvm.detection.training.finder import FinderTrainer, TrainedFinder
from equisvm.detection.training.trainer import Trainer


class PageFinderTrainer(FinderTrainer):
    _classified: TrainingSet | None = None
    """The data as its classifier knows it."""

    @property
    def owes_classes(self) -> bool:
        return self._has_classifier and self._classified is not self.data

    def learn_quickly(self) -> None:
        """The classifier stays as it is, unless the classes have changed."""
        earlier, classes = self.finder, self._classes
        if not (earlier and self._has_classifier):
            super().learn_quickly()
            self._classified = self.data
            return
        self._classes = classes[:1]  # One class needs no classifier.
        try:
            super().learn_quickly()
        finally:
            self._classes = classes
        self.finder = replace(self.finder or earlier, classes=classes, classifier=earlier.classifier)

    def learn_classes(self) -> None:
        """It is for a twin, so that proposals go on meanwhile."""
        assert self.finder is not None
        classifier = self._classifier_trainer(self.data).fit(self.data, self._classes)
        self.finder, self._classified = replace(self.finder, classifier=classifier), self.data

    def take_classes_from(self, twin: Self) -> None:
        if self.finder and twin.finder and self.finder.classes == twin.finder.classes:
            self.finder = replace(self.finder, classifier=twin.finder.classifier)
            self._classifier, self._classified = twin._classifier, twin._classified

    def finish(self, progress: Progress) -> TrainedFinder:
        """On the page, some classes may have outlines while others have none."""
        if not self.data.objects.outlined.any():
            self.data = replace(self.data, options=replace(self.data.options, outlines=False))
        self._classified = self.data
        return super().finish(progress)

    @property
    def _has_classifier(self) -> bool:
        return bool(self.finder and self.finder.classifier and self.finder.classes == self._classes)


class PageTrainer(Trainer):
    def most_outlined(self) -> TrainingSet | None:
        """An outliner knows no class or size, so one that learns from these serves every finder."""
        outlined = [each.data for each in self._trainers if each.data.objects.outlined.any()]
        return max(outlined, key=lambda data: data.objects.outlined.sum(), default=None)

    def owing_classes(self) -> PageFinderTrainer | None:
        return next((each for each in self._trainers if each.owes_classes), None)

    @property
    def _trainers(self) -> list[PageFinderTrainer]:
        return [group.trainer for group in self._groups if isinstance(group.trainer, PageFinderTrainer)]

    def _group_for(self, *arguments: Any, **keywords: Any) -> Any:
        group = super()._group_for(*arguments, **keywords)
        if not isinstance(group.trainer, PageFinderTrainer):
            group.trainer = PageFinderTrainer(self._n_jobs, self._network)
        return group


def with_outliner(model: Model, outliner: Outliner | None) -> Model:
    if outliner is None or not model.options.outlines:
        return model
    finders = (
        each if each.from_points else replace(each, outliner=each.outliner or outliner)
        for each in model.finders
    )
    return replace(model, finders=tuple(finders))
