"""The finite group that some matrices generate."""

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups._families import Numbered
from equisvm.groups._plane import linear_or_projective
from equisvm.groups.arguments import as_array, wrong_shape
from equisvm.groups.base import TOLERANCE, Group
from equisvm.groups.general_linear import GL

MAX_ORDER = 100_000
# An infinite group nearly always has a short product of infinite order.
_ELEMENTS_WATCHED = 32


class _Catalogue:
    """Numbers matrices, taking those that differ only by rounding for the same."""

    def __init__(self, side: int) -> None:
        self.matrices: list[np.ndarray] = []
        self._buckets: dict[int, list[int]] = {}
        # Equal matrices have close projections, so they fall in one bucket or in neighbouring ones.
        direction = np.random.default_rng(0).normal(size=(side, side))
        self._direction = direction / np.abs(direction).sum() / TOLERANCE

    def number(self, matrix: np.ndarray) -> int:
        bucket = int(np.floor(np.vdot(matrix, self._direction)))
        for near in (bucket, bucket - 1, bucket + 1):
            for number in self._buckets.get(near, ()):
                if np.abs(self.matrices[number] - matrix).max() <= TOLERANCE:
                    return number
        self._buckets.setdefault(bucket, []).append(len(self.matrices))
        self.matrices.append(matrix)
        return len(self.matrices) - 1


class GeneratedByMatrices(Numbered):
    """Elements are numbers, and ``matrix`` gives what each stands for."""

    def __init__(self, generators: np.ndarray) -> None:
        from scipy.spatial import KDTree

        self._generators = generators
        self._matrices = _closure(generators)
        self._tree = KDTree(self._matrices.reshape(self.order, -1))

    def __repr__(self) -> str:
        count, side, _ = self._generators.shape
        return f"from_matrices(<{count} of {side} × {side}, order {self.order}>)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GeneratedByMatrices) and np.array_equal(self._generators, other._generators)

    def __hash__(self) -> int:
        return hash(self._matrices.shape)

    @property
    def order(self) -> int:
        return len(self._matrices)

    def _number(self, matrices: np.ndarray) -> np.ndarray:
        rows = matrices.reshape(*matrices.shape[:-2], self._tree.m)
        return np.asarray(self._tree.query(rows)[1], dtype=int)

    def _expected(self) -> str:
        return f"the number of one of its matrices, from 0 to {self.order - 1}"

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self._number(self._matrices[a] @ self._matrices[b])

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return self._number(np.linalg.inv(self._matrices[a]))

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return linear_or_projective(np.take(self._matrices, a, axis=0), dimension)


def from_matrices(generators: ArrayLike) -> Group:
    """The group of all products of some invertible n × n matrices, if there are at most 100,000.

    Its elements are numbers: 0 is the identity, and the distinct generators follow in order. They move
    points as those of `GL` do, and ``group.matrix(g, n)[..., :n, :n]`` is the matrix that g stands for.
    """
    expected = "a list of real square matrices of one size"
    array = as_array(generators, expected)
    if array.ndim != 3 or not array.size:
        raise wrong_shape(expected, array)
    return GeneratedByMatrices(GL(array.shape[-1]).check(array).copy())


def _closure(generators: np.ndarray) -> np.ndarray:
    catalogue = _Catalogue(generators.shape[-1])
    catalogue.number(np.eye(generators.shape[-1]))
    done = 0
    while done < len(catalogue.matrices):
        products = generators[:, None] @ np.array(catalogue.matrices[done:])
        products = products.reshape(-1, *generators.shape[1:])
        done = len(catalogue.matrices)
        # Rounding would otherwise blur quarter turns, which move images exactly.
        products = np.where(np.abs(products - products.round()) < 1e-12, products.round() + 0.0, products)
        for product in products:
            catalogue.number(product)
            if len(catalogue.matrices) > MAX_ORDER:
                raise _too_many()
        for matrix in catalogue.matrices[done:_ELEMENTS_WATCHED]:
            _require_finite_order(matrix)
    return np.array(catalogue.matrices)


def _require_finite_order(matrix: np.ndarray) -> None:
    """Refuse at once what must fail later: some power of the matrix has to bring a vector back."""
    orbit = np.random.default_rng(0).normal(size=(1, len(matrix)))
    while len(orbit) < MAX_ORDER and np.abs(matrix).max() < 1e50:
        later = orbit @ matrix
        if (np.abs(later - orbit[0]).max(axis=1) <= TOLERANCE * np.abs(orbit[0]).sum()).any():
            return
        orbit, matrix = np.vstack([orbit, later]), matrix @ matrix
    raise _too_many()


def _too_many() -> EquisvmError:
    return EquisvmError(
        f"The matrices generate an infinite group, or one of over {MAX_ORDER:,} elements. Expected a "
        "finite group, with entries right to seven digits. For infinite ones use GL, SO2 or SO3."
    )
