"""What the scan and the pose propose in the training scenes, and the screen that learns from it."""

from dataclasses import dataclass

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection.stages import cells, copies, patches, pose_training
from equisvm.detection.stages.decision import is_visible
from equisvm.detection.stages.lesson import BACKGROUND, Lesson, Places
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.rows import Rows
from equisvm.detection.stages.samples import Cost, Samples, fit, with_bias, with_intercept
from equisvm.detection.stages.scan import Scanner
from equisvm.detection.stages.scan_training import ScanTraining
from equisvm.detection.stages.symmetry import Ties

_COST = Cost(C=0.02, object_weight=20.0)
_BACKGROUND, _BACKGROUND_EACH = 5000, 6
"""How much background the verifier is shown: so much, and so much more for each object."""


@dataclass(frozen=True)
class Candidates(Rows):
    scene: np.ndarray
    poses: np.ndarray
    scan: np.ndarray
    cells: np.ndarray
    """What the screen sees, in the basis of its tied weights."""


@dataclass(frozen=True)
class Screened:
    weights: np.ndarray
    gap: float
    places: Places
    """The candidates at objects, and the likeliest of the others."""
    scan: np.ndarray
    margins: np.ndarray


def train_screen(lesson: Lesson, scanning: ScanTraining, scanner: Scanner, pose: PoseEstimator) -> Screened:
    grid = (*lesson.shape.patch_cells, lesson.channels)
    ties = Ties(np.array([cells.permutation(g, *grid) for g in lesson.symmetry.of_patch()]))

    def propose(scene: int) -> Candidates:
        pyramid, windows = lesson.pyramids[scene], scanning.candidates(scanner, scene)
        poses, seen = pose.estimates(pyramid, windows, lesson.shape, lesson.symmetry, ties.fold)
        found = Candidates(np.full(len(poses), scene), poses, windows.scores, with_bias(seen))
        return found[is_visible(pyramid, poses, lesson.shape)]

    found = Candidates.joined(map_in_threads(propose, range(len(lesson.pyramids)), lesson.n_jobs))
    places = lesson.judge(found.scene, found.poses)
    is_background = places.owner == BACKGROUND
    seen = copies.in_patches(lesson, pose_training.ERRORS[-1])
    objects = Samples.at(seen.places, with_bias(ties.fold(patches.flat(seen.cells))), seen.shown)
    solution = fit(lesson, Samples.joined([objects, Samples.at(places, found.cells)[is_background]]), _COST)
    margins = found.cells @ solution.weights
    wanted = _BACKGROUND + _BACKGROUND_EACH * len(lesson.objects.scene)
    kept = np.ones(len(found), bool)
    for kind in (is_background, ~is_background):
        kept[np.flatnonzero(kind)[np.argsort(-margins[kind], kind="stable")[wanted:]]] = False
    weights = with_intercept(ties.unfold(solution.weights[:-1])[0], solution.weights)
    return Screened(weights, solution.gap, places[kept], found.scan[kept], margins[kept])
