"""The actions on the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import lined_up
from equisvm.actions.permuting import Permuting, permuted, positions
from equisvm.errors import EquisvmError
from equisvm.groups.arguments import as_array, whole_number, wrong_shape


@dataclass(frozen=True, repr=False)
class Columns(Permuting):
    """Rows (..., columns) of a table, whose columns or blocks of columns trade places.

    Parameters
    ----------
    columns : list of int, or list of lists of int, optional
        The columns that move, or the blocks that move whole. The rest stay. By default all move.
    block : int
        Take ``columns`` in runs of this many, as blocks.
    """

    columns: Sequence[int] | Sequence[Sequence[int]] | None = None
    block: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.block, "block")
        if self.columns is None:
            return
        columns = _distinct_columns(self.columns, "columns to be a list, or equally long lists")
        if columns.ndim == 2:
            if self.block not in (1, columns.shape[1]):
                raise EquisvmError("Expected either lists of columns or a block size, got both.")
            object.__setattr__(self, "block", columns.shape[1])
        object.__setattr__(self, "columns", tuple(columns.ravel().tolist()))

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        rows = as_array(x, "rows (n, columns)", 1)
        columns = _columns_of(rows, self.columns)
        if len(columns) % self.block:
            raise EquisvmError(f"Expected columns in blocks of {self.block}, got {len(columns)} columns.")
        blocks = columns.reshape(-1, self.block)
        moves = self._permutations(g, len(blocks), "columns" if self.block == 1 else "blocks of columns")
        places = np.tile(np.arange(rows.shape[-1]), (*moves.shape[:-1], 1))
        places[..., blocks] = blocks[moves]
        return permuted(rows, places, axis=-1)


@dataclass(frozen=True, repr=False)
class Values(Permuting):
    """Categories that trade names, such as the suits of cards: ``values[i]`` becomes ``values[p[i]]``.

    Parameters
    ----------
    values : list
        The categories. Entries with any other value stay.
    columns : list of int, optional
        The columns that hold them. By default every entry does, so this also moves an array of labels.
    """

    values: Sequence[Any]
    columns: Sequence[int] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        values = as_array(self.values, "a list of values", 1)
        if values.ndim == 1:
            values = typed(list(self.values))
        if values.ndim != 1 or len(set(values.tolist())) != len(values):
            raise EquisvmError(f"Expected a list of distinct values, got {self.values!r}.")
        object.__setattr__(self, "values", tuple(values.tolist()))
        if self.columns is not None:
            columns = _distinct_columns(self.columns, "a list of columns")
            object.__setattr__(self, "columns", tuple(columns.ravel().tolist()))

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        rows = as_array(x, "rows (n, columns)", 1)
        values = typed(list(self.values))
        if values.dtype.kind == "O":
            rows = np.asarray(x, dtype=object)
        if rows.dtype.kind != "O" and (rows.dtype.kind in "US") != (values.dtype.kind in "US"):
            raise EquisvmError(f"Expected entries like {self.values[0]!r}, got values of type {rows.dtype}.")
        renamed = values[self._permutations(g, len(values), "values")]
        if not _holds(rows.dtype, values):
            rows = rows.astype(np.result_type(rows, values))
        renamed = lined_up(renamed.astype(rows.dtype), 1, rows.shape)
        chosen = np.isin(np.arange(rows.shape[-1]), _columns_of(rows, self.columns))
        moved = rows
        for place, value in enumerate(self.values):
            moved = np.where((rows == value) & chosen, renamed[..., place], moved)
        return moved


def typed(values: list[Any]) -> np.ndarray:
    """An array that keeps each value as it is. A plain one would turn 1 into "1" beside text."""
    plain = np.array(values)
    return plain if plain.tolist() == values else np.fromiter(values, dtype=object)


def _holds(dtype: np.dtype, values: np.ndarray) -> bool:
    return bool((values.astype(dtype) == values).all())


def _distinct_columns(given: ArrayLike, expected: str) -> np.ndarray:
    columns = positions(given, expected)
    if len(np.unique(columns)) != columns.size:
        raise EquisvmError(f"Expected each column once, got {given!r}.")
    return columns


def _columns_of(rows: np.ndarray, columns: ArrayLike | None) -> np.ndarray:
    if columns is None:
        return np.arange(rows.shape[-1])
    chosen = np.asarray(columns)
    if chosen.max() >= rows.shape[-1]:
        raise wrong_shape(f"rows of at least {chosen.max() + 1} columns", rows)
    return chosen
