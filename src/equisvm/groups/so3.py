"""Rotations of space."""

from dataclasses import dataclass

import numpy as np

from equisvm.groups._plane import homogeneous
from equisvm.groups.base import TOLERANCE, Group


@dataclass(frozen=True)
class SO3(Group):
    """Rotations of space, as 3 × 3 matrices: what scipy's ``Rotation.as_matrix`` gives."""

    @property
    def identity(self) -> np.ndarray:
        return np.eye(3)

    def _expected(self) -> str:
        return "an orthogonal 3 × 3 matrix of determinant 1, right to five digits"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        orthogonal = (np.abs(a @ a.mT - np.eye(3)) <= TOLERANCE).all(axis=(-2, -1))
        return orthogonal & (np.linalg.det(a) > 0)

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a @ b

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return a.mT.copy()

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        from scipy.spatial.transform import Rotation

        return Rotation.random(count, rng).as_matrix() if count else np.empty((0, 3, 3))

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        from scipy.spatial.transform import Rotation

        return Rotation.from_rotvec(rng.normal(scale=scale, size=(count, 3))).as_matrix()

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return homogeneous(a) if dimension == 3 else None
