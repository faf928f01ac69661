"""What the groups whose elements are permutations share."""

from abc import abstractmethod

import numpy as np

from equisvm.groups._plane import homogeneous
from equisvm.groups.base import Group


class PermutationGroup(Group):
    """An element p sends item i to place p[i]."""

    @property
    @abstractmethod
    def degree(self) -> int:
        """The number of items."""

    @property
    def identity(self) -> np.ndarray:
        return np.arange(self.degree)

    def _contains(self, a: np.ndarray) -> np.ndarray:
        return (np.sort(a, axis=-1) == self.identity).all(axis=-1)

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compose(a, b)

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return invert(a)

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return homogeneous(np.eye(self.degree)[a].mT) if dimension == self.degree else None

    def _permutation(self, a: np.ndarray) -> np.ndarray:
        return a


def compose(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = np.broadcast_arrays(a, b)
    return np.take_along_axis(a, b, axis=-1)


def invert(a: np.ndarray) -> np.ndarray:
    inverse = np.empty(a.shape, dtype=a.dtype)
    np.put_along_axis(inverse, a, np.arange(a.shape[-1]), axis=-1)
    return inverse
