"""The detector's pretrained network, as features for the learners."""

from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator

from equisvm.errors import EquisvmError
from equisvm.features.backbone import load_backbone
from equisvm.features.hog_transformer import as_planes

_LEAST_SIDE, _LARGEST_SIDE = 64, 224
_GRID = 2
"""The map is pooled to so many cells a side, which keeps a little of the layout."""


class Pretrained(BaseEstimator):
    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Images may run from 0 to 1, to 255, or over any other range."""
        if X.ndim not in (3, 4) or X.shape[3:] not in ((), (1,), (3,)):
            raise EquisvmError(
                f'features="{self.name}" takes images (n, height, width) or (n, height, width, 3), '
                f"but an example has the shape {X.shape[1:]}. For flat rows, give image_shape."
            )
        self.range_ = float(X.min()), float(np.ptp(X)) or 1.0
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        zoom = np.clip(max(X.shape[1:3]), _LEAST_SIDE, _LARGEST_SIDE) / max(X.shape[1:3])
        size = tuple(32 * max(1, round(side * zoom / 32)) for side in X.shape[2:0:-1])
        images = (X.astype(np.float32) - self.range_[0]) * (255 / self.range_[1])
        how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        planes = as_planes(np.array([cv2.resize(image, size, interpolation=how) for image in images]))
        maps = load_backbone(self.name).described([planes])
        rows = maps.reshape(len(X), _GRID, maps.shape[1] // _GRID, _GRID, -1, maps.shape[3]).mean(axis=(2, 4))
        return rows.reshape(len(X), -1) / np.float32(_GRID * maps.shape[3] ** 0.5)
