"""An image at every scale, and patches of it."""

import threading

import cv2
import numpy as np

from equisvm.actions.patches import sample_patches
from equisvm.detection.stages.tone import toned

# Linear interpolation does not alias while it shrinks by less than this.
_STEP = 2**0.5


class Pyramid:
    def __init__(self, pixels: np.ndarray, valid: np.ndarray | None = None) -> None:
        self.height, self.width, self.channels = pixels.shape
        self.has_holes = valid is not None and not valid.all()
        self._valid = valid if self.has_holes else None
        self._levels = [np.ascontiguousarray(pixels)]
        self._growing = threading.Lock()

    def resized(self, width: int, height: int) -> np.ndarray:
        level = self._level(int(_depth(min(self.width / width, self.height / height))))
        return _resize(level, width, height)

    def patches(self, frames: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Planes (n, channels, *shape) as seen through similarities from each patch to the image."""
        depths = _depth(np.hypot(frames[:, 0, 0], frames[:, 1, 0]))
        patches = np.empty((len(frames), self.channels, *shape), np.float32)
        for depth in np.unique(depths):
            level = self._level(depth)
            shrink = np.array([level.shape[1] / self.width, level.shape[0] / self.height, 1])
            patches[depths == depth] = sample_patches(level, shrink[:, None] * frames[depths == depth], shape)
        return toned(patches)

    def shows(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether there is data at each point."""
        shown = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        if self._valid is not None:
            shown[shown] = self._valid[y[shown].astype(int), x[shown].astype(int)]
        return shown

    def clipped(self, xyxy: np.ndarray) -> np.ndarray:
        return np.clip(xyxy, 0, [self.width, self.height] * 2)

    def _level(self, depth: int) -> np.ndarray:
        with self._growing:
            while len(self._levels) <= depth:
                shrink = _STEP ** len(self._levels)
                size = max(1, round(self.width / shrink)), max(1, round(self.height / shrink))
                self._levels.append(_resize(self._levels[-1], *size))
        return self._levels[depth]


def _depth(shrink: np.ndarray | float) -> np.ndarray:
    return np.maximum(np.log(shrink) / np.log(_STEP), 0).astype(int)


def _resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    # The exact variant rounds once, so it commutes with quarter turns.
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR_EXACT).reshape(
        height, width, -1
    )
