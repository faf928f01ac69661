"""Checks of the arguments that groups, and all that is built on them, have in common."""

import numbers
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError

Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def as_generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise EquisvmError(
            f"Expected random_state to be None, a whole number from 0 or a generator, got {random_state!r}."
        ) from None


def common_batch(*batches: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*batches)
    except ValueError:
        raise EquisvmError(
            f"Expected batches that broadcast, got shapes {' and '.join(map(str, batches))}."
        ) from None


def as_array(x: ArrayLike, expected: str, least_axes: int = 0) -> np.ndarray:
    try:
        array = np.asarray(x)
    except ValueError:
        raise EquisvmError(f"Expected {expected}, got rows of unequal lengths.") from None
    if array.ndim < least_axes:
        raise wrong_shape(expected, array)
    return array


def wrong_shape(expected: str, x: np.ndarray) -> EquisvmError:
    return EquisvmError(f"Expected {expected}, got an array of shape {x.shape}.")


def whole_number(value: object, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise EquisvmError(f"Expected {name} to be a whole number, at least {least}, got {value!r}.")
    return int(value)


def as_numbers(x: ArrayLike, expected: str) -> np.ndarray:
    array = as_array(x, expected)
    if array.dtype.kind == "O":
        with suppress(TypeError, ValueError):
            array = array.astype(float)
    if array.dtype.kind not in "biuf":
        raise EquisvmError(f"Expected {expected}, got values of type {array.dtype}.")
    return array
