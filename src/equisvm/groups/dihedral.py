"""The symmetries of a regular polygon."""

import numpy as np

from equisvm.groups._families import Sized
from equisvm.groups._plane import similarity
from equisvm.groups.integers import short_steps


class Dihedral(Sized):
    """The n turns and n mirrors of a regular n-gon: order 2n.

    The element (k, m) sends x to −x if m is 1, and then turns by k/n of a circle. On n items in a ring it
    reverses their order if m is 1, and then moves each k places on.
    """

    @property
    def identity(self) -> np.ndarray:
        return np.array([0, 0])

    @property
    def order(self) -> int:
        return 2 * self.n

    def _expected(self) -> str:
        return f"a pair (turns from 0 to {self.n - 1}, mirror 0 or 1)"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        return np.asarray(((a >= 0) & (a < [self.n, 2])).all(axis=-1))

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        turns = a[..., 0] + np.where(a[..., 1], -b[..., 0], b[..., 0])
        return np.stack([turns % self.n, a[..., 1] ^ b[..., 1]], axis=-1)

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return np.where(a[..., 1:], a, -a % [self.n, 2])

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers([self.n, 2], size=(count, 2))

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        turns = short_steps(count, scale * self.n / 2, rng) % self.n
        return np.stack([turns, rng.random(count) < scale / 2], axis=-1)

    def _elements(self) -> np.ndarray:
        mirror, turns = np.divmod(np.arange(self.order), self.n)
        return np.stack([turns, mirror], axis=-1)

    def _index(self, a: np.ndarray) -> np.ndarray:
        return a[..., 0] + self.n * a[..., 1]

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return similarity(degrees=360.0 * a[..., 0] / self.n, mirror=a[..., 1]) if dimension == 2 else None

    def _permutation(self, a: np.ndarray) -> np.ndarray:
        places = np.arange(self.n)
        return (a[..., :1] + np.where(a[..., 1:], places[::-1], places)) % self.n
