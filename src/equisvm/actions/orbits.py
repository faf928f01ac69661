"""Orbits and stabilisers under finite groups."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action, require_action
from equisvm.groups.arguments import as_array
from equisvm.groups.base import Group, require_group

_CHUNK_VALUES = 2**22


def orbit(group: Group, action: Action, x: ArrayLike, tolerance: float = 1e-9) -> np.ndarray:
    """The distinct copies g·x of one example, in the order of their first elements.

    Copies count as one as they do in `stabiliser`, so the two lengths multiply to the group's order.
    """
    elements = require_group(group).elements()
    fixing = stabiliser(group, action, x, tolerance)
    # Two elements give one copy exactly when they lie in one coset of the stabiliser.
    first = np.ones(len(elements), dtype=bool)
    if len(fixing) ** 2 <= len(elements):
        for element in fixing:
            first &= group.index(group.compose(elements, element)) >= np.arange(len(elements))
    else:
        unseen, first = first, ~first
        while unseen.any():
            place = int(np.argmax(unseen))
            first[place] = True
            unseen[group.index(group.compose(elements[place], fixing))] = False
            unseen[place] = False
    return np.concatenate(list(_copies(action.of(group), elements[first], np.asarray(x))))


def stabiliser(group: Group, action: Action, x: ArrayLike, tolerance: float = 1e-9) -> np.ndarray:
    """The elements that leave one example as it is, to within ``tolerance`` times its largest value."""
    elements = require_group(group).elements()
    bound = require_action(action).of(group)
    example = as_array(x, "one example")
    bound.require_batch(example[None])
    # An action may write an example in its own form, such as an angle in [0, 360).
    unmoved = bound.apply(group.identity, example[None])
    fixes = [_agree(bound, copies, unmoved, tolerance) for copies in _copies(bound, elements, example)]
    return elements[np.concatenate(fixes)]


def _copies(action: Action, elements: np.ndarray, example: np.ndarray) -> Iterator[np.ndarray]:
    size = max(1, _CHUNK_VALUES // max(1, example.size))
    for start in range(0, len(elements), size):
        chunk = elements[start : start + size]
        yield action.apply(chunk, np.broadcast_to(example, (len(chunk), *example.shape)))


def _agree(action: Action, copies: np.ndarray, unmoved: np.ndarray, tolerance: float) -> np.ndarray:
    same = copies == unmoved
    if copies.dtype.kind == "f":
        reach = tolerance * np.abs(unmoved[np.isfinite(unmoved)]).max(initial=0)
        same |= (np.abs(action.difference(copies, unmoved)) <= reach) | (np.isnan(copies) & np.isnan(unmoved))
    return same.reshape(len(copies), -1).all(axis=1)
