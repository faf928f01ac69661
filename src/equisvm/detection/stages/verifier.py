"""The last stage: turn each candidate to its pose, and score it with models that all angles share.

A linear template scores every pose. Where it leaves hope, its margin is averaged with that of an RBF
kernel, and then with that of the backbone if there is one. Each errs in its own way.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from equisvm.detection.stages import patches
from equisvm.detection.stages.appearance import Appearance
from equisvm.detection.stages.pretrained import Pretrained
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.ridge import predict
from equisvm.detection.stages.shape import Shape

WORTH_KERNEL, WORTH_BACKBONE = -1.0, -0.9


@dataclass(frozen=True)
class Kernel:
    landmarks: np.ndarray
    gamma: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """exp(−γ‖x − z‖²) between each row and each landmark."""
        squares = np.vecdot(features, features)[:, None] + self._squared_norms
        return np.exp((2 * (features @ self.landmarks.T) - squares) * np.float32(self.gamma))

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return np.vecdot(self.landmarks, self.landmarks)


@dataclass(frozen=True)
class Verifier:
    appearance: Appearance
    linear: np.ndarray
    kernel: Kernel
    dual: np.ndarray
    """The weight of each landmark. Here and in `linear`, the intercept is last."""
    centre: np.ndarray
    """The mean features of likely candidates, from which likeness is measured."""
    pretrained: Pretrained | None

    def examine(self, pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The margins, and the features from the centre."""
        seen = (patches.along(pyramid, poses[chunk], shape) for chunk in patches.chunks(len(poses)))
        features = np.vstack([self.appearance.describe(each) for each in seen])
        margins = predict(self.linear, features)
        likely = margins > WORTH_KERNEL
        margins[likely] = (margins[likely] + predict(self.dual, self.kernel(features[likely]))) / 2
        if self.pretrained is not None:
            likely = margins > WORTH_BACKBONE
            margins[likely] = (margins[likely] + self.pretrained.margins(pyramid, poses[likely], shape)) / 2
        features -= self.centre
        return margins, features
