"""Giving each object that was found exactly one class, by a multi-class SVM with an RBF kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from equisvm import boxes
from equisvm.detection.descriptors.appearance import GRID, PIXELS_A_SIZE, Appearance
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import PLANE, centres
from equisvm.detection.table import chunks
from equisvm.detection.training.objective import predict
from equisvm.features.nystroem import GaussianLandmarks


@dataclass(frozen=True, eq=False)
class Classifier:
    appearance: Appearance
    standardisation: np.ndarray
    """(2, d): the mean of each feature, and what multiplies it then. That includes the kernel's gamma."""
    landmarks: np.ndarray
    weights: np.ndarray
    """(landmarks + 1, classes), scaled so that the softmax of the scores is a chance."""

    def chances(self, pyramid: Pyramid, xyxy: np.ndarray) -> np.ndarray:
        """(n, classes), for the objects in upright boxes."""
        scores = np.vstack([self._scores(pyramid, xyxy[chunk]) for chunk in chunks(len(xyxy))])
        return softmax(scores.astype(float))

    def _scores(self, pyramid: Pyramid, xyxy: np.ndarray) -> np.ndarray:
        if not len(xyxy):
            return np.empty((0, self.weights.shape[1]))
        sizes = np.sqrt(boxes.area(xyxy)).clip(1)
        frames = PLANE.element(scale=sizes / PIXELS_A_SIZE, shift=centres(xyxy))
        features = np.hstack(self.appearance.parts(pyramid.patches(frames, GRID), sizes))
        rows = (features - self.standardisation[0]) * self.standardisation[1]
        return predict(self.weights, self._kernel.similarities(self._kernel.summarise(rows)))

    @cached_property
    def _kernel(self) -> GaussianLandmarks:
        return GaussianLandmarks(self.landmarks, 1.0, flatten=False)


def softmax(scores: np.ndarray) -> np.ndarray:
    chances = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return chances / chances.sum(axis=-1, keepdims=True)
