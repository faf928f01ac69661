"""Addition modulo n."""

from dataclasses import dataclass

import numpy as np

from equisvm.groups._plane import similarity
from equisvm.groups.base import Group, whole_number
from equisvm.groups.integers import short_steps


@dataclass(frozen=True)
class Cyclic(Group):
    """The integers 0 to n − 1, added modulo n.

    The element k turns the plane by k/n of a circle, and moves item i of n to place i + k.
    """

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", whole_number(self.n, "n"))

    def __repr__(self) -> str:
        return f"Cyclic({self.n})"

    @property
    def identity(self) -> np.ndarray:
        return np.array(0)

    @property
    def order(self) -> int:
        return self.n

    def _expected(self) -> str:
        return f"an integer from 0 to {self.n - 1}"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        return (a >= 0) & (a < self.n)

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (a + b) % self.n

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return -a % self.n

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.n, size=count)

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        return short_steps(count, scale * self.n / 2, rng) % self.n

    def _elements(self) -> np.ndarray:
        return np.arange(self.n)

    def _index(self, a: np.ndarray) -> np.ndarray:
        return a

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return similarity(degrees=360.0 * a / self.n) if dimension == 2 else None

    def _permutation(self, a: np.ndarray) -> np.ndarray:
        return (a[..., None] + np.arange(self.n)) % self.n
