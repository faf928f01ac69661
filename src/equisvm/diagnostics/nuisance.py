"""Is a factor n a nuisance for the label y? It is when I(y; n | e) = 0, where e is the rest of the scene."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups.arguments import Seed, as_array, as_generator, whole_number

_ROUNDING = 1e-10


@dataclass(frozen=True)
class NuisanceReport:
    """What a factor says about the label.

    Attributes
    ----------
    bits : float
        I(y; n | e), from the counts.
    p_value : float
        How often a shuffle of n within each scene shows as much dependence. Small means no nuisance.
    chance_bits : float
        The mean of ``bits`` over those shuffles. Noisy labels in small scenes give this much by chance.
    marginal_bits : float
        I(y; n). It can be 0 for a factor that changes every label.
    scenes : int
        The number of scenes with two values of n or more. Only they are evidence.
    """

    bits: float
    p_value: float
    chance_bits: float
    marginal_bits: float
    scenes: int


def nuisance_test(
    labels: ArrayLike,
    factor: ArrayLike,
    scenes: ArrayLike,
    *,
    bins: int | None = None,
    permutations: int = 999,
    random_state: Seed = 0,
) -> NuisanceReport:
    """Test whether changing a factor, with the rest of the scene held, changes the label.

    The statistic that is permuted is I(y; n | e) + I(y; n). The first term finds effects that differ
    between scenes, given repeated observations. The second finds an effect that scenes share, even when
    each is seen once for each value.

    Parameters
    ----------
    labels, factor, scenes : arrays (n,) or (n, k)
        The label y, the factor's value n and a scene id e for each observation. Values are categories.
    bins : int, optional
        Cut each column of a continuous factor into this many equally full bins.
    permutations : int
        The number of shuffles. The smallest p-value is 1 / (permutations + 1).
    random_state : int or Generator
        Seeds the shuffles.
    """
    y, e = _categories(labels, "labels"), _categories(scenes, "scenes")
    n = _categories(factor if bins is None else _binned(factor, whole_number(bins, "bins", 2)), "factor")
    if not len(y) == len(n) == len(e):
        raise EquisvmError(
            f"Expected labels, factor and scenes of one length, got {len(y)}, {len(n)}, {len(e)}."
        )
    order = np.argsort(e, kind="stable")
    y, n, e = y[order], n[order], e[order]
    varied = _varies_in_scene(n, e)
    if not varied.any():
        raise EquisvmError(
            "No scene has two values of the factor, so its effect cannot be told from the scene's. "
            "Expected some scenes observed under several values."
        )

    information = _Information(y, n, e)
    bits, marginal_bits = information(n)
    rng = as_generator(random_state)
    movable = np.flatnonzero((varied & _varies_in_scene(y, e))[e])  # Elsewhere a shuffle changes no count.
    shuffled, by_chance = n.copy(), np.empty((whole_number(permutations, "permutations"), 2))
    for row in by_chance:
        shuffled[movable] = n[movable[np.argsort(e[movable] + rng.random(len(movable)) / 2)]]
        row[:] = information(shuffled)
    as_dependent = int((by_chance.sum(axis=1) >= bits + marginal_bits - _ROUNDING).sum())
    p_value = (as_dependent + 1) / (permutations + 1)
    if bits > _ROUNDING and np.ptp(by_chance[:, 0]) < _ROUNDING and p_value > 0.05:
        warnings.warn(
            "Labels differ within scenes, but every shuffle gives the same I(y; n | e), so this p-value "
            "cannot tell noise from an effect. Observe each scene several times at each value, or give bins.",
            stacklevel=2,
        )
    return NuisanceReport(bits, p_value, float(by_chance[:, 0].mean()), marginal_bits, int(varied.sum()))


class _Information:
    """I(y; n | e) and I(y; n) for any shuffle of n within scenes, which changes one entropy in each."""

    def __init__(self, y: np.ndarray, n: np.ndarray, e: np.ndarray) -> None:
        self._y = y
        self._y_and_e = np.unique(_paired(y, e), return_inverse=True)[1]
        self._conditional = _entropy(self._y_and_e) + _entropy(_paired(n, e)) - _entropy(e)
        self._marginal = _entropy(y) + _entropy(n)

    def __call__(self, n: np.ndarray) -> tuple[float, float]:
        conditional = self._conditional - _entropy(_paired(self._y_and_e, n))
        marginal = self._marginal - _entropy(_paired(self._y, n))
        return max(0.0, round(conditional, 12)), max(0.0, round(marginal, 12))


def _entropy(categories: np.ndarray) -> float:
    shares = np.unique(categories, return_counts=True)[1] / len(categories)
    return float(-(shares * np.log2(shares)).sum())


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first * (second.max() + 1) + second


def _varies_in_scene(values: np.ndarray, scenes: np.ndarray) -> np.ndarray:
    _, firsts = np.unique(_paired(values, scenes), return_index=True)
    return np.bincount(scenes[firsts]) > 1


def _categories(given: ArrayLike, name: str) -> np.ndarray:
    """Number the distinct values, or the distinct rows."""
    array = as_array(given, f"{name} with one entry for each observation", 1)
    if not array.size:
        raise EquisvmError(f"Expected {name} for some observations, got none.")
    numbers = np.zeros(len(array), dtype=int)
    for column in array.reshape(len(array), -1).T:
        places: dict[object, int] = {}
        codes = np.array([places.setdefault(value, len(places)) for value in column.tolist()])
        if any(map(_is_missing, places)):
            raise EquisvmError(f"Expected {name} with no missing values. Leave those observations out.")
        numbers = np.unique(_paired(numbers, codes), return_inverse=True)[1]
    return numbers


def _is_missing(value: object) -> bool:
    # NaN is unequal to itself, and pandas' NA is neither equal nor unequal.
    return value is None or str(value == value) != "True"


def _binned(factor: ArrayLike, bins: int) -> np.ndarray:
    values = as_array(factor, "a factor with one entry for each observation", 1)
    if values.dtype.kind not in "biuf" or not values.size or not np.isfinite(values).all():
        raise EquisvmError("Expected a factor of finite numbers, to cut it into bins.")
    columns = values.reshape(len(values), -1).T.astype(float)
    edges = np.quantile(columns, np.arange(1, bins) / bins, axis=1).T
    return np.transpose([np.searchsorted(*pair) for pair in zip(edges, columns, strict=True)])
