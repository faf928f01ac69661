"""From a window to the pose of its object: an angle first, then steps that refine the whole pose.

Each is a ridge regression, learned from copies whose poses are known.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import Pose
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.descriptors import EquivariantDescriptor, posed_patches
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import stepped, steps_between, with_aspect
from equisvm.detection.geometry.symmetry import Symmetry, direction_sources
from equisvm.detection.stages.scan import Windows
from equisvm.detection.table import flat
from equisvm.detection.training.copies import Copies
from equisvm.detection.training.objective import predict
from equisvm.detection.training.ridge import equivariant_ridge


@dataclass(frozen=True)
class PoseEstimator:
    descriptor: EquivariantDescriptor
    shape: Shape
    symmetry: Symmetry
    angles: np.ndarray
    """Weights from a window to a score for each of the symmetry's angles."""
    steps: np.ndarray
    """(rounds, d + 1, 5): weights from the cells of a patch to the step that its pose should take."""

    def estimate(
        self,
        pyramid: Pyramid,
        windows: Windows,
        read: Callable[[np.ndarray], np.ndarray],
        goes_on: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The poses, and what `read` makes of the cells (n, d) that the last step of each was taken from.

        `goes_on` tells from such readings which poses deserve another step. By default all do.
        """
        poses, readings = self._step(self.steps[0], pyramid, self._first(windows), read)
        for weights in self.steps[1:]:
            rows = goes_on(readings) if goes_on else slice(None)
            poses[rows], readings[rows] = self._step(weights, pyramid, poses[rows], read)
        return poses, readings

    def _first(self, windows: Windows) -> np.ndarray:
        scores = predict(self.angles, flat(windows.cells))
        best = self.symmetry.angles[scores.argmax(axis=1)]
        offsets = self.symmetry.turn_between(best[:, None], self.symmetry.angles)
        mass = np.maximum(scores, 1e-6) * (np.abs(offsets) < Pose.PEAK_DEGREES)
        degrees = best + (mass * offsets).sum(axis=1) / mass.sum(axis=1)
        centres, sides = windows.squares[:, :2], windows.squares[:, 2:4] / self.shape.elongation
        return with_aspect(np.column_stack([centres, sides, degrees]), self.shape.aspect)

    def _step(
        self,
        weights: np.ndarray,
        pyramid: Pyramid,
        poses: np.ndarray,
        read: Callable[[np.ndarray], np.ndarray],
    ) -> tuple[np.ndarray, np.ndarray]:
        seen = (flat(self.descriptor.dense(each)) for each in posed_patches(self.descriptor, pyramid, poses))
        steps, readings = map(
            np.concatenate, zip(*[(predict(weights, x), read(x)) for x in seen], strict=True)
        )
        longest = np.array(Pose.LONGEST_STEP)
        return stepped(with_aspect(poses, self.shape.aspect), steps.clip(-longest, longest)), readings


def fit_pose(
    data: TrainingSet,
    descriptor: EquivariantDescriptor,
    windows: np.ndarray,
    degrees: np.ndarray,
    rounds: list[tuple[Copies, np.ndarray]],
) -> PoseEstimator:
    """From the cells of windows whose objects lie at `degrees`, and each round's copies with their cells."""
    symmetry = data.symmetry

    def ridge(
        cells: np.ndarray, targets: np.ndarray, elements: np.ndarray, responses: np.ndarray
    ) -> np.ndarray:
        in_crops = (cells == descriptor.blank).all(axis=-1).mean() > Pose.HIDDEN_IN_CROPS
        permutations = np.array([descriptor.permutation(g, cells.shape[1:3]) for g in elements])
        penalty = Pose.PENALTY_IN_CROPS if in_crops else Pose.PENALTY
        return equivariant_ridge(flat(cells), targets, permutations, responses, penalty)

    bumps = np.exp(-0.5 * (symmetry.turn_between(degrees[:, None], symmetry.angles) / Pose.BUMP_DEGREES) ** 2)
    # The mirror keeps an upright object's top up, so it is the direction across the axis that it moves.
    across, signed = symmetry.angles + 90, not symmetry.turns_freely
    sources = [direction_sources(g, across, signed) for g in symmetry.of_window()]
    angles = ridge(windows, bumps, symmetry.of_window(), np.eye(len(across))[sources])

    signs = np.array([np.diag([g[0, 0], g[1, 1], 1, 1, g[0, 0] * g[1, 1]]) for g in symmetry.of_patch()])
    steps = [
        ridge(
            cells, steps_between(copies.poses, data.objects.poses[copies.owner]), symmetry.of_patch(), signs
        )
        for copies, cells in rounds
    ]
    return PoseEstimator(descriptor, data.shape, symmetry, angles, np.array(steps))
