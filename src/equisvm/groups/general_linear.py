"""Invertible matrices."""

import numpy as np

from equisvm.groups._families import Sized
from equisvm.groups._plane import linear_or_projective


class GL(Sized):
    """Invertible real n × n matrices.

    They move points of n dimensions linearly and points of n − 1 projectively, so ``GL(3)`` changes the
    viewpoint of a plane. Samples have uniform singular vectors, and singular values from 1/2 to 2.
    """

    @property
    def identity(self) -> np.ndarray:
        return np.eye(self.n)

    def _expected(self) -> str:
        return f"a {self.n} × {self.n} matrix that is not singular"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        # Rank ignores the units of rows and columns, so neither a long shift nor a tiny scale is singular.
        tiny = np.finfo(float).tiny
        a = a / np.maximum(np.abs(a).max(axis=-1, keepdims=True), tiny)
        a = a / np.maximum(np.abs(a).max(axis=-2, keepdims=True), tiny)
        singular_values = np.linalg.svd(a, compute_uv=False)
        return singular_values[..., -1] > singular_values[..., 0] * self.n * np.finfo(float).eps

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a @ b

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return np.linalg.inv(a)

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        left, _, right = np.linalg.svd(rng.normal(size=(count, self.n, self.n)))
        return (left * 2 ** rng.uniform(-1, 1, (count, 1, self.n))) @ right

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        from scipy.linalg import expm

        return expm(rng.normal(scale=scale / np.sqrt(self.n), size=(count, self.n, self.n)))

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return linear_or_projective(a, dimension)
