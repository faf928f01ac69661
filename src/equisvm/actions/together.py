"""The action of a direct product."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action, require_action
from equisvm.errors import EquisvmError
from equisvm.groups import Group, Product


@dataclass(frozen=True, repr=False, init=False)
class Together(Action):
    """A ``Product`` of groups, each factor through its own action, in the same order.

    The actions must commute, as reordering a hand's cards and renaming its suits do.
    """

    actions: tuple[Action, ...] = ()

    def __init__(self, *actions: Action, group: Group | None = None) -> None:
        if group is not None and not (isinstance(group, Product) and len(group.factors) == len(actions)):
            raise EquisvmError(f"Expected a Product of {len(actions)} groups, one an action, got {group}.")
        factors = [None] * len(actions) if group is None else group.factors
        bound = [require_action(action).of(factor) for action, factor in zip(actions, factors, strict=True)]
        object.__setattr__(self, "actions", tuple(bound))
        object.__setattr__(self, "group", group)

    def __repr__(self) -> str:
        return (
            f"Together({', '.join(repr(action.of(None)) for action in self.actions)}){self._group_suffix()}"
        )

    def of(self, group: Group | None) -> Self:
        return type(self)(*self.actions, group=group)

    def require_batch(self, x: ArrayLike) -> None:
        for action in self.actions:
            action.require_batch(x)

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        if not isinstance(self.group, Product):
            raise EquisvmError("Expected a group for the actions to share: Together(…).of(Product(…)).")
        for action, part in zip(self.actions, self.group.split(g), strict=True):
            x = action.apply(part, x)
        return np.asarray(x)
