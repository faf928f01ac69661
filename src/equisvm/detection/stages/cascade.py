"""What follows the scan: a pose for each window, a quick look at it, and a close one if there is hope."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from equisvm.detection.stages import context
from equisvm.detection.stages.decision import is_visible
from equisvm.detection.stages.patches import chunks
from equisvm.detection.stages.pose import PoseEstimator, step
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.ridge import predict
from equisvm.detection.stages.scan import Windows
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import Symmetry
from equisvm.detection.stages.verifier import Verifier

WORTH_REFINING, WORTH_VERIFYING = -0.9, -0.8
SCAN_SHARE = 0.1
_POSES_AT_ONCE = 1024


@dataclass(frozen=True)
class Cascade:
    pose: PoseEstimator
    screen: np.ndarray
    """Weights on the cells that a step of the pose was taken from, which cost nothing more."""
    verifier: Verifier

    def score(
        self, pyramid: Pyramid, windows: Windows, shape: Shape, symmetry: Symmetry
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pose and the margin of each window. Those that the screen stops keep its margin."""
        poses = self.pose.first(windows, shape, symmetry)
        margins, screen = np.zeros(len(poses), np.float32), partial(predict, self.screen)
        for weights in self.pose.steps:
            hopeful = np.flatnonzero(margins > WORTH_REFINING)
            for rows in (hopeful[chunk] for chunk in chunks(len(hopeful), _POSES_AT_ONCE)):
                poses[rows], margins[rows] = step(weights, pyramid, poses[rows], shape, screen)
        passed = (margins > WORTH_VERIFYING) & is_visible(pyramid, poses, shape)
        margins[passed] = context.from_looks(
            poses[passed], *self.verifier.examine(pyramid, poses[passed], shape)
        )
        return poses, margins + SCAN_SHARE * windows.scores
