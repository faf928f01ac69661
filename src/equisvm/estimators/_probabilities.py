"""Probabilities from scores: one factor, which best explains the labels of held-out examples."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold

from equisvm.errors import EquisvmError

from ._joint_features import take

_FOLDS = 5


def by_class(scores: np.ndarray) -> np.ndarray:
    return np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores


def fitted_sharpness(
    model: Any,
    X: Any,
    y: np.ndarray,
    sample_weight: Any,
    tracks: Any,
    owners: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """A track stays in one fold. A fold counts only if the rest still has every class."""
    scores, labels = [], []
    X = X if isinstance(X, list) or hasattr(X, "iloc") else np.asarray(X)
    with warnings.catch_warnings(action="ignore"):  # The whole fit has said it all.
        most = max(len(np.unique(owners[y == label])) for label in np.unique(y))
        folds = StratifiedGroupKFold(
            max(min(_FOLDS, most), 2), shuffle=True, random_state=rng.integers(2**31)
        )
        for rest, held in folds.split(y, y, owners) if most > 1 else ():
            if len(held) and len(np.unique(y[rest])) == len(np.unique(y)):
                extras = (
                    own if own is None or np.isscalar(own) else np.asarray(own)[rest]
                    for own in (sample_weight, tracks)
                )
                part = clone(model).set_params(probability=False, verbose=False, tol=max(model.tol, 0.02))
                scores.append(
                    by_class(part.fit(take(X, rest), y[rest], *extras).decision_function(take(X, held)))
                )
                labels.append(np.searchsorted(model.classes_, y[held]))
    if not scores:
        raise EquisvmError("probability=True holds examples out, so it needs two or more of each class.")
    every, right = np.vstack(scores), np.concatenate(labels)
    # As in Platt's method, so few examples cannot make it certain.
    doubt = 1 / (len(right) + 2)
    targets = (1 - doubt) * np.eye(every.shape[1])[right] + doubt / every.shape[1]
    best = minimize_scalar(
        lambda log: -(targets * log_softmax(np.exp(log) * every, axis=1)).sum(), bounds=(-8, 12)
    )
    return float(np.exp(best.x))
