"""What the other candidates of an image say of each one.

The objects of one image share its light, its camera and its height, so they are more like each other than
like the labelled ones. The same holds for its clutter.
"""

import numpy as np

from equisvm.detection.stages.patches import chunks
from equisvm.detection.stages.poses import sizes

_MOST_WITNESSES = 1000
_CHUNK = 1024
_PULL, _SHARPNESS, _OWN_LIKENESS = 0.3, 15.0, 0.46
"""A margin moves up to this share of the way to those of its likes. It moves half as far when they are as
much like it, together, as one of this cosine."""
_SIZE_WEIGHT, _SIZE_SPREAD = 0.35, 0.2
_USUAL_AGREEMENT, _USUAL_COUNT = 0.7, 0.5


def from_looks(poses: np.ndarray, margins: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Margins that have moved towards those of candidates elsewhere that look the same."""
    looks = features / (np.linalg.norm(features, axis=1, keepdims=True) + np.float32(1e-6))
    witnesses = np.argsort(-margins, kind="stable")[:_MOST_WITNESSES]
    moved = margins.copy()
    for rows in chunks(len(poses), _CHUNK):
        weights = np.exp(_SHARPNESS * (looks[rows] @ looks[witnesses].T - _OWN_LIKENESS))
        weights *= _apart(poses[rows], poses[witnesses], 0.6)
        total = weights.sum(axis=1)
        moved[rows] += _PULL * (weights @ margins[witnesses] - total * margins[rows]) / (total + 1)
    return moved


def from_sizes(
    poses: np.ndarray, margins: np.ndarray, sure: np.ndarray, sure_margins: np.ndarray
) -> np.ndarray:
    """Margins that favour the sizes of the detections `sure`, which are sorted best first."""
    sure, trust = sure[:_MOST_WITNESSES], np.clip(sure_margins[:_MOST_WITNESSES], 0, 1)
    moved = margins.copy()
    for rows in chunks(len(poses), _CHUNK):
        weights = trust * _apart(poses[rows], sure, 0.4)
        steps = np.log(sizes(poses[rows]))[:, None] - np.log(sizes(sure))
        agreement = np.exp(-0.5 * (steps / _SIZE_SPREAD) ** 2) - _USUAL_AGREEMENT
        moved[rows] += _SIZE_WEIGHT * (weights * agreement).sum(axis=1) / (weights.sum(axis=1) + _USUAL_COUNT)
    return moved


def _apart(poses: np.ndarray, others: np.ndarray, lengths: float) -> np.ndarray:
    """Whether each pair is so many lengths apart, and thus not one object seen twice."""
    squared = (poses[:, :1] - others[:, 0]) ** 2 + (poses[:, 1:2] - others[:, 1]) ** 2
    return squared > (lengths * others[:, 2:4].max(axis=1)) ** 2
