"""The compiled arithmetic of one feature row, in a dense table, a sparse one, or by inner products alone.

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


class GramRows(NamedTuple):
    """The inner products of all rows. A template is then held as its score on each row."""

    products: np.ndarray


#: A dense table is a C-ordered array (rows, features).
Rows = np.ndarray | SparseRows | GramRows


def mean_length(rows: Rows) -> int:
    """How many numbers it takes to score a row, with a share of those that it takes to add one."""
    if isinstance(rows, GramRows):
        return len(rows.products) // 8
    return len(rows.values) // max(len(rows.starts) - 1, 1) if isinstance(rows, SparseRows) else rows.shape[1]


def _or_by_kind(
    sparse: Callable[..., Any], gram: Callable[..., Any]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let compiled code call a function of dense rows, or in its place that for their own kind.

    Each is compiled with its caller's options.
    """

    def register(dense: Callable[..., Any]) -> Callable[..., Any]:
        @overload(dense, strict=False)
        def choose(rows: Any, *_: Any) -> Callable[..., Any]:
            if isinstance(rows, numba.types.Array):
                return dense
            return sparse if rows.instance_class is SparseRows else gram

        return dense

    return register


def _sparse_score(rows: SparseRows, row: int, weights: np.ndarray, template: int) -> float:
    total = weights.dtype.type(0)
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        total += rows.values[entry] * weights[template, rows.columns[entry]]
    return total


def _gram_score(rows: GramRows, row: int, weights: np.ndarray, template: int) -> float:
    return weights[template, row]


@_or_by_kind(_sparse_score, _gram_score)
def score(rows: Any, row: int, weights: np.ndarray, template: int) -> float:
    total = weights.dtype.type(0)
    for feature in range(rows.shape[1]):
        total += rows[row, feature] * weights[template, feature]
    return total


def _lead_by_scores(rows: Rows, row: int, weights: np.ndarray, plus: int, minus: int) -> float:
    return score(rows, row, weights, plus) - score(rows, row, weights, minus)


@_or_by_kind(_lead_by_scores, _lead_by_scores)
def lead(rows: Any, row: int, weights: np.ndarray, plus: int, minus: int) -> float:
    """How far one template outscores another."""
    total = weights.dtype.type(0)
    for feature in range(rows.shape[1]):
        total += rows[row, feature] * (weights[plus, feature] - weights[minus, feature])
    return total


def _add_sparse_row(rows: SparseRows, row: int, factor: float, weights: np.ndarray, template: int) -> None:
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        weights[template, rows.columns[entry]] += factor * rows.values[entry]


def _add_gram_row(rows: GramRows, row: int, factor: float, weights: np.ndarray, template: int) -> None:
    add_row(rows.products, row, factor, weights, template)


@_or_by_kind(_add_sparse_row, _add_gram_row)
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


def _gram_product(rows: GramRows, first: int, second: int) -> float:
    return rows.products[first, second]


@_or_by_kind(_sparse_product, _gram_product)
def product(rows: Any, first: int, second: int) -> float:
    """The inner product of two rows."""
    return score(rows, first, rows, second)
