"""Changes of contrast and brightness."""

from dataclasses import dataclass

import numpy as np

from equisvm.groups.base import Group


@dataclass(frozen=True)
class Lighting(Group):
    """Pairs (contrast, brightness) that send a value v to contrast × v + brightness, with contrast > 0.

    Samples have a contrast from 1/2 to 2 and a standard normal brightness.
    """

    @property
    def identity(self) -> np.ndarray:
        return np.array([1.0, 0.0])

    def _expected(self) -> str:
        return "a pair (contrast above 0, brightness)"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        return a[..., 0] > 0

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a[..., :1] * b + a * [0, 1]

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return np.stack([1 / a[..., 0], 0.0 - a[..., 1] / a[..., 0]], axis=-1)

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.stack([2 ** rng.uniform(-1, 1, count), rng.normal(size=count)], axis=-1)

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        steps = rng.normal(scale=scale, size=(count, 2))
        return np.stack([2 ** steps[:, 0], steps[:, 1]], axis=-1)
