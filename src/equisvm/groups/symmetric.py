"""All permutations of n items."""

import math

import numpy as np

from equisvm.groups._families import Sized
from equisvm.groups._permutations import PermutationGroup


class Symmetric(Sized, PermutationGroup):
    """All n! permutations of n items. The element p sends item i to place p[i], counting from 0.

    ``elements()`` is in lexicographic order.
    """

    @property
    def degree(self) -> int:
        return self.n

    @property
    def order(self) -> int:
        return math.factorial(self.n)

    @property
    def log_order(self) -> float:
        return math.lgamma(self.n + 1) / math.log(10)

    def _expected(self) -> str:
        return f"the integers 0 to {self.n - 1} in some order"

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.permuted(np.tile(self.identity, (count, 1)), axis=1)

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        moves = np.tile(self.identity, (count, 1))
        # Single swaps stay likely at every scale: they are what improves a good permutation.
        swaps = np.round(max(1, scale * self.n / 4) ** rng.random(count))
        for swap in range(int(swaps.max(initial=0)) if self.n > 1 else 0):
            rows = np.flatnonzero(swaps > swap)
            first = rng.integers(self.n, size=len(rows))
            second = (first + rng.integers(1, self.n, len(rows))) % self.n
            moves[rows, first], moves[rows, second] = moves[rows, second], moves[rows, first]
        return moves

    def _elements(self) -> np.ndarray:
        listed = np.zeros((1, 0), dtype=np.int8)
        for size in range(1, self.n + 1):
            first = np.repeat(np.arange(size, dtype=np.int8), len(listed))[:, None]
            rest = np.tile(listed, (size, 1))
            listed = np.hstack([first, rest + (rest >= first)])
        return listed.astype(int)

    def _index(self, a: np.ndarray) -> np.ndarray:
        items = np.ascontiguousarray(np.moveaxis(a, -1, 0), dtype=np.int8)
        index = np.zeros(a.shape[:-1], dtype=int)
        for place in range(self.n - 1):
            smaller_after = (items[place + 1 :] < items[place]).sum(axis=0, dtype=np.int8)
            index = index * (self.n - place) + smaller_after
        return index
