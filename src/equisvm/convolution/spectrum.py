"""The Fourier transform on a product of cyclic groups."""

import math
from functools import reduce

import numpy as np
from scipy import fft
from scipy.linalg import dft

# A library FFT spends its time on overhead along axes this short. Several of them are done at once
# instead, as one small matrix.
_SHORT_PERIOD = 8
_LARGEST_MATRIX = 32


class Spectrum:
    """Takes values (..., order) to frequencies (..., k), in an order of its own, and back."""

    def __init__(self, periods: tuple[int, ...], is_complex: bool) -> None:
        self._given = [period for period in periods if period > 1]
        self._axes = np.argsort(self._given, kind="stable")
        ascending = sorted(self._given)
        self._twos = [period for period in ascending if period == 2]
        others = ascending[len(self._twos) :]
        # The longest axis always goes to the library, whose real transform halves the work that follows.
        self._short = [period for period in others[:-1] if period <= _SHORT_PERIOD]
        self._long = others[len(self._short) :]
        self._kept = self._long if is_complex else [*self._long[:-1], *(n // 2 + 1 for n in self._long[-1:])]
        self._there, self._back = (fft.fftn, fft.ifftn) if is_complex else (fft.rfftn, fft.irfftn)

    def of(self, values: np.ndarray) -> np.ndarray:
        batch, count = values.shape[:-1], math.prod(values.shape[:-1])
        values = values.reshape(count, *self._given).transpose(0, *(self._axes + 1))
        values = _by_matrices(values, self._twos, math.prod(self._short + self._long), inverse=False)
        if self._long:
            values = self._there(values.reshape(-1, *self._long), axes=range(1, len(self._long) + 1))
        values = _by_matrices(values, self._short, math.prod(self._kept), inverse=False)
        return values.reshape(*batch, math.prod(self._twos + self._short + self._kept))

    def inverse(self, values: np.ndarray) -> np.ndarray:
        batch, count = values.shape[:-1], math.prod(values.shape[:-1])
        values = _by_matrices(values, self._short, math.prod(self._kept), inverse=True)
        if self._long:
            axes = range(1, len(self._long) + 1)
            values = self._back(values.reshape(-1, *self._kept), self._long, axes, overwrite_x=True)
        values = _by_matrices(values, self._twos, math.prod(self._short + self._long), inverse=True)
        values = values.reshape(count, *sorted(self._given)).transpose(0, *(np.argsort(self._axes) + 1))
        return values.reshape(*batch, math.prod(self._given))


def _by_matrices(values: np.ndarray, periods: list[int], stride: int, inverse: bool) -> np.ndarray:
    """Transform the neighbouring axes of some periods, the last of which has a given stride."""
    remaining = list(periods)
    while remaining:
        run = [remaining.pop()]
        while remaining and math.prod(run) * remaining[-1] <= _LARGEST_MATRIX:
            run.insert(0, remaining.pop())
        matrix = reduce(np.kron, map(dft, run))
        matrix = matrix.conj() / len(matrix) if inverse else matrix
        matrix = (matrix.real if max(run) == 2 else matrix).astype(values.dtype)
        if stride * len(matrix) <= 2 * _LARGEST_MATRIX:  # One long product beats many tiny ones.
            values = values.reshape(-1, stride * len(matrix)) @ np.kron(
                matrix, np.eye(stride, dtype=matrix.dtype)
            )
        else:
            values = matrix @ values.reshape(-1, len(matrix), stride)
        stride *= len(matrix)
    return values
