"""A group given by its multiplication table."""

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups._families import Numbered
from equisvm.groups.base import Group


class TableGroup(Numbered):
    """Elements are the numbers of a table's rows. They permute those rows, by multiplying on the left."""

    def __init__(self, table: np.ndarray, identity: int) -> None:
        self._table = table
        self._identity = identity
        self._inverses = np.argmax(table == identity, axis=1)

    def __repr__(self) -> str:
        return f"from_table(<{self.order} elements>)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableGroup) and np.array_equal(self._table, other._table)

    def __hash__(self) -> int:
        return hash(self.order)

    @property
    def identity(self) -> np.ndarray:
        return np.array(self._identity)

    @property
    def order(self) -> int:
        return len(self._table)

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self._table[a, b]

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return self._inverses[a]

    def _permutation(self, a: np.ndarray) -> np.ndarray:
        return np.take(self._table, a, axis=0)


def from_table(table: ArrayLike) -> Group:
    """The group in which ``table[a][b]`` is the product ab, for a and b from 0 to n − 1.

    The table is checked in full: closure, an identity, inverses and associativity. ``elements()`` keeps
    the table's order.
    """
    products = _closed_table(table)
    rows = np.arange(len(products))
    identities = np.flatnonzero((products == rows).all(axis=1) & (rows == products.T).all(axis=1))
    if not len(identities):
        raise EquisvmError("The table is no group: expected an identity e, with ea = ae = a for every a.")
    cancels = products == identities[0]
    lacking = np.flatnonzero(~(cancels & cancels.T).any(axis=1))
    if len(lacking):
        raise EquisvmError(f"The table is no group: expected element {lacking[0]} to have an inverse.")
    _require_associative(products, identities[0])
    return TableGroup(products, int(identities[0]))


def _closed_table(table: ArrayLike) -> np.ndarray:
    try:
        products = np.asarray(table, dtype=float)
    except (TypeError, ValueError):
        raise EquisvmError("Expected a square table of the integers 0 to n − 1.") from None
    if products.ndim != 2 or products.shape[0] != products.shape[1] or not products.size:
        raise EquisvmError(f"Expected a square table, got an array of shape {products.shape}.")
    inside = (products >= 0) & (products < len(products)) & (products == np.floor(products))
    if not inside.all():
        raise EquisvmError(
            f"The table is no group: expected integers from 0 to {len(products) - 1}, "
            f"got {products[~inside][0]:g}."
        )
    return products.astype(int)


def _require_associative(products: np.ndarray, identity: int) -> None:
    """Light's test: (ab)c = a(bc) holds for every b once it holds for generators, at most log₂ n of them."""
    reached = np.arange(len(products)) == identity
    while not reached.all():
        b = int(np.argmin(reached))
        differs = products[products[:, b]] != products[:, products[b]]
        if differs.any():
            a, c = np.argwhere(differs)[0]
            raise EquisvmError(
                f"The table is no group: expected it to be associative, but ({a}·{b})·{c} ≠ {a}·({b}·{c})."
            )
        reached[b] = True
        known = 0
        while reached.sum() > known:
            known = reached.sum()
            reached[products[np.ix_(reached, reached)]] = True
