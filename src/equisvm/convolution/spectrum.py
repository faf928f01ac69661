"""The Fourier transform on a product of cyclic groups."""

import math
from functools import reduce

import numpy as np
import scipy  # It loads its parts when they are used, so the detector starts without them.

# A library FFT spends its time on overhead along axes this short. Several of them are done at once
# instead, as one small matrix.
_SHORT_PERIOD = 8
_LARGEST_MATRIX = 32


class Spectrum:
    """Takes values (..., order) to frequencies (..., k), in an order of its own, and back.

    The axes are sorted by period. Those of 2 go first, because they keep real values real. The last go next,
    and drop the frequencies that are conjugates of others, which halves the work on the short ones between.
    """

    def __init__(self, periods: tuple[int, ...], is_complex: bool) -> None:
        self._given = [period for period in periods if period > 1]
        self._axes = np.argsort(self._given, kind="stable")
        self._twos = [period for period in self._given if period == 2]
        self._short = sorted(period for period in self._given if 2 < period <= _SHORT_PERIOD)
        self._last: _ByLibrary | _ByHalfMatrix | None = None
        if long := sorted(period for period in self._given if period > _SHORT_PERIOD):
            self._last = _ByLibrary(long, is_complex)
        elif self._short and not is_complex:
            self._last = _ByHalfMatrix(_pop_run(self._short, 2 * _LARGEST_MATRIX))
        self._kept = self._last.kept if self._last else 1
        self._after_twos = math.prod(self._given) >> len(self._twos)

    def of(self, values: np.ndarray) -> np.ndarray:
        batch, count = values.shape[:-1], math.prod(values.shape[:-1])
        values = values.reshape(count, *self._given).transpose(0, *(self._axes + 1))
        values = _by_matrices(values, self._twos, self._after_twos, inverse=False)
        if self._last:
            values = self._last.of(values)
        values = _by_matrices(values, self._short, self._kept, inverse=False)
        return values.reshape(*batch, math.prod(self._twos + self._short) * self._kept)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        batch, count = values.shape[:-1], math.prod(values.shape[:-1])
        values = _by_matrices(values, self._short, self._kept, inverse=True)
        if self._last:
            values = self._last.inverse(values)
        values = _by_matrices(values, self._twos, self._after_twos, inverse=True)
        values = values.reshape(count, *sorted(self._given)).transpose(0, *(np.argsort(self._axes) + 1))
        return values.reshape(*batch, math.prod(self._given))


class _ByLibrary:
    def __init__(self, periods: list[int], is_complex: bool) -> None:
        self._periods, self._axes = periods, range(1, len(periods) + 1)
        self._shape = periods if is_complex else [*periods[:-1], periods[-1] // 2 + 1]
        self._there, self._back = (
            (scipy.fft.fftn, scipy.fft.ifftn) if is_complex else (scipy.fft.rfftn, scipy.fft.irfftn)
        )
        self.kept = math.prod(self._shape)

    def of(self, values: np.ndarray) -> np.ndarray:
        return self._there(values.reshape(-1, *self._periods), axes=self._axes)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        return self._back(values.reshape(-1, *self._shape), self._periods, self._axes, overwrite_x=True)


class _ByHalfMatrix:
    """One real matrix, whose columns are the real and imaginary parts of one of each conjugate pair."""

    def __init__(self, periods: list[int]) -> None:
        matrix = reduce(np.kron, map(scipy.linalg.dft, periods))
        own, conjugate = np.arange(len(matrix)), np.abs(matrix @ matrix).argmax(axis=0)
        kept = own <= conjugate
        self.kept = int(kept.sum())
        self._there = np.ascontiguousarray(matrix[:, kept]).view(float)
        self._back = (self._there * np.where(own == conjugate, 1, 2)[kept].repeat(2)).T / len(matrix)

    def of(self, values: np.ndarray) -> np.ndarray:
        parts = values.reshape(-1, len(self._there)) @ self._there.astype(values.dtype)
        return parts.view(np.result_type(parts, np.complex64))

    def inverse(self, values: np.ndarray) -> np.ndarray:
        parts = np.ascontiguousarray(values).reshape(-1, self.kept).view(values.real.dtype)
        return parts @ self._back.astype(parts.dtype)


def _pop_run(periods: list[int], largest: int) -> list[int]:
    """Remove and return as many of the last periods as fit in one matrix."""
    run = [periods.pop()]
    while periods and math.prod(run) * periods[-1] <= largest:
        run.insert(0, periods.pop())
    return run


def _by_matrices(values: np.ndarray, periods: list[int], stride: int, inverse: bool) -> np.ndarray:
    """Transform the neighbouring axes of some periods, the last of which has a given stride."""
    remaining = list(periods)
    while remaining:
        run = _pop_run(remaining, _LARGEST_MATRIX)
        matrix = reduce(np.kron, map(scipy.linalg.dft, run))
        matrix = matrix.conj() / len(matrix) if inverse else matrix
        matrix = (matrix.real if max(run) == 2 else matrix).astype(values.dtype)
        if stride * len(matrix) <= 2 * _LARGEST_MATRIX:  # One long product beats many tiny ones.
            widened = np.kron(matrix, np.eye(stride, dtype=matrix.dtype))
            values = values.reshape(-1, len(widened)) @ widened
        else:
            values = matrix @ values.reshape(-1, len(matrix), stride)
        stride *= len(matrix)
    return values
