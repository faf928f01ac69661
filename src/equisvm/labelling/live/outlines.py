"""Outlines for the proposals, long before training has finished."""

from dataclasses import replace

from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.model import Model
from equisvm.detection.progress import Progress, silent
from equisvm.detection.stages.outline import Outliner
from equisvm.detection.training.trainer import Trained, Trainer


class OutliningTrainer(Trainer):
    """On the page, some classes may have outlines while others have none."""

    def most_outlined(self) -> TrainingSet | None:
        """An outliner knows no class or size, so one that learns from these serves every finder."""
        outlined = [group.trainer.data for group in self._groups if group.trainer.data.objects.outlined.any()]
        return max(outlined, key=lambda data: data.objects.outlined.sum(), default=None)

    def finish(self, progress: Progress = silent) -> Trained:
        for trainer in (group.trainer for group in self._groups):
            if not trainer.data.objects.outlined.any():
                trainer.data = replace(trainer.data, options=replace(trainer.data.options, outlines=False))
        return super().finish(progress)


def with_outliner(model: Model, outliner: Outliner | None) -> Model:
    if outliner is None or not model.options.outlines:
        return model
    finders = (
        each if each.from_points else replace(each, outliner=each.outliner or outliner)
        for each in model.finders
    )
    return replace(model, finders=tuple(finders))
