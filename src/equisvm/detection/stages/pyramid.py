"""An image at every scale, and patches of it."""

import threading

import cv2
import numpy as np

from equisvm.actions.patches import PatchSource
from equisvm.detection.stages.tone import toned

# Linear interpolation does not alias while it shrinks by less than this.
_STEP = 2**0.5


class Pyramid:
    def __init__(self, pixels: np.ndarray, valid: np.ndarray | None = None) -> None:
        self.height, self.width, self.channels = pixels.shape
        self.has_holes = valid is not None and not valid.all()
        self._valid = valid if self.has_holes else None
        self._levels = [PatchSource(pixels)]
        self._growing = threading.Lock()

    def patches(self, frames: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Toned planes (n, channels, *shape) as seen through maps from each patch to the image.

        The maps may turn, mirror and scale, and stretch a little.
        """
        depths = _depth(
            np.sqrt(np.abs(frames[:, 0, 0] * frames[:, 1, 1] - frames[:, 0, 1] * frames[:, 1, 0]))
        )
        levels = np.unique(depths)
        if len(levels) == 1:
            return self._patches_at(levels[0], frames, shape)
        patches = np.empty((len(frames), self.channels, *shape), np.float32)
        for depth in levels:
            patches[depths == depth] = self._patches_at(depth, frames[depths == depth], shape)
        return patches

    def shows(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether there is data at each point."""
        shown = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        if self._valid is not None:
            shown[shown] = self._valid[y[shown].astype(int), x[shown].astype(int)]
        return shown

    def clipped(self, xyxy: np.ndarray) -> np.ndarray:
        return np.clip(xyxy, 0, [self.width, self.height] * 2)

    def _patches_at(self, depth: int, frames: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        level = self._level(depth)
        shrink = np.array([level.width / self.width, level.height / self.height, 1])
        return toned(level.patches(shrink[:, None] * frames, shape))

    def _level(self, depth: int) -> PatchSource:
        with self._growing:
            while len(self._levels) <= depth:
                shrink = _STEP ** len(self._levels)
                width, height = max(1, round(self.width / shrink)), max(1, round(self.height / shrink))
                # The exact variant rounds once, so it commutes with quarter turns.
                pixels = cv2.resize(
                    self._levels[-1].pixels, (width, height), None, 0, 0, cv2.INTER_LINEAR_EXACT
                )
                self._levels.append(PatchSource(pixels.reshape(height, width, -1)))
        return self._levels[depth]


def _depth(shrink: np.ndarray) -> np.ndarray:
    return np.maximum(np.log(shrink) / np.log(_STEP), 0).astype(int)
