"""Addition modulo n."""

import numpy as np

from equisvm.groups._families import Numbered, Sized
from equisvm.groups._plane import similarity
from equisvm.groups.integers import short_steps


class Cyclic(Sized, Numbered):
    """The integers 0 to n − 1, added modulo n.

    The element k turns the plane by k/n of a circle, and moves item i of n to place i + k.
    """

    @property
    def order(self) -> int:
        return self.n

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (a + b) % self.n

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return -a % self.n

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        return short_steps(count, scale * self.n / 2, rng) % self.n

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return similarity(degrees=360.0 * a / self.n) if dimension == 2 else None

    def _permutation(self, a: np.ndarray) -> np.ndarray:
        return (a[..., None] + np.arange(self.n)) % self.n
