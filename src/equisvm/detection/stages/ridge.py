"""Ridge regression whose output moves with its input."""

import numpy as np


def equivariant_ridge(
    features: np.ndarray, targets: np.ndarray, permutations: np.ndarray, responses: np.ndarray, penalty: float
) -> np.ndarray:
    """Weights (d + 1, k), the intercept last, fitted as if on every copy under a finite group.

    Element g permutes the features by `permutations[g]` and multiplies the targets by `responses[g]`.
    The penalty is relative to the mean variance of a feature, summed over the copies.
    """
    from scipy.linalg import solve

    feature_mean = features.mean(axis=0)[permutations].mean(axis=0)
    target_mean = (responses @ targets.mean(axis=0)).mean(axis=0)
    centred = features - feature_mean
    own_gram = centred.T @ centred
    own_moments = centred.T @ (targets - target_mean).astype(np.float32)
    gram = sum(own_gram.take(order, axis=0).take(order, axis=1) for order in permutations)
    moments = sum(
        own_moments[order] @ response.T for order, response in zip(permutations, responses, strict=True)
    )
    gram = np.asarray(gram, dtype=float)
    gram[np.diag_indices_from(gram)] += penalty * np.trace(gram) / len(gram) + 1e-6
    weights = solve(gram, moments, assume_a="pos", check_finite=False)
    return np.vstack([weights, target_mean - feature_mean @ weights]).astype(np.float32)


def predict(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    return features @ weights[:-1] + weights[-1]
