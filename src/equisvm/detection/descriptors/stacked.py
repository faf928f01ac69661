"""What the heatmap sees: three stages of features on one grid, whitened, and the bands beside them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from equisvm._compiled import compiled, subroutine
from equisvm.detection.config import Stack
from equisvm.detection.descriptors.encoder import Encoder
from equisvm.detection.geometry.pyramid import Patches
from equisvm.features.integer_layer import IntegerLayer
from equisvm.features.quantised import QuantisedResNet
from equisvm.features.resnet import ResNet

CELL_STEP, CELL_ZERO = 1 / 16, 128
"""A cell's numbers are bytes, which count such steps from this zero."""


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
        stages, colours = self.encoder.encode(patches)
        fine, middle, coarse = (
            project(maps.reshape(-1, maps.shape[-1])).reshape(*maps.shape[:3], -1)
            for project, maps in zip(self._projections, stages, strict=True)
        )
        _add_doubled(coarse, middle)
        _add_doubled(middle, fine)
        fine[..., self.projection.shape[1] : -1] = colours @ self.bands
        fine[..., -1] = np.float32(Stack.HIDDEN) * ~patches.shown
        cells = np.empty(fine.shape, np.uint8)
        _round(fine.reshape(-1), cells.reshape(-1))
        return cells

    @cached_property
    def _projections(self) -> list[Callable[[np.ndarray], np.ndarray]]:
        """Of each stage's rows. They leave room for the bands, and each adds a share of the offset."""
        projection = np.pad(self.projection, ((0, 0), (0, len(self.bands) + 1)))
        *blocks, offset = np.split(projection, np.cumsum(self.encoder.depths))
        share = offset[0] / len(blocks)
        if not isinstance(self.encoder.network, QuantisedResNet):
            return [partial(_affine, block, share) for block in blocks]
        return [
            IntegerLayer.of(block * step, share).floats
            for block, step in zip(blocks, self.encoder.steps, strict=True)
        ]

    @classmethod
    def fit(cls, network: ResNet | None, patches: Patches) -> Self:
        encoder = Encoder.fit(network, patches)
        stages, colours = encoder.encode(patches)
        fine, middle, coarse = (
            maps * np.float32(step) for maps, step in zip(stages, encoder.steps, strict=True)
        )
        doubled = np.zeros((*middle.shape[:3], coarse.shape[3]), np.float32)
        _add_doubled(np.ascontiguousarray(coarse), doubled)
        rows = np.concatenate([fine[:, ::2, ::2], middle, doubled], axis=-1)[patches.shown[:, ::2, ::2]]
        mean, spreads = rows.mean(axis=0), rows.std(axis=0) + np.float32(0.05)
        rows = (rows - mean) / spreads
        variances, axes = (part[..., -Stack.DEPTH :] for part in np.linalg.eigh(rows.T @ rows / len(rows)))
        # Halfway to whitening, which would amplify the features that hardly ever fire.
        variances = variances.clip(1e-2)
        basis = axes / variances**0.25 / spreads[:, None] / np.sqrt(variances).mean() ** 0.5
        colours = colours[patches.shown]
        variances, axes = np.linalg.eigh(colours.T @ colours / len(colours))
        bands = Stack.BAND_WEIGHT * axes / np.sqrt(variances + 0.01)
        return cls(encoder, np.vstack([basis, -mean @ basis]), bands.astype(np.float32))


def _affine(matrix: np.ndarray, offset: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows @ matrix + offset


@compiled
def _round(values: np.ndarray, cells: np.ndarray) -> None:
    for k in range(len(values)):
        steps = values[k] * np.float32(1 / CELL_STEP) + np.float32(CELL_ZERO + 0.5)
        cells[k] = np.uint8(min(max(steps, np.float32(0)), np.float32(255)))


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
