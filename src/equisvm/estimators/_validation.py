"""Checks of the settings and inputs that the learners share."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state

from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME
from equisvm.transforms.base import require_transforms


def check_number(name: str, value: Any, low: float = 0, high: float = math.inf, whole: bool = False) -> None:
    """Require a finite number in low..high."""
    if isinstance(value, Integral if whole else Real) and low <= value <= high and math.isfinite(value):  # type: ignore[operator]
        return
    bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    raise EquisvmError(f"{name} must be a {'whole ' * whole}number {bounds}, not {value!r}.")


def check_positive(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise EquisvmError(f"{name} must be a number above 0, not {value!r}.")


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if not np.isscalar(value) or value not in choices:
        raise EquisvmError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_solver_settings(estimator: Any, optional_C: bool = False) -> None:
    """The settings that every learner has."""
    if estimator.C is not None or not optional_C:
        check_positive("C", estimator.C)
    check_positive("tol", estimator.tol)
    check_number("max_iter", estimator.max_iter, low=1, whole=True)
    check_number("worst_fraction", estimator.worst_fraction, high=1)
    if estimator.n_jobs is not None and (not isinstance(estimator.n_jobs, Integral) or estimator.n_jobs == 0):
        raise EquisvmError(f"n_jobs must be None or a whole number other than 0, not {estimator.n_jobs!r}.")
    if estimator.transforms is None:
        return
    if require_transforms(estimator.transforms).is_continuous and estimator.worst_fraction > 0:
        raise EquisvmError(
            f"A continuous range allows only worst_fraction=0, not {estimator.worst_fraction}. "
            "Give the range steps=, or set worst_fraction=0."
        )


def check_kernel(estimator: Any, kernels: Sequence[str]) -> None:
    check_choice("kernel", estimator.kernel, kernels)
    if isinstance(estimator.gamma, str):
        check_choice("gamma", estimator.gamma, ("scale", "auto"))
    elif estimator.gamma is not None:
        check_positive("gamma", estimator.gamma)
    for name in ("degree", "n_components"):
        check_number(name, getattr(estimator, name), low=1, whole=True)
    check_number("coef0", estimator.coef0)


def check_features(features: Any) -> None:
    is_usable = (
        callable(features)
        or hasattr(features, "transform")
        or (isinstance(features, str) and features.lower() == NAME)
    )
    if features is not None and (isinstance(features, type) or not is_usable):
        raise EquisvmError(
            f'features must be a transformer such as HOG(cell=4), a function of a batch, "{NAME}" or None, '
            f"not {features!r}."
        )


def checked_sample_weight(sample_weight: ArrayLike | None, count: int) -> np.ndarray:
    if sample_weight is None or isinstance(sample_weight, Real):
        sample_weight = np.full(count, 1.0 if sample_weight is None else sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise EquisvmError(f"sample_weight needs the shape ({count},), but has {weights.shape}.")
    if (weights < 0).any() or not weights.any():
        raise EquisvmError("sample_weight must not be negative, and at least one weight must be above zero.")
    return weights


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31))
