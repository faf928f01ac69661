"""What the other candidates of an image say of each one.

The objects of one image share its light, its camera and its height, so they are more like each other than
like the labelled ones. The same holds for its clutter.
"""

import numpy as np

from equisvm.detection.config import Context
from equisvm.detection.geometry.similarities import sizes
from equisvm.detection.table import best_first, chunks


def from_looks(poses: np.ndarray, margins: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Margins that have moved towards those of candidates elsewhere that look the same."""
    looks = features / (np.linalg.norm(features, axis=1, keepdims=True) + np.float32(1e-6))
    witnesses = best_first(margins)[: Context.WITNESSES]
    moved = margins.copy()
    for rows in chunks(len(poses), Context.WITNESSES):
        weights = np.exp(Context.SHARPNESS * (looks[rows] @ looks[witnesses].T - Context.OWN_LIKENESS))
        weights *= _apart(poses[rows], poses[witnesses], 0.6)
        total = weights.sum(axis=1)
        moved[rows] += Context.PULL * (weights @ margins[witnesses] - total * margins[rows]) / (total + 1)
    return moved


def from_sizes(
    poses: np.ndarray, margins: np.ndarray, sure: np.ndarray, sure_margins: np.ndarray
) -> np.ndarray:
    """Margins that favour the sizes of the detections `sure`, which are sorted best first."""
    sure, trust = sure[: Context.WITNESSES], np.clip(sure_margins[: Context.WITNESSES], 0, 1)
    moved = margins.copy()
    for rows in chunks(len(poses), Context.WITNESSES):
        weights = trust * _apart(poses[rows], sure, 0.4)
        steps = np.log(sizes(poses[rows]))[:, None] - np.log(sizes(sure))
        agreement = np.exp(-0.5 * (steps / Context.SIZE_SPREAD) ** 2) - Context.USUAL_AGREEMENT
        total = weights.sum(axis=1) + Context.USUAL_COUNT
        moved[rows] += Context.SIZE_WEIGHT * (weights * agreement).sum(axis=1) / total
    return moved


def _apart(poses: np.ndarray, others: np.ndarray, lengths: float) -> np.ndarray:
    """Whether each pair is so many lengths apart, and thus not one object seen twice."""
    squared = (poses[:, :1] - others[:, 0]) ** 2 + (poses[:, 1:2] - others[:, 1]) ** 2
    return squared > (lengths * others[:, 2:4].max(axis=1)) ** 2
