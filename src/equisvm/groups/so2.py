"""Rotations of the plane."""

from dataclasses import dataclass

import numpy as np

from equisvm.groups._plane import on_circle, similarity
from equisvm.groups.base import Group


@dataclass(frozen=True)
class SO2(Group):
    """Rotations of the plane. An element is an angle in degrees, and results lie in [0, 360).

    A positive angle turns x towards y, which on an image is clockwise.
    """

    @property
    def identity(self) -> np.ndarray:
        return np.array(0.0)

    def _expected(self) -> str:
        return "an angle in degrees"

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return on_circle(a + b)

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return on_circle(-a)

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(0, 360, count)

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(scale=90 * scale, size=count)

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return similarity(degrees=a) if dimension == 2 else None
