"""An image at every scale, and patches of it.

Patches are toned: their values are on a logarithmic scale, on which an object in shadow looks as in the sun.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from equisvm._compiled import compiled
from equisvm.actions.patches import PatchSource
from equisvm.detection.config import CELL
from equisvm.detection.geometry.symmetry import cell_centres
from equisvm.detection.table import Table

# Linear interpolation does not alias while it shrinks by less than this.
_STEP = 2**0.5
_FLOOR, _GAIN, _MIDDLE = 12.0, 100.0, 470.0
_PIVOT = 57.0
"""The geometric middle of the values above their floor."""
Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Patches(Table):
    planes: np.ndarray
    """(n, channels, h, w), toned."""
    shown: np.ndarray
    """(n, rows, columns): whether each cell lies on data."""

    def grey(self) -> np.ndarray:
        return self.planes.mean(axis=1)


class Pyramid:
    def __init__(self, pixels: np.ndarray, valid: np.ndarray | None = None, keeps: bool = False) -> None:
        self.height, self.width, self.channels = pixels.shape
        self.has_holes = valid is not None and not valid.all()
        self._valid = valid if self.has_holes else None
        self._levels = [PatchSource(pixels)]
        self._floats: dict[int, np.ndarray] = {}
        self._growing = threading.Lock()
        self._kept: WeakKeyDictionary[Any, tuple[Hashable, Any]] | None = (
            WeakKeyDictionary() if keeps else None
        )

    def kept(self, stage: object, settings: Hashable, make: Callable[[], Kept]) -> Kept:
        """What a stage makes of this image. If the pyramid `keeps`, that is made once for these settings."""
        if self._kept is None:
            return make()
        if stage not in self._kept or self._kept[stage][0] != settings:
            self._kept[stage] = settings, make()
        return self._kept[stage][1]

    @property
    def keeps(self) -> bool:
        return self._kept is not None

    def patches(self, frames: np.ndarray, grid: tuple[int, int]) -> Patches:
        """Patches of (rows, columns) cells, as seen through maps from each patch to the image."""
        return Patches(self.planes(frames, grid), self.shown(frames, grid))

    def planes(self, frames: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        """The maps may turn, mirror and scale, and stretch a little."""
        shape = grid[0] * CELL, grid[1] * CELL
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

    def shown(self, frames: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        centres = cell_centres(*grid).reshape(-1, 2) * CELL
        x, y = (frames[:, axis, :2] @ centres.T + frames[:, axis, 2:] for axis in (0, 1))
        return self.shows(x, y).reshape(-1, *grid)

    def shows(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether there is data at each point."""
        shown = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        if self._valid is not None:
            shown[shown] = self._valid[y[shown].astype(int), x[shown].astype(int)]
        return shown

    def values_at(self, points: np.ndarray, spacings: np.ndarray) -> np.ndarray:
        """The plain values (n, k, m, channels) at points (n, k, m, 2), smoothed to each one's spacing."""
        values, depths = np.empty((*points.shape[:3], self.channels), np.float32), _depth(spacings)
        for depth in np.unique(depths).tolist():
            level, own = self._level(depth), points[depths == depth]
            if depth not in self._floats:
                self._floats[depth] = np.moveaxis(level.pixels, 2, 0).astype(np.float32, order="C")
            places = (
                own.reshape(len(own), -1, 2) * (level.width / self.width, level.height / self.height) - 0.5
            )
            x, y = np.moveaxis(places.clip(0, (level.width - 1, level.height - 1)), 2, 0).astype(
                np.float32, order="C"
            )
            for channel, plane in enumerate(self._floats[depth]):
                seen = cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                values[depths == depth, ..., channel] = seen.reshape(own.shape[:3])
        return values

    def shows_any(self, xyxy: np.ndarray) -> np.ndarray:
        """Whether there is data in each upright box, by a few points well inside it."""
        xyxy, shares = self.clipped(xyxy), np.array([0.25, 0.5, 0.75])
        x, y = (xyxy[:, [k]] + shares * (xyxy[:, [k + 2]] - xyxy[:, [k]]) for k in (0, 1))
        return self.shows(x.repeat(3, axis=1), np.tile(y, 3)).sum(axis=1) > 0

    @property
    def last(self) -> np.ndarray:
        """The centre of the last pixel."""
        return np.array([self.width, self.height]) - 0.5

    def window(self, xyxy: np.ndarray) -> np.ndarray:
        left, top, right, bottom = np.rint(self.clipped(xyxy)).astype(int)
        return self._levels[0].window(slice(top, bottom), slice(left, right))

    def clipped(self, xyxy: np.ndarray) -> np.ndarray:
        return np.clip(xyxy, 0, [self.width, self.height] * 2)

    def _patches_at(self, depth: int, frames: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        level = self._level(depth)
        shrink = np.array([level.width / self.width, level.height / self.height, 1])
        planes = level.patches(shrink[:, None] * frames, shape)
        _tone(planes.reshape(-1))
        return planes

    def _level(self, depth: int) -> PatchSource:
        with self._growing:
            while len(self._levels) <= depth:
                shrink = _STEP ** len(self._levels)
                width, height = max(1, round(self.width / shrink)), max(1, round(self.height / shrink))
                self._levels.append(PatchSource(_resized(self._levels[-1].pixels, width, height)))
        return self._levels[depth]


def _resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """The exact variant rounds once, so it commutes with quarter turns."""
    if pixels.shape[2] == 3:  # OpenCV resizes four channels in half the time of three.
        resized = _resized(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), width, height)
        return cv2.cvtColor(resized, cv2.COLOR_RGBA2RGB)
    return cv2.resize(pixels, (width, height), None, 0, 0, cv2.INTER_LINEAR_EXACT).reshape(height, width, -1)


def _depth(shrink: np.ndarray) -> np.ndarray:
    return np.maximum(np.log(shrink) / np.log(_STEP), 0).astype(int)


def untoned(planes: np.ndarray) -> np.ndarray:
    """The whole values 0..255 that toned planes stand for."""
    return np.clip(np.rint(np.exp((planes + _MIDDLE) / _GAIN) - _FLOOR), 0, 255)


def roots(planes: np.ndarray) -> np.ndarray:
    """Twice the square roots of the values from 0 to 1, on which noise is about even."""
    return np.exp(planes * np.float32(0.5 / _GAIN) + np.float32(0.5 * _MIDDLE / _GAIN - np.log(255 / 4) / 2))


def relit(planes: np.ndarray, gamma: np.ndarray, contrast: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Toned planes in other light. The first two are (n, 1), and the gains (n, channels)."""
    values = (np.exp((planes + _MIDDLE) / _GAIN) - _FLOOR).clip(1e-3) / 255
    values = values ** gamma[..., None, None] * (255 * gains[..., None, None])
    mean = values.mean(axis=(2, 3), keepdims=True)
    values = np.ascontiguousarray((mean + contrast[..., None, None] * (values - mean)).clip(0, 255))
    _tone(values.reshape(-1))
    return values


@compiled
def _tone(values: np.ndarray) -> None:
    """log(x / p) = 2 artanh((x − p) / (x + p)), whose series vectorises. It is within 0.003."""
    offset = np.float32(_GAIN * np.log(_PIVOT) - _MIDDLE)
    for k in range(len(values)):
        z = (values[k] + np.float32(_FLOOR - _PIVOT)) / (values[k] + np.float32(_FLOOR + _PIVOT))
        series = np.float32(0)
        for power in (9, 7, 5, 3, 1):
            series = series * z * z + np.float32(2 * _GAIN / power)
        values[k] = offset + series * z
