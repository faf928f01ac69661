"""Storage for the rows of the planes that the solver holds, where rows are made on demand."""

from collections.abc import Callable, Iterable

import numpy as np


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
