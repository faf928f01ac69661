"""Nyström maps, which stand in for the RBF and polynomial kernels.

The features of x are its similarities to the landmarks, whitened so that their inner products are the
kernel's. Whitening costs most, so it is left to the few rows that the solver holds: a score needs only
the similarities, against weights that have been pulled back through it.
"""

from abc import ABC, abstractmethod

import numpy as np

from equisvm.errors import EquisvmError

_SUBSPACE_RANK = 192
_SUBSPACE_VARIANCE = 0.9


class Landmarks(ABC):
    """A kernel's values against a fixed set of points."""

    points: np.ndarray

    def summarise(self, rows: np.ndarray) -> np.ndarray:
        """As much of each row as its similarities depend on."""
        return rows

    @abstractmethod
    def similarities(self, summaries: np.ndarray) -> np.ndarray:
        """K(rows, landmarks), given the summaries of the rows."""

    @abstractmethod
    def gram(self) -> np.ndarray:
        """K(landmarks, landmarks), in float64."""

    def keep(self, chosen: np.ndarray) -> None:
        self.points = self.points[chosen]

    def prune(self, ridge: float = 0.0) -> np.ndarray:
        """Drop the landmarks that others span. Returns M, for which similarities @ M are the features.

        A `ridge` on the landmarks' Gram matrix damps the directions in which they hardly differ.
        """
        import scipy.linalg  # Detection needs the similarities alone, and starts sooner without it.

        gram, dtype = self.gram(), self.points.dtype
        gram[np.diag_indices_from(gram)] += ridge
        check_in_range(gram, dtype)
        # A landmark with less than this left of it would have M amplify the rounding of the similarities.
        least = (1e-4 if dtype == np.float32 else 1e-9) * np.trace(gram) / len(gram)
        factor, pivots, rank, _ = scipy.linalg.lapack.dpstrf(gram.T, tol=least, overwrite_a=True)
        self.keep(pivots[: max(rank, 1)] - 1)
        if rank == 0:
            return np.zeros((1, 1), dtype)
        inverse, _ = scipy.linalg.lapack.dtrtri(factor[:rank, :rank], overwrite_c=True)
        return np.triu(inverse.astype(dtype))


def check_in_range(gram: np.ndarray, dtype: np.dtype) -> None:
    if not np.isfinite(gram).all() or gram.max() > np.finfo(dtype).max:
        raise EquisvmError("The kernel's values overflow. Scale the features, or lower gamma or degree.")


class PolynomialLandmarks(Landmarks):
    """K(x, z) = (γ ⟨x, z⟩ + coef0) ^ degree."""

    def __init__(self, points: np.ndarray, gamma: float, degree: int, coef0: float) -> None:
        self.points, self.gamma, self.degree, self.coef0 = points, float(gamma), degree, float(coef0)

    def similarities(self, summaries: np.ndarray) -> np.ndarray:
        base = summaries @ self.points.T * self.gamma + self.coef0
        power = base.copy()
        for _ in range(self.degree - 1):  # Many times faster than the general power function.
            power *= base
        return power

    def gram(self) -> np.ndarray:
        return self.similarities(self.points.astype(np.float64))


class GaussianLandmarks(Landmarks):
    """K(x, z) = exp(−γ ‖x − z‖²).

    Any points can be landmarks. With `flatten`, they are moved into their principal subspace if that holds
    nearly all of their variance, so that a row is projected once and each similarity is then cheap.
    """

    def __init__(self, points: np.ndarray, gamma: float, flatten: bool) -> None:
        self.gamma = float(gamma)
        self.order = np.arange(len(points))
        """Which of the given points the landmarks are."""
        self.centre = points.mean(axis=0)
        self.points = points - self.centre
        self.basis = _principal_subspace(self.points) if flatten else None
        if self.basis is not None:
            self.points = self.points @ self.basis
        self.factors = self._factors(self.points)

    def summarise(self, rows: np.ndarray) -> np.ndarray:
        rows = rows - self.centre
        return _summaries(rows if self.basis is None else rows @ self.basis, np.vecdot(rows, rows))

    def similarities(self, summaries: np.ndarray) -> np.ndarray:
        return _gaussian(summaries, self.factors)

    def gram(self) -> np.ndarray:
        points = self.points.astype(np.float64)
        return _gaussian(_summaries(points, np.vecdot(points, points)), self._factors(points))

    def keep(self, chosen: np.ndarray) -> None:
        super().keep(chosen)
        self.order = self.order[chosen]
        self.factors = self._factors(self.points)

    def _factors(self, points: np.ndarray) -> np.ndarray:
        """Columns whose product with (x, 1, ‖x‖²) is the exponent, so that one matrix product makes it."""
        squares = np.vecdot(points, points)
        return self.gamma * np.vstack([2 * points.T, -squares, -np.ones_like(squares)])


def _summaries(coordinates: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.column_stack([coordinates, np.ones_like(squares), squares])


def _gaussian(summaries: np.ndarray, factors: np.ndarray) -> np.ndarray:
    exponents = summaries @ factors
    # Subnormal numbers would slow every later product, and rounding may leave an exponent above zero.
    return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)


def _principal_subspace(centred: np.ndarray) -> np.ndarray | None:
    if min(centred.shape) < 2 * _SUBSPACE_RANK:
        return None
    from sklearn.utils.extmath import randomized_svd

    _, lengths, directions = randomized_svd(centred, _SUBSPACE_RANK, n_iter=2, random_state=0)
    holds_enough = np.square(lengths).sum() >= _SUBSPACE_VARIANCE * np.square(centred).sum()
    return np.ascontiguousarray(directions.T) if holds_enough else None
