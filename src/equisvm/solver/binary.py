"""Two classes and the ordinary hinge, on feature rows that are all in memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from . import kernels
from .planes import new_planes
from .problem import Problem


class BinaryRows(Problem):
    """Rows (n, d) with signs ±1. Rows with the same number in `examples`, from 0, are copies of one example.

    `copy_weights` is W(t) for each row, and `example_weights` multiplies C for each example.
    The rows are used where they lie, and the solution's `selected` indexes them.
    """

    def __init__(
        self,
        rows: np.ndarray,
        signs: ArrayLike,
        examples: ArrayLike,
        copy_weights: ArrayLike | None = None,
        example_weights: ArrayLike | None = None,
        rescaling: str = "margin",
    ) -> None:
        self.rows = np.ascontiguousarray(rows)
        self.shape, self.dtype = (1, rows.shape[1]), rows.dtype
        owners = np.asarray(examples, dtype=np.int64)
        if example_weights is None:
            example_weights = np.ones(owners.max() + 1)
        self.example_weights = np.asarray(example_weights, dtype=np.float64)
        self.n_copies = np.bincount(owners, minlength=len(self.example_weights))
        loss = 1 if copy_weights is None else copy_weights
        self.planes = new_planes(
            owners, np.arange(len(rows)), loss=loss, lead=0, rescaling=rescaling, sign=signs
        )
        self.planes["row"] = self.planes["copy"]

    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterator[np.ndarray]:
        planes = self.planes.compress(np.isin(self.planes["example"], examples))
        kernels.measure(planes, self.rows, weights)
        yield planes

    def rows_of(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rows, planes["copy"]
