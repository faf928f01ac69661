"""The equal-error rate of a ranking."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve

from equisvm.errors import EquisvmError


def equal_error_rate(y_true: ArrayLike, y_score: ArrayLike) -> float:
    """The share of false alarms at the threshold where it equals the share of misses.

    ``y_true`` (n,) has two classes, and the greater label should have the greater ``y_score`` (n,). The ROC
    curve is interpolated linearly, so tied scores count as they do in the area under it.
    """
    false_alarms, balance, _ = _errors(y_true, y_score)
    return float(np.interp(0, balance, false_alarms))


def equal_error_threshold(y_true: ArrayLike, y_score: ArrayLike) -> float:
    """A threshold, halfway between two scores, at which the two shares of errors are closest."""
    _, balance, thresholds = _errors(y_true, y_score)
    last_accepted = 1 + np.abs(balance[1:]).argmin()
    return float(thresholds[last_accepted : last_accepted + 2].mean())


def _errors(y_true: ArrayLike, y_score: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each threshold: the false alarms, their excess over the misses, and the threshold."""
    classes = np.unique(y_true)
    if len(classes) != 2:
        raise EquisvmError(f"The equal-error rate needs two classes, but y_true has {len(classes)}.")
    false_alarms, hits, thresholds = roc_curve(y_true, y_score, pos_label=classes[1], drop_intermediate=False)
    return false_alarms, false_alarms - (1 - hits), thresholds
