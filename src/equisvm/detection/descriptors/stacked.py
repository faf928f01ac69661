"""What the heatmap sees: three stages of features on one grid, whitened, and the bands beside them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equisvm._compiled import compiled, subroutine
from equisvm.detection.config import CELL, Stack
from equisvm.detection.descriptors.encoder import Encoder
from equisvm.detection.geometry.pyramid import Patches
from equisvm.features.resnet import ResNet


@dataclass(frozen=True, eq=False)
class StackedDescriptor:
    encoder: Encoder
    projection: np.ndarray
    """(the stages' channels + 1, k), with the offset last."""
    bands: np.ndarray
    """(channels, channels), which whitens them."""

    @property
    def depth(self) -> int:
        return self.projection.shape[1] + len(self.bands) + 1

    def dense(self, patches: Patches) -> np.ndarray:
        """The grid is a multiple of four cells. Each stage is projected while it is still coarse."""
        values = self.encoder.values(patches)
        stages = self.encoder.stages(patches, values)
        projection = np.pad(self.projection, ((0, 0), (0, len(self.bands) + 1)))
        *blocks, offset = np.split(projection, np.cumsum(self.encoder.depths))
        fine, middle, coarse = map(_projected, stages, blocks)
        coarse += offset
        _add_doubled(coarse, middle)
        _add_doubled(middle, fine)
        fine[..., self.projection.shape[1] : -1] = _cell_means(values) @ self.bands
        fine[..., -1] = np.float32(Stack.HIDDEN) * ~patches.shown
        return fine

    @classmethod
    def fit(cls, network: ResNet | None, patches: Patches) -> Self:
        encoder = Encoder.fit(network, patches)
        values = encoder.values(patches)
        fine, middle, coarse = encoder.stages(patches, values)
        doubled = np.zeros((*middle.shape[:3], coarse.shape[3]), np.float32)
        _add_doubled(np.ascontiguousarray(coarse), doubled)
        rows = np.concatenate([fine[:, ::2, ::2], middle, doubled], axis=-1)[patches.shown[:, ::2, ::2]]
        mean, spreads = rows.mean(axis=0), rows.std(axis=0) + np.float32(0.05)
        rows = (rows - mean) / spreads
        variances, axes = (part[..., -Stack.DEPTH :] for part in np.linalg.eigh(rows.T @ rows / len(rows)))
        # Halfway to whitening, which would amplify the features that hardly ever fire.
        variances = variances.clip(1e-2)
        basis = axes / variances**0.25 / spreads[:, None] / np.sqrt(variances).mean() ** 0.5
        colours = _cell_means(values)[patches.shown]
        variances, axes = np.linalg.eigh(colours.T @ colours / len(colours))
        bands = Stack.BAND_WEIGHT * axes / np.sqrt(variances + 0.01)
        return cls(encoder, np.vstack([basis, -mean @ basis]), bands.astype(np.float32))


def _projected(maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (maps.reshape(-1, maps.shape[-1]) @ weights).reshape(*maps.shape[:3], -1)


def _cell_means(planes: np.ndarray) -> np.ndarray:
    """(n, channels, h, w) to (n, rows, columns, channels)."""
    count, channels, height, width = planes.shape
    tall = planes.reshape(count, channels, height // CELL, CELL, width).sum(axis=3)
    means = tall.reshape(-1, CELL) @ np.full(CELL, 1 / CELL**2, np.float32)
    return np.moveaxis(means.reshape(count, channels, height // CELL, width // CELL), 1, -1)


@compiled
def _add_doubled(coarse: np.ndarray, fine: np.ndarray) -> None:
    """A strided convolution centres its cell i on the cell 2 i of the stage before."""
    count, rows, columns, _ = coarse.shape
    for n in range(count):
        for y in range(2 * rows):
            above, below = coarse[n, y // 2], coarse[n, min((y + 1) // 2, rows - 1)]
            for x in range(2 * columns):
                left, right = x // 2, min((x + 1) // 2, columns - 1)
                _add_mean(above[left], above[right], below[left], below[right], fine[n, y, x])


@subroutine
def _add_mean(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, total: np.ndarray) -> None:
    for k in range(len(total)):
        total[k] += np.float32(0.25) * (a[k] + b[k] + c[k] + d[k])
