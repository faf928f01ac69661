"""Training the detector of one class, from its scenes."""

from functools import partial

import numpy as np

from equisvm.detection.stages import gallery, unlabelled
from equisvm.detection.stages.calibration import Calibration, calibrate
from equisvm.detection.stages.folds import Folds
from equisvm.detection.stages.lesson import Lesson
from equisvm.detection.stages.model import ClassModel
from equisvm.detection.stages.objects import gather
from equisvm.detection.stages.passes import Pass, Progress, all_stages, scan_alone
from equisvm.detection.stages.pretrained import Network
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.recipe import Recipe
from equisvm.detection.stages.report import Report
from equisvm.detection.stages.scan_training import ScanTraining
from equisvm.detection.stages.scene import Scene
from equisvm.detection.stages.settings import Settings
from equisvm.detection.stages.symmetry import Symmetry

_FEWEST_TO_ESTIMATE = 10
_LEAST_FOUND = 0.15
"""The share of the objects that should be among as many of the best held-out detections."""
_PARTLY_LABELLED_PASSES = 3
_COLLAPSED = (
    "the model cannot tell the labelled objects from their background, and will find little. Check the "
    "labels with equisvm inspect --draw. If only some objects are labelled, train with --partly-labelled."
)


def train_class(
    scenes: list[Scene],
    settings: Settings,
    n_jobs: int | None,
    progress: Progress,
    recipe: Recipe | None = None,
) -> tuple[ClassModel, Report]:
    progress("aligning the objects", 0.0)
    lesson = _lesson(scenes, settings, n_jobs, recipe or Recipe())
    network = Network.named(settings.backbone, lesson.symmetry.turns_freely) if settings.backbone else None
    scanning, folds = ScanTraining(lesson), Folds(lesson)
    count = _PARTLY_LABELLED_PASSES if settings.partly_labelled else 1

    def run(lesson: Lesson, index: int, network: Network | None) -> Pass:
        stages = scan_alone if settings.scan_only else partial(all_stages, network=network)
        return stages(lesson, scanning, folds, lambda step, share: progress(step, (index + share) / count))

    excused = lesson
    for index in range(count - 1):
        excused = unlabelled.excuse(excused, run(excused, index, None).trial)
    last = run(excused, count - 1, network)

    calibration = calibrate(last.trial) if folds.can_hold_out else Calibration()
    chosen = last.samples.places[last.solution.selected]
    crops = (gallery.crops(lesson, chosen[kind]) for kind in (chosen.owner >= 0, chosen.owner < 0))
    model = ClassModel(lesson.shape, lesson.symmetry, last.scanner, last.cascade, calibration, *crops)
    return model, _report(lesson, last, calibration, folds.can_hold_out, settings.partly_labelled)


def _lesson(scenes: list[Scene], settings: Settings, n_jobs: int | None, recipe: Recipe) -> Lesson:
    pyramids = [Pyramid(scene.pixels, scene.valid) for scene in scenes]
    symmetry = Symmetry(settings.max_rotation, settings.mirror, tied=recipe.transformed)
    objects = gather(scenes, pyramids, symmetry, settings.scale_range)
    return Lesson(
        pyramids, objects, symmetry, recipe, np.random.default_rng(settings.seed), n_jobs, settings.seed
    )


def _report(
    lesson: Lesson, last: Pass, calibration: Calibration, held_out: bool, partly_labelled: bool
) -> Report:
    objects, is_copy = len(lesson.objects.scene), last.samples.owner >= 0
    counted = last.trial.correct[last.trial.margins >= calibration.threshold]
    can_estimate = held_out and objects >= _FEWEST_TO_ESTIMATE
    best = last.trial.correct[np.argsort(-last.trial.margins, kind="stable")[:objects]]
    has_collapsed = can_estimate and not partly_labelled and best.sum() < _LEAST_FOUND * objects
    return Report(
        objects=objects,
        copies=int(is_copy.sum()),
        selected=int(is_copy[last.solution.selected].sum()),
        gap=float(last.solution.gap),
        precision=float(counted.sum() / max(len(counted), 1))
        if can_estimate and not partly_labelled
        else None,
        recall=float(counted.sum() / objects) if can_estimate else None,
        notes=(*([_COLLAPSED] if has_collapsed else []), *lesson.objects.notes),
        suspects=() if partly_labelled else unlabelled.suspects(last.trial, calibration),
    )
