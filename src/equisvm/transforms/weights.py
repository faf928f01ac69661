"""The weights W(t)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet
from equisvm.transforms.wrapped import Wrapped


@dataclass(frozen=True, repr=False)
class Weighted(Wrapped):
    def __repr__(self) -> str:
        return self._as_call("weighted")

    def weight(self, codes: np.ndarray) -> np.ndarray:
        values, places = self._distinct_values(codes)
        return _checked(values)[places] * self.base.weight(codes)


def with_weights(base: TransformSet, weights: ArrayLike | Callable[[Any], float]) -> TransformSet:
    if callable(weights) and not base.is_listed:
        return Weighted(base, weights)
    count = base.listed_size("give a list of weights (or give a function of the element)")
    # Calling a function now leaves only numbers in the set, so it pickles even if given a lambda.
    listed = _checked([weights(element) for element in base.elements] if callable(weights) else weights)
    if len(listed) != count:
        raise EquisvmError(f"Expected {count} weights, one for each copy, got {len(listed)}.")
    if not listed.any():
        raise EquisvmError("Expected at least one weight above 0.")
    return Weighted(base, tuple(listed.tolist()))


def _checked(weights: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(weights, dtype=float)
    except (TypeError, ValueError):
        raise EquisvmError("Expected one number as the weight of each copy.") from None
    if array.ndim != 1:
        raise EquisvmError(f"Expected one number as the weight of each copy, got shape {array.shape}.")
    usable = np.isfinite(array) & (array >= 0)
    if not usable.all():
        raise EquisvmError(f"Expected weights that are finite and not negative, got {array[~usable][0]}.")
    return array
