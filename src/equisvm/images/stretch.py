"""The stretch of 16-bit and float values over 8 bits.

A thermal camera uses a few hundred of its 65,536 levels, and they drift from frame to frame. So the offset
follows each image's median, while the gain is that of the training images, unless the image is clearly
on another scale. Stretching each image by its own range would turn an empty frame's noise into texture.
"""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from equisvm.images.raster import Raster, Window
from equisvm.images.source import Pixels

_SAMPLED_SIDE = 1024
_PATCH_SIDE = 128
_MEASURED_PIXELS = 100_000
_MOST_OBJECTS = 64
_HEADROOM = 1.1
_NOISE_TOLERANCE = 2.0


@dataclass(frozen=True)
class Levels:
    """The values of one image, for each channel, with single hot and dead pixels left out."""

    median: np.ndarray
    bulk: np.ndarray
    """(2, channels): the 1st and 99th percentiles."""
    extremes: np.ndarray
    """(2, channels): the 0.02th and 99.98th."""
    noise: np.ndarray
    """The usual difference between a pixel and its neighbours."""


@dataclass(frozen=True)
class Profile:
    """The values of the training images, for each channel."""

    below: tuple[float, ...]
    """How far below the median is black."""
    span: tuple[float, ...]
    """How far above black is white."""
    noise: tuple[float, ...]

    def black_and_white(self, levels: Levels) -> tuple[np.ndarray, np.ndarray]:
        """The values of an image that become 0 and 255."""
        below, span, noise = np.array([self.below, self.span, self.noise])
        has_noise = (noise > 0) & (levels.noise > 0)
        by_noise = np.divide(levels.noise, noise, out=np.ones_like(span), where=has_noise)
        by_noise[(by_noise > 1) & (by_noise < _NOISE_TOLERANCE)] = 1
        by_bulk, by_extremes = np.ptp(levels.bulk, axis=0) / span, np.ptp(levels.extremes, axis=0) / span
        # Never much noisier than in training, the bulk always inside, and amplified only while all fits.
        scale = np.maximum.reduce([by_noise, by_bulk, np.minimum(by_extremes * _HEADROOM, 1)])
        black = levels.median - below * scale
        black = np.minimum(np.maximum(black, levels.bulk[1] - span * scale), levels.bulk[0])
        return black, black + span * scale


def profile_of(levels: Levels, objects: np.ndarray | None = None) -> Profile:
    """The range that holds an image's bulk and its `objects` (n, channels), however rare those are."""
    low, high = levels.extremes
    if objects is not None and len(objects):
        darkest, brightest = np.percentile(objects, [1, 99], axis=0)
        low, high = np.minimum(levels.bulk[0], darkest), np.maximum(levels.bulk[1], brightest)
    span = np.where(high > low, high - low, np.maximum(4 * levels.noise, 1e-6 * (1 + abs(levels.median))))
    below = levels.median - (low + high) / 2 + span * _HEADROOM / 2
    return Profile(*(tuple(values.tolist()) for values in (below, span * _HEADROOM, levels.noise)))


def sample_patches(raster: Raster) -> list[Pixels]:
    patches = [raster.read(window) for window in _sample_windows(raster)]
    if len(patches) > 1 and not any(valid is None or valid.any() for _, valid in patches):
        # The grid missed all the data, as it may when a mosaic follows a river.
        reduction = math.sqrt(raster.width * raster.height) / 1024
        return [raster.read(size=(math.ceil(raster.width / reduction), math.ceil(raster.height / reduction)))]
    return patches


def _sample_windows(raster: Raster) -> list[Window]:
    """The whole of a small image, and an even grid of patches of a large one."""
    if raster.width * raster.height <= 2 * _SAMPLED_SIDE**2:
        return [Window(0, 0, raster.width, raster.height)]
    count = _SAMPLED_SIDE // _PATCH_SIDE
    width, height = min(raster.width, _PATCH_SIDE), min(raster.height, _PATCH_SIDE)
    centres = (np.arange(count) + 0.5) / count
    tops, lefts = centres * (raster.height - height), centres * (raster.width - width)
    return [Window(int(left), int(top), width, height) for top, left in product(tops, lefts)]


def object_windows(raster: Raster, boxes: np.ndarray) -> list[Window]:
    windows = []
    for box in boxes[:: len(boxes) // _MOST_OBJECTS + 1]:
        left, top, right, bottom = np.clip(np.rint(box), 0, [raster.width, raster.height] * 2).astype(int)
        if right > left and bottom > top:
            windows.append(Window(left, top, min(right - left, 512), min(bottom - top, 512)))
    return windows


def measure(patches: list[Pixels]) -> Levels | None:
    """The levels of patches of one image, or None if they hold no data."""
    smooth, residual = despeckled(patches)
    if len(smooth) == 0:
        return None
    step = len(smooth) // _MEASURED_PIXELS | 1  # Odd, so as not to follow the columns of an even width.
    smooth, residual = smooth[::step], residual[::step]
    lowest, low, median, high, highest = np.percentile(smooth, [0.02, 1, 50, 99, 99.98], axis=0)
    # A mean, because the median of whole numbers jumps; trimmed, to leave out edges and hot pixels.
    noise = np.minimum(residual, np.percentile(residual, 90, axis=0)).mean(axis=0, dtype=float)
    return Levels(
        median.astype(float), np.array([low, high], float), np.array([lowest, highest], float), noise
    )


def despeckled(patches: list[Pixels]) -> tuple[np.ndarray, np.ndarray]:
    """The valid pixels (n, channels) after a 3 x 3 median, and how far it moved each."""
    smooth, residual = [], []
    for pixels, valid in patches:
        values = pixels.astype(np.float32)
        keep = slice(None) if valid is None else valid.ravel()
        if valid is not None and valid.any():
            values[~valid] = np.median(values[valid], axis=0)
        filtered = np.dstack([cv2.medianBlur(channel, 3) for channel in cv2.split(values)])
        smooth.append(filtered.reshape(-1, values.shape[2])[keep])
        residual.append(np.abs(values.reshape(-1, values.shape[2])[keep] - smooth[-1]))
    return np.concatenate(smooth), np.concatenate(residual)


def stretched(pixels: np.ndarray, black: np.ndarray, white: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.subtract(pixels, black.astype(np.float32), dtype=np.float32)
        values *= (255 / (white - black)).astype(np.float32)
    np.fmin(np.fmax(values, 0, out=values), 255, out=values)  # Unlike clip, these also remove NaN.
    return np.rint(values, out=values).astype(np.uint8)
