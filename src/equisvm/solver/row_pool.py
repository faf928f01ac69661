"""Storage for the rows of the planes that the solver holds, where rows are made on demand."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._compiled import compiled
from .rows import SparseRows


class RowPool:
    def __init__(self, width: int, dtype: np.dtype) -> None:
        self._table = np.zeros((0, width), dtype)
        self._keys = np.zeros(0, np.int64)
        self._places = np.zeros(0, np.int64)

    def hold(
        self, keys: np.ndarray, make: Callable[[np.ndarray], Iterable[np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The table, and the place of each key in it. Rows with other keys are overwritten.

        `make` yields, in batches, the rows of the sorted keys that are missing.
        """
        wanted, back = np.unique(keys, return_inverse=True)
        is_held = np.isin(wanted, self._keys, assume_unique=True)
        places = np.empty(len(wanted), np.int64)
        places[is_held] = self._places[np.searchsorted(self._keys, wanted[is_held])]
        if len(wanted) > len(self._table):
            # In place, since a second table would double the peak of memory. No view of it is kept.
            self._table.resize((len(wanted), self._table.shape[1]), refcheck=False)
        free = np.setdiff1d(np.arange(len(self._table)), places[is_held], assume_unique=True)
        free = places[~is_held] = free[: np.count_nonzero(~is_held)]
        if len(free):
            for rows in make(wanted[~is_held]):
                self._table[free[: len(rows)]] = rows
                free = free[len(rows) :]
        self._keys, self._places = wanted, places
        return self._table, places[back]


class SparsePool:
    """Sparse rows, end to end in arrays that are reused. A row's key counts the rows added before it."""

    def __init__(self, width: int, dtype: np.dtype) -> None:
        self._columns, self._values = np.zeros(0, np.uint32), np.zeros(0, dtype)
        self._scratch = np.zeros(width, dtype)
        self._n_entries = self._n_added = 0
        self._keys, self._lengths = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]

    def add(self, matrix: Any) -> np.ndarray:
        """Store the rows of a CSR matrix with no duplicate entries, and return their keys."""
        start, stop = self._n_entries, self._n_entries + matrix.nnz
        if stop > len(self._values):
            self._columns, self._values = (
                _grown(old[:start], 2 * stop) for old in (self._columns, self._values)
            )
        self._columns[start:stop], self._values[start:stop] = matrix.indices, matrix.data
        self._keys.append(self._n_added + np.arange(matrix.shape[0]))
        self._lengths.append(np.diff(matrix.indptr))
        self._n_entries, self._n_added = stop, self._n_added + matrix.shape[0]
        return self._keys[-1]

    def hold(self, keys: np.ndarray) -> tuple[SparseRows, np.ndarray]:
        """The table, and the place of each key in it. Rows with other keys are overwritten."""
        wanted, places = np.unique(keys, return_inverse=True)
        lengths = np.concatenate(self._lengths)
        kept = np.searchsorted(np.concatenate(self._keys), wanted)
        sources, lengths = (np.cumsum(lengths) - lengths)[kept], lengths[kept]
        starts = np.append(0, np.cumsum(lengths)).astype(np.uint64)
        _close_up(self._columns, self._values, sources.astype(np.uint64), starts)
        self._keys, self._lengths, self._n_entries = [wanted], [lengths], int(starts[-1])
        used = slice(self._n_entries)
        return SparseRows(starts, self._columns[used], self._values[used], self._scratch), places


def _grown(array: np.ndarray, size: int) -> np.ndarray:
    grown = np.empty(size, array.dtype)  # The part that is never written takes no memory.
    grown[: len(array)] = array
    return grown


@compiled
def _close_up(columns: np.ndarray, values: np.ndarray, sources: np.ndarray, starts: np.ndarray) -> None:
    """Move each row from its source down to its start."""
    for row in range(len(sources)):
        distance = sources[row] - starts[row]
        if distance:
            for entry in range(starts[row], starts[row + 1]):
                columns[entry], values[entry] = columns[entry + distance], values[entry + distance]
