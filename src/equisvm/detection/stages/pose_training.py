"""Learning poses from copies whose own are known."""

import numpy as np

from equisvm.detection.stages import cells, copies, patches
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.lesson import Lesson
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.poses import steps_between
from equisvm.detection.stages.ridge import equivariant_ridge
from equisvm.detection.stages.scan import WINDOW
from equisvm.detection.stages.scan_training import Turned
from equisvm.detection.stages.symmetry import direction_sources

_ROUNDS = ((18.0, 1.25, 0.22), (8.0, 1.12, 0.1))
"""The errors that each round learns to undo: degrees, scale, and shift in sizes."""
_COPIES, _MOST_EACH = 2000, 100
_BUMP_DEGREES = 10.0
_ANGLE_PENALTY, _STEP_PENALTY = 10.0, 10.0


def train_pose(lesson: Lesson, turned: Turned) -> PoseEstimator:
    steps = [_step_weights(lesson, *errors) for errors in _ROUNDS]
    return PoseEstimator(_angle_weights(lesson, turned), np.array(steps))


def _angle_weights(lesson: Lesson, turned: Turned) -> np.ndarray:
    symmetry, elements = lesson.symmetry, lesson.symmetry.of_window()
    bumps = np.exp(-0.5 * (symmetry.turn_between(turned.degrees[:, None], symmetry.angles) / _BUMP_DEGREES) ** 2)
    permutations = np.array([cells.permutation(g, WINDOW, WINDOW, lesson.channels) for g in elements])
    # The mirror keeps an upright object's top up, so it is the direction across the axis that it moves.
    sources = [direction_sources(g, symmetry.angles + 90, signed=not symmetry.turns_freely) for g in elements]
    responses = np.eye(len(symmetry.angles))[sources]
    return equivariant_ridge(patches.flat(turned.cells), bumps, permutations, responses, _ANGLE_PENALTY)


def _step_weights(lesson: Lesson, degrees: float, scale: float, shift: float) -> np.ndarray:
    shape, elements = lesson.shape, lesson.symmetry.of_patch()
    places = copies.draw(lesson, copies.jitter(degrees, scale, shift), _COPIES, _MOST_EACH)
    seen = lesson.each(lambda pyramid, rows: patches.along(pyramid, places.poses[rows], shape).cells(), places.scene)
    shown, _ = copies.borders(lesson, len(places), *shape.patch_cells, np.array([[*shape.sides_in_patch / CELL, 0]]))
    targets = steps_between(places.poses, lesson.objects.poses[places.owner])
    permutations = np.array([cells.permutation(g, *shape.patch_cells, lesson.channels) for g in elements])
    responses = np.array([np.diag([g[0, 0], g[1, 1], 1, 1, g[0, 0] * g[1, 1]]) for g in elements])
    return equivariant_ridge(patches.flat(cells.hide(seen, shown)), targets, permutations, responses, _STEP_PENALTY)
