"""Direct products."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups.arguments import common_batch
from equisvm.groups.base import Group, require_group


@dataclass(frozen=True, init=False)
class Product(Group):
    """The direct product of groups: ``Product(Symmetric(5), Symmetric(4))``.

    An element is one row, the factors' elements flattened and set end to end. In ``elements()`` the last
    factor changes fastest. As a permutation, each factor moves its own run of items.
    """

    factors: tuple[Group, ...]

    def __init__(self, *factors: Group) -> None:
        if len(factors) == 1 and isinstance(factors[0], list | tuple):
            factors = tuple(factors[0])
        if not factors:
            raise EquisvmError("Expected at least one group in a Product.")
        object.__setattr__(self, "factors", tuple(map(require_group, factors)))

    def __repr__(self) -> str:
        return f"Product({', '.join(map(repr, self.factors))})"

    @property
    def identity(self) -> np.ndarray:
        return np.concatenate([factor.identity.ravel() for factor in self.factors])

    @property
    def order(self) -> int | None:
        if self.log_order == math.inf:
            return None
        return math.prod(factor.finite_order("count its elements") for factor in self.factors)

    @property
    def log_order(self) -> float:
        return sum(factor.log_order for factor in self.factors)

    def join(self, *parts: ArrayLike) -> np.ndarray:
        """The element made of one element of each factor."""
        if len(parts) != len(self.factors):
            raise EquisvmError(f"Expected {len(self.factors)} parts, one for each factor, got {len(parts)}.")
        return self._join(factor.check(part) for factor, part in zip(self.factors, parts, strict=True))

    def split(self, a: ArrayLike) -> tuple[np.ndarray, ...]:
        """The element of each factor."""
        return tuple(part for _, part in self._parts(self.check(a)))

    def nearby(self, a: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.integers(len(self.factors), size=len(a))
        parts = []
        for number, (factor, part) in enumerate(self._parts(a)):
            moved = part.copy()
            moved[chosen == number] = factor.nearby(part, scale, rng)[chosen == number]
            parts.append(moved)
        return self._join(parts)

    def _join(self, parts: Iterable[np.ndarray]) -> np.ndarray:
        rows = [
            np.reshape(part, (*factor.batch_shape(part), factor.identity.size))
            for factor, part in zip(self.factors, parts, strict=True)
        ]
        batch = common_batch(*(row.shape[:-1] for row in rows))
        return np.concatenate([np.broadcast_to(row, (*batch, row.shape[-1])) for row in rows], axis=-1)

    def _runs(self, a: np.ndarray) -> list[tuple[Group, np.ndarray]]:
        ends = np.cumsum([factor.identity.size for factor in self.factors])
        return [
            (factor, run.reshape(a.shape[:-1] + factor.element_shape))
            for factor, run in zip(self.factors, np.split(a, ends[:-1], axis=-1), strict=True)
        ]

    def _parts(self, a: np.ndarray) -> list[tuple[Group, np.ndarray]]:
        return [(factor, run.astype(factor.identity.dtype, copy=False)) for factor, run in self._runs(a)]

    def _expected(self) -> str:
        return f"a row of {self.identity.size} numbers, the factors' elements end to end"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        for factor, run in self._runs(a):
            factor.check(run)  # The factor's own message is the more useful.
        return super()._contains(a)

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        pairs = zip(self._parts(a), self._parts(b), strict=True)
        return self._join(factor._compose(left, right) for (factor, left), (_, right) in pairs)

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return self._join(factor._inverse(part) for factor, part in self._parts(a))

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._join(factor._sample(count, rng) for factor in self.factors)

    def _elements(self) -> np.ndarray:
        lists = [factor.elements() for factor in self.factors]
        grid = np.ix_(*(np.arange(len(listed)) for listed in lists))
        joined = self._join(listed[axis] for listed, axis in zip(lists, grid, strict=True))
        return joined.reshape(-1, joined.shape[-1])

    def _index(self, a: np.ndarray) -> np.ndarray:
        index = np.zeros(a.shape[:-1], dtype=int)
        for factor, part in self._parts(a):
            index = index * factor.finite_order("number its elements") + factor._index(part)
        return index

    def _permutation(self, a: np.ndarray) -> np.ndarray:
        runs: list[np.ndarray] = []
        for factor, part in self._parts(a):
            runs.append(factor.permutation(part) + sum(run.shape[-1] for run in runs))
        return np.concatenate(runs, axis=-1)
