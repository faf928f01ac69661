"""From a window to the pose of its object: an angle first, then steps that refine the whole pose."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from equisvm.detection.stages import patches
from equisvm.detection.stages.poses import stepped, with_aspect
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.ridge import predict
from equisvm.detection.stages.scan import Windows
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import Symmetry

Reading = Callable[[np.ndarray], np.ndarray]

_LONGEST_STEP = np.array([0.4, 0.4, 0.35, 0.35, 0.5])
_PEAK_DEGREES = 12.0


@dataclass(frozen=True)
class PoseEstimator:
    angles: np.ndarray
    """Weights from a window to a score for each of the symmetry's angles."""
    steps: np.ndarray
    """(rounds, d + 1, 5): weights from the cells of a patch to the step that its pose should take."""

    def estimates(
        self, pyramid: Pyramid, windows: Windows, shape: Shape, symmetry: Symmetry, read: Reading
    ) -> tuple[np.ndarray, np.ndarray]:
        """The poses after every round, and what `read` makes of the cells of the last."""
        poses = self.first(windows, shape, symmetry)
        for weights in self.steps[:-1]:
            poses, _ = step(weights, pyramid, poses, shape, lambda cells: np.empty(0))
        return step(self.steps[-1], pyramid, poses, shape, read)

    def first(self, windows: Windows, shape: Shape, symmetry: Symmetry) -> np.ndarray:
        scores = predict(self.angles, patches.flat(windows.cells))
        best = symmetry.angles[scores.argmax(axis=1)]
        offsets = symmetry.turn_between(best[:, None], symmetry.angles)
        mass = np.maximum(scores, 1e-6) * (np.abs(offsets) < _PEAK_DEGREES)
        degrees = best + (mass * offsets).sum(axis=1) / mass.sum(axis=1)
        centres, sides = windows.squares[:, :2], windows.squares[:, 2:4] / shape.elongation
        return with_aspect(np.column_stack([centres, sides, degrees]), shape.aspect)


def step(
    weights: np.ndarray, pyramid: Pyramid, poses: np.ndarray, shape: Shape, read: Reading
) -> tuple[np.ndarray, np.ndarray]:
    """The poses after one round, and what `read` makes of the cells (n, d) that it saw."""
    parts = [(predict(weights, cells), read(cells)) for cells in patches.cells_along(pyramid, poses, shape)]
    steps, readings = map(np.concatenate, zip(*parts, strict=True))
    return stepped(with_aspect(poses, shape.aspect), np.clip(steps, -_LONGEST_STEP, _LONGEST_STEP)), readings
