"""Moving the sides of an upright box onto its object.

The network's cells are too coarse for that, and its sizes lean towards those of its levels. Here the box is
stretched to a square, whatever its size and shape, so a ridge regression has no mean to lean towards.
"""

import numpy as np

from equisvm import boxes
from equisvm.detection.config import CELL, Sides
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors.hog import cells_of
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import PLANE, centres, moved
from equisvm.detection.table import chunks, flat
from equisvm.detection.training.objective import predict

_SQUARE = np.array([-0.5, -0.5, 0.5, 0.5])


def row_length(channels: int) -> int:
    return _rows(Pyramid(np.zeros((1, 1, channels), np.uint8)), np.eye(3)[None]).shape[1]


def refined(weights: np.ndarray, pyramid: Pyramid, xyxy: np.ndarray) -> np.ndarray:
    """Most of the way, since the heads saw what the edges do not show."""
    result = xyxy.copy()
    for _ in range(Sides.STEPS):
        for chunk in chunks(len(xyxy)):
            steps = predict(weights, _rows(pyramid, _frames(result[chunk]))).clip(-0.4, 0.4)
            result[chunk] += steps * np.tile(result[chunk, 2:] - result[chunk, :2], 2)
        result = pyramid.clipped(result)
    return xyxy + Sides.SHARE * (result - xyxy)


def fit_sides(data: TrainingSet, trained: np.ndarray) -> np.ndarray:
    """Weights (folds, d + 1, 4). `trained` (folds, objects) says which objects each may learn from."""
    from scipy.linalg import solve

    rng, elements = data.random("sides"), data.symmetry.of_window()
    owner = np.resize(rng.permutation(np.flatnonzero(~data.objects.from_point)), Sides.COPIES)
    true = data.objects.xyxy[owner]
    errors = rng.normal(size=true.shape) + rng.normal(size=(len(true), 1)) * 1.4 * _SQUARE
    seen = true + Sides.ERROR * errors.clip(-2.5, 2.5) * np.tile(true[:, 2:] - true[:, :2], 2)
    frames = _frames(seen) @ elements[rng.integers(len(elements), size=len(true))]
    corners = moved(np.linalg.inv(frames)[:, None], true.reshape(-1, 2, 2))
    steps = (boxes.enclosing(corners) / Sides.LENGTH - _SQUARE).clip(-0.6, 0.6).astype(np.float32)
    rows = data.describe(
        Rois(data.objects.crop[owner], frames, owner), lambda image, part: _rows(image, part.poses)
    )
    mean_row, mean_step = rows.mean(axis=0), steps.mean(axis=0)
    rows -= mean_row
    gram = rows.T @ rows
    gram[np.diag_indices_from(gram)] += Sides.PENALTY * np.trace(gram) / len(gram) + 1e-3

    def without(left_out: np.ndarray) -> np.ndarray:
        others = rows[left_out]
        moments = rows.T @ ((steps - mean_step) * ~left_out[:, None])
        weights = solve(gram - others.T @ others, moments, assume_a="pos", check_finite=False)
        return np.vstack([weights, mean_step - mean_row @ weights])

    return np.array([without(~own[owner]) for own in trained])


def _frames(xyxy: np.ndarray) -> np.ndarray:
    frames = PLANE.element(shift=centres(xyxy))
    frames[:, [0, 1], [0, 1]] = np.maximum(xyxy[:, 2:] - xyxy[:, :2], 3) / Sides.LENGTH
    return frames


def _rows(pyramid: Pyramid, frames: np.ndarray) -> np.ndarray:
    """HOG, and how each cell differs from the middle, at full contrast."""
    patches = pyramid.patches(frames, (Sides.CELLS, Sides.CELLS))
    pooling = np.repeat(np.eye(Sides.CELLS, dtype=np.float32), CELL, axis=1) / CELL
    means = np.moveaxis(pooling @ patches.planes @ pooling.T, 1, -1)
    middle = slice(Sides.CELLS // 2 - 2, Sides.CELLS // 2 + 2)
    means -= means[:, middle, middle].mean(axis=(1, 2), keepdims=True)
    means /= np.sqrt(np.square(means).mean(axis=(1, 2, 3), keepdims=True)) + 3
    cells = np.concatenate(
        [means * (Sides.TONE_WEIGHT / pyramid.channels**0.5), cells_of(patches.planes)], -1
    )
    cells *= patches.shown[..., None]
    cells[..., -1] = 0.5 * ~patches.shown
    return flat(cells)
