"""What the heatmap sees: three stages of features on one grid, whitened, and the bands beside them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equisvm.detection.config import CELL, Hog, Stack
from equisvm.detection.descriptors.hog import cells_of
from equisvm.detection.geometry.pyramid import Patches, roots
from equisvm.features.resnet import STAGES, ResNet


@dataclass(frozen=True)
class StackedDescriptor:
    """Without a network, HOG at three scales stands in for its stages."""

    network: ResNet | None
    levels: np.ndarray
    """(channels + 1,): the mean root of each band in training, and their spread."""
    projection: np.ndarray
    """(the stages' channels + 1, k), with the offset last."""
    bands: np.ndarray
    """(channels, channels), which whitens them."""

    @staticmethod
    def stage_depths(network: ResNet | None, channels: int) -> list[int]:
        return [depth for depth, _ in STAGES.values()] if network else [Hog.BINS + channels + 2] * 3

    @property
    def depth(self) -> int:
        return self.projection.shape[1] + len(self.bands) + 1

    def dense(self, patches: Patches) -> np.ndarray:
        """The grid is a multiple of four cells. Each stage is projected while it is still coarse."""
        values = _standardised(patches, self.levels)
        fine, middle, coarse = _stages(self.network, patches, values)
        first, second = np.cumsum([fine.shape[-1], middle.shape[-1]])
        total = _doubled(_times(coarse, self.projection[second:-1]) + self.projection[-1])
        total = _doubled(total + _times(middle, self.projection[first:second]))
        total += _times(fine, self.projection[:first])
        bands = np.moveaxis(_shrunk(_shrunk(values)), 1, -1) @ self.bands
        return np.concatenate([total, bands, np.float32(Stack.HIDDEN) * ~patches.shown[..., None]], axis=-1)

    @classmethod
    def fit(cls, network: ResNet | None, patches: Patches) -> Self:
        shown = np.moveaxis(roots(patches.planes[..., ::CELL, ::CELL]), 1, -1)[patches.shown]
        spread = max(shown.var(axis=0).mean() ** 0.5, Stack.LEAST_SPREAD)
        levels = np.append(shown.mean(axis=0, dtype=float), spread).astype(np.float32)
        values = _standardised(patches, levels)
        fine, middle, coarse = _stages(network, patches, values)
        rows = np.concatenate([fine[:, ::2, ::2], middle, _doubled(coarse)], axis=-1)
        rows = rows[patches.shown[:, ::2, ::2]]
        mean, spreads = rows.mean(axis=0), rows.std(axis=0) + np.float32(0.05)
        rows = (rows - mean) / spreads
        variances, axes = (part[..., -Stack.DEPTH :] for part in np.linalg.eigh(rows.T @ rows / len(rows)))
        # Halfway to whitening, which would amplify the features that hardly ever fire.
        variances = variances.clip(1e-2)
        basis = axes / variances**0.25 / spreads[:, None] / np.sqrt(variances).mean() ** 0.5
        colours = np.moveaxis(_shrunk(_shrunk(values)), 1, -1)[patches.shown]
        variances, axes = np.linalg.eigh(colours.T @ colours / len(colours))
        bands = Stack.BAND_WEIGHT * axes / np.sqrt(variances + 0.01)
        return cls(network, levels, np.vstack([basis, -mean @ basis]), bands.astype(np.float32))


def _standardised(patches: Patches, levels: np.ndarray) -> np.ndarray:
    """What is hidden is zero, as the network's own padding is."""
    values = roots(patches.planes)
    values -= levels[:-1, None, None]
    values *= (patches.shown / levels[-1]).repeat(CELL, axis=2).repeat(CELL, axis=1)[:, None]
    return values


def _stages(network: ResNet | None, patches: Patches, values: np.ndarray) -> list[np.ndarray]:
    """Maps (n, rows, columns, depth) with cells of 4, 8 and 16 pixels."""
    if network is None:
        half = _shrunk(patches.planes)
        return [cells_of(planes) for planes in (patches.planes, half, _shrunk(half))]
    seen = values[:, :3] if values.shape[1] >= 3 else values.mean(axis=1, keepdims=True)
    maps = network.features(seen * np.float32(Stack.SPREAD) + np.float32(Stack.GREY))
    return [np.moveaxis(np.sqrt(each, out=each), 1, -1) for each in maps]


def _times(maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One product an image, which takes the network's layout as it is."""
    return (maps.reshape(len(maps), -1, maps.shape[-1]) @ weights).reshape(*maps.shape[:3], -1)


def _shrunk(planes: np.ndarray) -> np.ndarray:
    tall = planes[..., ::2, :] + planes[..., 1::2, :]
    return (tall[..., ::2] + tall[..., 1::2]) * np.float32(0.25)


def _doubled(maps: np.ndarray) -> np.ndarray:
    """A strided convolution centres its cell i on the cell 2 i of the stage before."""
    count, rows, columns, depth = maps.shape
    doubled, half = np.empty((count, 2 * rows, 2 * columns, depth), np.float32), np.float32(0.5)
    doubled[:, ::2, ::2], doubled[:, ::2, -1] = maps, maps[:, :, -1]
    np.multiply(maps[:, :, 1:] + maps[:, :, :-1], half, out=doubled[:, ::2, 1:-1:2])
    np.multiply(doubled[:, 2::2] + doubled[:, :-2:2], half, out=doubled[:, 1:-1:2])
    doubled[:, -1] = doubled[:, -2]
    return doubled
