"""What shows where an object ends: HOG, and how each cell differs from the middle of its patch."""

import numpy as np

from equisvm.detection.config import CELL, SideSettings
from equisvm.detection.descriptors.hog import cells_of
from equisvm.detection.geometry.pyramid import Patches


def toned_cells(patches: Patches) -> np.ndarray:
    """Of square patches, at full contrast."""
    _, channels, side, _ = patches.planes.shape
    pooling = np.repeat(np.eye(side // CELL, dtype=np.float32), CELL, axis=1) / CELL
    means = np.moveaxis(pooling @ patches.planes @ pooling.T, 1, -1)
    middle = slice(len(pooling) // 2 - 2, len(pooling) // 2 + 2)
    means -= means[:, middle, middle].mean(axis=(1, 2), keepdims=True)
    means /= np.sqrt(np.square(means).mean(axis=(1, 2, 3), keepdims=True)) + 3
    cells = np.concatenate(
        [means * (SideSettings.TONE_WEIGHT / channels**0.5), cells_of(patches.planes)], axis=-1
    )
    cells *= patches.shown[..., None]
    cells[..., -1] = 0.5 * ~patches.shown
    return cells
