"""Training the detector of one class, from its scenes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection.stages import gallery, scan_training, verifier_training
from equisvm.detection.stages.calibration import Calibration, Trial, calibrate, try_out
from equisvm.detection.stages.folds import Folds
from equisvm.detection.stages.lesson import BACKGROUND, UNUSED, Lesson, Places
from equisvm.detection.stages.model import QUOTA, ClassModel
from equisvm.detection.stages.objects import gather
from equisvm.detection.stages.pose_training import train_pose
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.recipe import Recipe
from equisvm.detection.stages.report import Report, Suspect
from equisvm.detection.stages.samples import BIAS, Cost, Fit, Samples, fit
from equisvm.detection.stages.scan import Quota, squares_in
from equisvm.detection.stages.scan_training import ScanTraining
from equisvm.detection.stages.scene import Scene
from equisvm.detection.stages.settings import Settings
from equisvm.detection.stages.symmetry import Symmetry
from equisvm.detection.stages.verifier import Verifier
from equisvm.detection.stages.verifier_training import VerifierTraining

Progress = Callable[[str, float], None]

_FEWEST_TO_ESTIMATE = 10
_MOST_SUSPECTS = 24


def train_class(
    scenes: list[Scene], settings: Settings, n_jobs: int | None, progress: Progress, recipe: Recipe | None = None
) -> tuple[ClassModel, Report]:
    progress("aligning the objects", 0.0)
    pyramids = [Pyramid(scene.pixels, scene.valid) for scene in scenes]
    symmetry = Symmetry(settings.max_rotation, settings.mirror)
    objects = gather(scenes, pyramids, symmetry, settings.scale_range)
    lesson = Lesson(pyramids, objects, symmetry, recipe or Recipe(), np.random.default_rng(settings.seed), n_jobs)
    progress("training the scan", 0.1)
    scanning = ScanTraining(lesson)
    scanner, samples, solution = scanning.run(lesson)
    scenes_ = range(len(pyramids))
    pose = verifier = None
    if settings.scan_only:
        windows = [scanning.peaks(scanner, scene, QUOTA) for scene in scenes_]
        scored = Samples.joined(replace(scanning.samples(lesson, s, w), poses=scanner.boxes(w)) for s, w in enumerate(windows))
        cost = scan_training.COST
    else:
        pose = train_pose(lesson, scanning.turned)
        poses = [pose.poses(pyramids[s], scanning.peaks(scanner, s, Quota(-2, 1.5)), lesson.shape, symmetry) for s in scenes_]
        candidates = lesson.judge(np.repeat(np.arange(len(poses)), [len(each) for each in poses]), np.vstack(poses))
        verifying = VerifierTraining(lesson)
        samples, cost = verifying.samples(candidates), verifier_training.COST
        scored = samples[: len(candidates)]
        solution = fit(lesson, samples, cost)
        weights = verifying.ties.unfold(solution.weights)[0]
        weights[-1] *= BIAS
        verifier = Verifier(verifying.appearance, weights)
    folds, calibration, precision, recall = Folds(lesson), Calibration(), None, None
    if folds.can_hold_out:
        trial = try_out(lesson, scored.places, folds.margins(lesson, samples, cost, scored))
        calibration = calibrate(trial)
        counted = trial.correct[trial.margins >= calibration.threshold]
        if len(objects.scene) >= _FEWEST_TO_ESTIMATE:
            precision, recall = float(counted.sum() / max(len(counted), 1)), float(counted.sum() / len(objects.scene))
    chosen = samples.places[solution.selected]
    model = ClassModel(lesson.shape, symmetry, scanner, pose, verifier, calibration, gallery.crops(lesson, chosen[chosen.owner >= 0]), gallery.crops(lesson, chosen[chosen.owner < 0]))
    return model, Report(len(objects.scene), int((samples.owner >= 0).sum()), int((chosen.owner >= 0).sum()), float(solution.gap), precision, recall, tuple(objects.notes))
