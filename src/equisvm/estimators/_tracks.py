"""Which rows of X are frames of one example."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.solver.planes import places_in_runs


class Tracks:
    """The examples, numbered in the order of their first rows. A row whose id is −1 stands alone."""

    def __init__(self, ids: ArrayLike | None, n_rows: int) -> None:
        #: The example of each row.
        self.owners = np.arange(n_rows) if ids is None else _numbered(np.asarray(ids), n_rows)
        self.lengths = np.bincount(self.owners)
        self._rows = np.argsort(self.owners, kind="stable")
        self._starts = np.cumsum(self.lengths) - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def rows_of(self, examples: np.ndarray) -> np.ndarray:
        """The rows of distinct examples, one example after another."""
        repeated = np.repeat(examples, self.lengths[examples])
        return self._rows[self._starts[repeated] + places_in_runs(repeated)]

    def places(self) -> np.ndarray:
        """The place of each row in its track."""
        places = np.empty_like(self._rows)
        places[self._rows] = places_in_runs(self.owners[self._rows])
        return places

    def batches(self, examples: np.ndarray, n_rows: int) -> list[np.ndarray]:
        """The rows of the examples, about `n_rows` at a time, with no example split."""
        batch_of_example = (np.cumsum(self.lengths[examples]) - 1) // max(1, n_rows)
        cuts = np.flatnonzero(np.diff(batch_of_example)) + 1
        return [self.rows_of(batch) for batch in np.split(examples, cuts)]

    def labels(self, of_rows: np.ndarray) -> np.ndarray:
        """The label of each example, on which its rows must agree."""
        first_rows = self._rows[self._starts]
        odd = np.flatnonzero(of_rows != of_rows[first_rows][self.owners])
        if len(odd):
            raise EquisvmError(
                f"Rows {first_rows[self.owners[odd[0]]]} and {odd[0]} are in one track but have different "
                "labels. Give each track an id of its own, and -1 to rows that stand alone."
            )
        return of_rows[first_rows]

    def means(self, of_rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, weights=of_rows) / self.lengths


def _numbered(ids: np.ndarray, n_rows: int) -> np.ndarray:
    if ids.shape != (n_rows,):
        raise EquisvmError(
            f"tracks needs one id for each of the {n_rows} rows of X, but has shape {ids.shape}."
        )
    if ids.dtype.kind not in "iuUS":
        ids = np.array([_name(track, row) for row, track in enumerate(ids.tolist())])
    _, first_rows, places = np.unique(ids, return_index=True, return_inverse=True)
    # numpy turns the −1 of a list of names into text.
    is_alone = ids == (-1 if ids.dtype.kind in "iu" else ids.dtype.type("-1"))
    return np.unique(np.where(is_alone, np.arange(n_rows), first_rows[places]), return_inverse=True)[1]


def _name(track: object, row: int) -> str:
    if isinstance(track, Real) and math.isfinite(track):
        return str(math.floor(track) if track == math.floor(track) else track)
    if not isinstance(track, str | bytes):
        raise EquisvmError(f"tracks has {track!r} at row {row}. Use numbers or strings, and -1 for no track.")
    return str(track)
