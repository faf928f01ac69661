"""The action t·y on labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import lined_up
from equisvm.actions.tables import typed
from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet
from equisvm.transforms.wrapped import Wrapped

Change = Mapping[Any, Any]


@dataclass(frozen=True, repr=False)
class ActingOnLabels(Wrapped):
    def __repr__(self) -> str:
        return self._as_call("acting_on_labels")

    def __hash__(self) -> int:
        return hash(self.base)  # Dictionaries have no hash.

    @property
    def moves_labels(self) -> bool:
        return True

    def move_labels(self, codes: np.ndarray, y: ArrayLike) -> np.ndarray:
        labels = self.base.move_labels(codes, y)
        if not labels.size:
            return labels
        changes, change_of = self._distinct_values(codes)
        names, name_of = np.unique(labels, return_inverse=True)
        moved = [change.get(name, name) for change in map(_checked, changes) for name in names.tolist()]
        table = _like(moved, labels).reshape(len(changes), len(names))
        return table[lined_up(change_of, 0, labels.shape), name_of.reshape(labels.shape)]


def with_label_changes(
    base: TransformSet, changes: Sequence[Change] | Callable[[Any], Change]
) -> TransformSet:
    if callable(changes) and not base.is_listed:
        return ActingOnLabels(base, changes)
    count = base.listed_size("give a list of label changes (or give a function of the element)")
    if callable(changes):
        changes = [changes(element) for element in base.elements]
    if isinstance(changes, Mapping) or not isinstance(changes, Iterable):
        raise EquisvmError(f"Expected a list of {count} dictionaries, one for each copy, got {changes!r}.")
    listed = tuple(dict(_checked(change)) for change in changes)
    if len(listed) != count:
        raise EquisvmError(f"Expected {count} dictionaries, one for each copy, got {len(listed)}.")
    return ActingOnLabels(base, listed)


def _checked(change: object) -> Change:
    if not isinstance(change, Mapping):
        raise EquisvmError(f"Expected a dictionary from old labels to new, or {{}}, got {change!r}.")
    return change


def _like(moved: list[Any], labels: np.ndarray) -> np.ndarray:
    """The labels in their old type if it holds them."""
    plain = np.fromiter(moved, dtype=object) if labels.dtype.kind == "O" else typed(moved)
    if plain.dtype.kind in "biuf" and labels.dtype.kind in "biuf":
        narrowed = plain.astype(labels.dtype)
        return narrowed if (narrowed == plain).all() else plain
    return plain
