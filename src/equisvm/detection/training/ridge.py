"""Ridge regressions, by conjugate gradients: their penalties are strong, so a few steps are enough.

A penalty is relative to the mean variance of a feature, summed over the rows. Intercepts come last.
"""

from collections.abc import Callable

import numpy as np

_TOLERANCE = 1e-3
"""Of the residual. The predictions are then much nearer to the exact ones than those are to the truth."""


def equivariant_ridge(
    features: np.ndarray, targets: np.ndarray, permutations: np.ndarray, responses: np.ndarray, penalty: float
) -> np.ndarray:
    """Weights (d + 1, k), fitted as if on every copy under a finite group.

    Element g permutes the features by `permutations[g]` and multiplies the targets by `responses[g]`.
    """
    feature_mean = features.mean(axis=0)[permutations].mean(axis=0)
    target_mean = (responses @ targets.mean(axis=0)).mean(axis=0)
    rows, moves = features - feature_mean, responses.swapaxes(1, 2).astype(np.float32)

    def moments(values: np.ndarray) -> np.ndarray:
        return ((values.T @ rows).T[permutations] @ moves).mean(axis=0)

    weights = _solved(rows, moments, targets - target_mean, penalty)
    return np.vstack([weights, target_mean - feature_mean @ weights]).astype(np.float32)


def ridge_by_fold(features: np.ndarray, targets: np.ndarray, used: np.ndarray, penalty: float) -> np.ndarray:
    """Weights (folds, d + 1, k), each from the rows that `used` (folds, n) marks. All share the means."""
    feature_mean, target_mean = features.mean(axis=0), targets.mean(axis=0)
    rows, taught = features - feature_mean, used.T.repeat(targets.shape[1], axis=1)
    side_by_side = np.tile(targets - target_mean, len(used))
    weights = _solved(rows, lambda values: ((values * taught).T @ rows).T, side_by_side, penalty)
    return np.array(
        [np.vstack([own, target_mean - feature_mean @ own]) for own in np.hsplit(weights, len(used))]
    )


def _solved(
    rows: np.ndarray, moments: Callable[[np.ndarray], np.ndarray], targets: np.ndarray, penalty: float
) -> np.ndarray:
    """The W for which moments(rows W) + λW = moments(targets)."""
    from scipy.sparse.linalg import LinearOperator, cg

    depth, right = rows.shape[1], moments(targets.astype(np.float32)).ravel()
    strength = np.float32(penalty * np.vecdot(rows, rows).sum() / depth + 1e-3)

    def product(weights: np.ndarray) -> np.ndarray:
        return moments(rows @ weights.reshape(depth, -1)).ravel() + strength * weights

    operator = LinearOperator((len(right), len(right)), product, dtype=np.float32)
    scale = np.abs(right).max() or np.float32(1)  # The squares of tiny moments would vanish in float32.
    return scale * cg(operator, right / scale, rtol=_TOLERANCE)[0].reshape(depth, -1)
