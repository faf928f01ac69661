"""The compiled arithmetic of one feature row, in a dense table or a sparse one.

Only the kind of table that a problem uses is ever compiled.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload


class SparseRows(NamedTuple):
    """Row i has values[starts[i]:starts[i + 1]] in those of the columns. Indices are unsigned, for speed."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    #: One dense row, which is all zeros between calls.
    scratch: np.ndarray


#: A dense table is a C-ordered array (rows, features).
Rows = np.ndarray | SparseRows


def mean_length(rows: Rows) -> int:
    """How many numbers a row stores."""
    return len(rows.values) // max(len(rows.starts) - 1, 1) if isinstance(rows, SparseRows) else rows.shape[1]


def _or_if_sparse(sparse: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let compiled code call a function of dense rows, or `sparse` in its place if the rows are sparse.

    Either is compiled with its caller's options.
    """

    def register(dense: Callable[..., Any]) -> Callable[..., Any]:
        @overload(dense, strict=False)
        def choose(rows: Any, *_: Any) -> Callable[..., Any]:
            return dense if isinstance(rows, numba.types.Array) else sparse

        return dense

    return register


def _sparse_score(rows: SparseRows, row: int, weights: np.ndarray, template: int) -> float:
    total = weights.dtype.type(0)
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        total += rows.values[entry] * weights[template, rows.columns[entry]]
    return total


@_or_if_sparse(_sparse_score)
def score(rows: Any, row: int, weights: np.ndarray, template: int) -> float:
    total = weights.dtype.type(0)
    for feature in range(rows.shape[1]):
        total += rows[row, feature] * weights[template, feature]
    return total


def _sparse_lead(rows: SparseRows, row: int, weights: np.ndarray, plus: int, minus: int) -> float:
    return score(rows, row, weights, plus) - score(rows, row, weights, minus)


@_or_if_sparse(_sparse_lead)
def lead(rows: Any, row: int, weights: np.ndarray, plus: int, minus: int) -> float:
    """How far one template outscores another."""
    total = weights.dtype.type(0)
    for feature in range(rows.shape[1]):
        total += rows[row, feature] * (weights[plus, feature] - weights[minus, feature])
    return total


def _add_sparse_row(rows: SparseRows, row: int, factor: float, weights: np.ndarray, template: int) -> None:
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        weights[template, rows.columns[entry]] += factor * rows.values[entry]


@_or_if_sparse(_add_sparse_row)
def add_row(rows: Any, row: int, factor: float, weights: np.ndarray, template: int) -> None:
    for feature in range(rows.shape[1]):
        weights[template, feature] += factor * rows[row, feature]


def _sparse_product(rows: SparseRows, first: int, second: int) -> float:
    # Through a dense row, since a merge of two lists of columns would mispredict most of its branches.
    for entry in range(rows.starts[first], rows.starts[first + 1]):
        rows.scratch[rows.columns[entry]] = rows.values[entry]
    total = rows.values.dtype.type(0)
    for entry in range(rows.starts[second], rows.starts[second + 1]):
        total += rows.values[entry] * rows.scratch[rows.columns[entry]]
    for entry in range(rows.starts[first], rows.starts[first + 1]):
        rows.scratch[rows.columns[entry]] = 0
    return total


@_or_if_sparse(_sparse_product)
def product(rows: Any, first: int, second: int) -> float:
    """The inner product of two rows."""
    return score(rows, first, rows, second)
