"""Training the model of one class, from its crops."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection import config
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors.hog import HogDescriptor, learn_words
from equisvm.detection.descriptors.network import Backbone, NetworkDescriptor
from equisvm.detection.geometry.pyramid import Patches, untoned
from equisvm.detection.model import ClassModel, Summary
from equisvm.detection.options import Options
from equisvm.detection.stages.calibrate import Calibration, HeldOut, fit_calibration
from equisvm.detection.stages.cascade import CascadeFit, CascadeTraining, Progress
from equisvm.detection.stages.suppress import suppress
from equisvm.detection.table import best_first
from equisvm.detection.training import copies, forgotten
from equisvm.detection.training.folds import Folds

_SHOWN = 32
_COLLAPSED = (
    "the model cannot tell the labelled objects from their background, and will find little. Check the "
    "labels with equisvm inspect --draw. If only some objects are labelled, train with --partly-labelled."
)


@dataclass(frozen=True)
class TrainedClass:
    model: ClassModel
    summary: Summary
    notes: list[str]
    """A line for each odd box, with what became of it, and for anything else the user should know."""
    suspects: HeldOut
    """Places that were left as background and look like objects, the likeliest first."""


def train_class(data: TrainingSet, options: Options, progress: Progress) -> TrainedClass:
    folds = Folds(data)
    fitted, held_out = _fit_templates(data, folds, options, progress)
    calibration = fit_calibration(held_out) if folds.can_hold_out else Calibration()
    chosen = fitted.samples.rois[fitted.solution.selected]
    shown = (_pictures(data, chosen[kind]) for kind in (chosen.owner >= 0, chosen.owner < 0))
    model = ClassModel(data.shape, data.symmetry, fitted.cascade, calibration, *shown)

    objects, partly = len(data.objects), options.partly_labelled
    counted = held_out.correct[held_out.margins >= calibration.threshold]
    can_estimate = folds.can_hold_out and objects >= config.Calibration.FEWEST_TO_ESTIMATE
    summary = Summary(
        objects=objects,
        copies=int((fitted.samples.owner >= 0).sum()),
        selected=int((chosen.owner >= 0).sum()),
        gap=float(fitted.solution.gap),
        precision=float(counted.sum() / max(len(counted), 1)) if can_estimate and not partly else None,
        recall=float(counted.sum() / objects) if can_estimate else None,
    )
    found = held_out.correct[best_first(held_out.margins)[:objects]].sum()
    has_collapsed = can_estimate and not partly and found < config.Calibration.LEAST_FOUND * objects
    suspects = held_out[:0] if partly else forgotten.suspects(held_out, calibration)
    return TrainedClass(model, summary, [_COLLAPSED] * int(has_collapsed) + data.notes, suspects)


def _fit_templates(
    data: TrainingSet, folds: Folds, options: Options, progress: Progress
) -> tuple[CascadeFit, HeldOut]:
    """With partial labels, each pass takes what looks like an object out of the next one's background."""
    training = CascadeTraining(data, data.once("hog", lambda: _hog(data, options.scan_only)), folds)
    passes = config.Forgotten.PASSES if options.partly_labelled else 1

    def run(data: TrainingSet, index: int, backbone: str | None) -> tuple[CascadeFit, HeldOut]:
        def told(step: str, share: float) -> None:
            progress(step, (index + share) / passes)

        second = NetworkDescriptor(data.shape, data.symmetry, Backbone.named(backbone)) if backbone else None
        fitted = (
            training.scan_alone(data, told) if options.scan_only else training.all_stages(data, told, second)
        )
        found = [suppress(*each, data.shape) for each in zip(data.pyramids, fitted.held_out, strict=True)]
        return fitted, HeldOut.of(data, found)

    for index in range(passes - 1):
        data = forgotten.excuse(data, run(data, index, None)[1])
    return run(data, passes - 1, options.backbone)


def _hog(data: TrainingSet, scan_only: bool) -> HogDescriptor:
    words = None
    if not scan_only:
        greys = data.look(copies.draw(data, config.Hog.WORD_COPIES), Patches.grey)
        words = learn_words(greys, data.symmetry, data.random("k-means"))
    return HogDescriptor(data.shape, data.symmetry, data.channels, words)


def _pictures(data: TrainingSet, rois: Rois) -> np.ndarray:
    """An even choice of the poses, as uint8 (n, h, w, channels)."""
    chosen = rois[np.unique(np.linspace(0, len(rois) - 1, min(len(rois), _SHOWN)).astype(int))]
    return data.look(chosen, lambda seen: np.moveaxis(untoned(seen.planes), 1, -1).astype(np.uint8))
