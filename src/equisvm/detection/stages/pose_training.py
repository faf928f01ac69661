"""Learning poses from copies whose own are known."""

import numpy as np

from equisvm.detection.stages import cells, copies, patches
from equisvm.detection.stages.lesson import Lesson
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.poses import steps_between
from equisvm.detection.stages.ridge import equivariant_ridge
from equisvm.detection.stages.scan import WINDOW
from equisvm.detection.stages.symmetry import direction_sources

ERRORS = (
    copies.Jitter(degrees=18.0, scale=1.25, shift=0.22),
    copies.Jitter(degrees=8.0, scale=1.12, shift=0.1),
)
"""What each round learns to undo."""
_BUMP_DEGREES = 10.0
_HIDDEN_IN_CROPS = 0.3
_PENALTY, _PENALTY_IN_CROPS = 4.0, 10.0
"""In crops around single objects the border gives the pose away, which a close fit would come to rely on."""


def train_pose(lesson: Lesson, in_windows: copies.Seen) -> PoseEstimator:
    steps = [_step_weights(lesson, copies.in_patches(lesson, errors)) for errors in ERRORS]
    return PoseEstimator(_angle_weights(lesson, in_windows), np.array(steps))


def _angle_weights(lesson: Lesson, seen: copies.Seen) -> np.ndarray:
    symmetry, elements = lesson.symmetry, lesson.symmetry.of_window()
    bumps = np.exp(
        -0.5 * (symmetry.turn_between(seen.degrees[:, None], symmetry.angles) / _BUMP_DEGREES) ** 2
    )
    permutations = np.array([cells.permutation(g, WINDOW, WINDOW, lesson.channels) for g in elements])
    # The mirror keeps an upright object's top up, so it is the direction across the axis that it moves.
    sources = [direction_sources(g, symmetry.angles + 90, signed=not symmetry.turns_freely) for g in elements]
    responses = np.eye(len(symmetry.angles))[sources]
    return equivariant_ridge(patches.flat(seen.cells), bumps, permutations, responses, _penalty(seen))


def _step_weights(lesson: Lesson, seen: copies.Seen) -> np.ndarray:
    shape, elements = lesson.shape, lesson.symmetry.of_patch()
    targets = steps_between(seen.places.poses, lesson.objects.poses[seen.places.owner])
    permutations = np.array([cells.permutation(g, *shape.patch_cells, lesson.channels) for g in elements])
    responses = np.array([np.diag([g[0, 0], g[1, 1], 1, 1, g[0, 0] * g[1, 1]]) for g in elements])
    return equivariant_ridge(patches.flat(seen.cells), targets, permutations, responses, _penalty(seen))


def _penalty(seen: copies.Seen) -> float:
    hidden_share = float((seen.cells[..., -1] > 0).mean())
    return _PENALTY_IN_CROPS if hidden_share > _HIDDEN_IN_CROPS else _PENALTY
