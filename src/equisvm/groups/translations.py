"""Shifts of the plane."""

from dataclasses import dataclass

import numpy as np

from equisvm.groups._plane import similarity
from equisvm.groups.base import Group


@dataclass(frozen=True)
class Translations(Group):
    """Shifts (x, y) of the plane, under addition. Samples are standard normal."""

    @property
    def identity(self) -> np.ndarray:
        return np.zeros(2)

    def _expected(self) -> str:
        return "a shift (x, y)"

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a + b

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return 0.0 - a

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(size=(count, 2))

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(scale=4 * scale, size=(count, 2))

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return similarity(shift=a) if dimension == 2 else None
