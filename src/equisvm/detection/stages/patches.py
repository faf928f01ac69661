"""Patches of an image that are turned and scaled to lie along a pose."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from equisvm.detection.stages import cells
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.poses import frames
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.rows import Rows
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import cell_centres

CHUNK = 64
"""Patches that are described together: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Patches(Rows):
    planes: np.ndarray
    """(n, channels, h, w), toned."""
    shown: np.ndarray
    """(n, rows, columns): whether each cell lies on data."""

    def cells(self) -> np.ndarray:
        return cells.hide(cells.describe(self.planes), self.shown)

    def amplified(self, gains: np.ndarray) -> "Patches":
        mean = self.planes.mean(axis=(2, 3), keepdims=True)
        return Patches(mean + gains[:, None, None, None] * (self.planes - mean), self.shown)

    def grey(self) -> np.ndarray:
        return self.planes.mean(axis=1)


def cut(pyramid: Pyramid, elements: np.ndarray, rows: int, columns: int) -> Patches:
    """Patches of so many cells, through similarities from each patch to the image."""
    planes = pyramid.patches(elements, (rows * CELL, columns * CELL))
    return Patches(planes, _shown(pyramid, elements, rows, columns))


def along(pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> Patches:
    return cut(pyramid, frames(poses, shape.size_in_patch), *shape.patch_cells)


def cells_along(pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> Iterator[np.ndarray]:
    """The flat cells along many poses, in chunks. Geometry holds Python's lock, so it is done at once."""
    (rows, columns), elements = shape.patch_cells, frames(poses, shape.size_in_patch)
    shown = _shown(pyramid, elements, rows, columns)
    for chunk in chunks(len(poses)):
        planes = pyramid.patches(elements[chunk], (rows * CELL, columns * CELL))
        yield flat(Patches(planes, shown[chunk]).cells())


def _shown(pyramid: Pyramid, elements: np.ndarray, rows: int, columns: int) -> np.ndarray:
    centres = cell_centres(rows, columns).reshape(-1, 2) * CELL
    x, y = (elements[:, axis, :2] @ centres.T + elements[:, axis, 2:] for axis in (0, 1))
    return pyramid.shows(x, y).reshape(-1, rows, columns)


def chunks(count: int, size: int = CHUNK) -> list[slice]:
    """There is one even of nothing, so that results keep their shape."""
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def flat(features: np.ndarray) -> np.ndarray:
    return features.reshape(len(features), np.prod(features.shape[1:]))
