"""Clouds of differing sizes. Inside the library they are one array, filled up with NaN."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import validate_data

from equisvm.errors import EquisvmError

_WAVES = 512


def is_ragged(X: Any) -> bool:
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1)
    return is_list and all(np.ndim(each) == 2 for each in X) and len(set(map(len, X))) > 1


def checked_inputs(estimator: Any, X: Any, ragged: bool, **options: Any) -> Any:
    """What scikit-learn's `validate_data` gives."""
    if not ragged:
        return validate_data(estimator, X, allow_nd=True, **options)
    clouds = [np.asarray(cloud, float) for cloud in X]
    if len({cloud.shape[1:] for cloud in clouds}) != 1 or clouds[0].ndim != 2 or not all(map(len, clouds)):
        raise EquisvmError("Clouds are arrays (points, d), each with a point or more, and all with one d.")
    filled = np.full((len(clouds), max(map(len, clouds)), clouds[0].shape[1]), np.nan)
    for row, cloud in zip(filled, clouds, strict=True):
        assert_all_finite(cloud, input_name="X")
        row[: len(cloud)] = cloud
    if "y" not in options:
        return filled
    return filled, validate_data(estimator, np.zeros((len(clouds), 1)), **options)[1]


class OfClouds(BaseEstimator):
    """The user's features, which get a list. By default a Gaussian kernel's mean over the points."""

    def __init__(self, features: Any) -> None:
        self.features = features

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.features_ = (
            clone(self.features).fit(_listed(X), y) if hasattr(self.features, "fit") else self.features
        )
        spread = np.sqrt(np.nanvar(X, axis=(0, 1)).sum()) or 1.0
        self.waves_ = np.random.default_rng(0).normal(0, 2.5 / spread, (X.shape[2], _WAVES))
        return self

    def transform(self, X: np.ndarray) -> Any:
        if self.features is not None:
            return getattr(self.features_, "transform", self.features_)(_listed(X))
        means = np.array([np.exp(1j * (cloud @ self.waves_)).mean(axis=0) for cloud in _listed(X)])
        return np.hstack([means.real, means.imag]) / _WAVES**0.5


def _listed(X: np.ndarray) -> list[np.ndarray]:
    return [cloud[~np.isnan(cloud[:, 0])] for cloud in X]
