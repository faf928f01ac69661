"""Kernel ridge regression, and the choice of its ridge by leaving out one example at a time."""

from dataclasses import dataclass

import numpy as np

# With less, the weights grow until their rounding shows in the predictions.
_RIDGES = np.logspace(-9.5, 1, 22)


def whitening(gram: np.ndarray) -> np.ndarray:
    """M, for which kernel(rows, landmarks) @ M are features whose inner products are the kernel's."""
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    kept = values > max(1e-14 * values[-1], 1e-300)
    return vectors[:, kept] / np.sqrt(values[kept])


@dataclass(frozen=True)
class Choice:
    error: float
    """The mean absolute error on an example that was left out."""
    ridge: float


def choose_ridge(features: np.ndarray, targets: np.ndarray, count: int, ridge: float | None) -> Choice:
    """Both have equally many rows for each of `count` examples, which are left out together."""
    values, vectors = np.linalg.eigh(features.T @ features)
    projected, block = features @ vectors, len(features) // count
    along, blocks = projected.T @ targets, projected.reshape(count, block, -1)
    scale, choices = values.sum() / len(features) * block or 1.0, []
    for tried in scale * _RIDGES[:: 1 if block <= 3 else 2] if ridge is None else [ridge]:
        gains = 1 / (values.clip(0) + tried)
        residuals = (targets - projected @ (gains[:, None] * along)).reshape(count, block, -1)
        kept = np.eye(block) * (1 + 1e-12) - (blocks * gains) @ blocks.mT
        choices.append(Choice(float(np.abs(np.linalg.solve(kept, residuals)).mean()), float(tried)))
    return min(choices, key=lambda choice: choice.error)
