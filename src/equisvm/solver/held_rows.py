"""Classification of feature rows that are all in memory: the ordinary hinge, and Crammer and Singer's."""

from collections.abc import Iterator
from typing import Any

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


class MulticlassRows(Problem):
    """The same for labels from 0, with a template for each class."""

    shares_rows = True

    def __init__(
        self,
        rows: np.ndarray,
        labels: np.ndarray,
        n_classes: int,
        examples: np.ndarray,
        example_weights: ArrayLike,
    ) -> None:
        self.rows, self.labels, self.examples = np.ascontiguousarray(rows), labels, examples
        self.shape, self.dtype = (n_classes, rows.shape[1]), rows.dtype
        self.example_weights = np.asarray(example_weights, dtype=np.float64)
        self.n_copies = np.bincount(examples, minlength=len(self.example_weights))

    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterator[np.ndarray]:
        yield self._against_best_rival(weights, np.flatnonzero(np.isin(self.examples, examples)))

    def worst_outputs(self, weights: np.ndarray, planes: np.ndarray, rows: Any) -> np.ndarray:
        return self._against_best_rival(weights, planes["copy"])

    def rows_of(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rows, planes["copy"]

    def renumbered(self, support: np.ndarray, copies: np.ndarray) -> np.ndarray:
        """Another solution's planes, whose copies are now these or -1, as far as they still hold."""
        stays = (copies >= 0) & (self.labels[copies] == support["plus"]) & (support["minus"] < self.shape[0])
        planes = support[stays]
        planes["copy"] = planes["key"] = copies[stays]
        planes["example"] = self.examples[copies[stays]]
        return planes

    def _against_best_rival(self, weights: np.ndarray, copies: np.ndarray) -> np.ndarray:
        scores, labels, each = self.rows[copies] @ weights.T, self.labels[copies], np.arange(len(copies))
        right = scores[each, labels]
        scores[each, labels] = -np.inf
        rivals = scores.argmax(axis=1)
        lead = right - scores[each, rivals]
        return new_planes(self.examples[copies], copies, loss=1, lead=lead, plus=labels, minus=rivals)
