"""The second stage: turn each candidate to its pose, and score it with one template that all angles share."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.stages import patches
from equisvm.detection.stages.appearance import Appearance
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.ridge import predict
from equisvm.detection.stages.shape import Shape


@dataclass(frozen=True)
class Verifier:
    appearance: Appearance
    weights: np.ndarray
    """The intercept is last."""

    def margins(self, pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> np.ndarray:
        seen = (patches.along(pyramid, poses[chunk], shape) for chunk in patches.chunks(len(poses)))
        return np.concatenate([predict(self.weights, self.appearance.describe(each)) for each in seen])
