"""A member of a set as a list of steps, each an action with its elements."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions import Action, Boxes, Images, Intensities, Together, Trivial
from equisvm.actions.base import require_action
from equisvm.actions.geometric import Geometric
from equisvm.actions.permuting import Permuting
from equisvm.errors import EquisvmError
from equisvm.groups import Group, Product


class Step(NamedTuple):
    action: Action
    elements: np.ndarray


def run(steps: list[Step], X: ArrayLike) -> np.ndarray:
    for action, elements in _fused(steps):
        action.require_batch(X)
        X = action.apply(elements, X)
    return np.asarray(X)


def through(steps: list[Step], on: Action) -> list[Step]:
    """The same elements through another action. Lighting moves nothing but intensities.

    Of the factors of a product, it follows those that it can.
    """
    if isinstance(require_action(on), Trivial):
        return []
    if isinstance(on, Geometric | Permuting):
        every = factors(steps)
        steps = [step for step in every if _can_follow(on, step, len(every))]
    return [
        Step(on.of(_group_of(action)), elements)
        for action, elements in steps
        if isinstance(action, Intensities) == isinstance(on, Intensities)
    ]


def _can_follow(on: Action, step: Step, n_factors: int) -> bool:
    """A factor that stands alone is always followed, so that one which cannot be is an error."""
    group, is_geometric = step.action.group, isinstance(on, Geometric)
    if n_factors == 1 or group is None or isinstance(step.action, Geometric if is_geometric else Permuting):
        return True
    try:
        (group.matrix if is_geometric else group.permutation)(group.identity)
    except EquisvmError:
        return False
    return True


def factors(steps: list[Step]) -> list[Step]:
    """With each product of groups taken apart."""
    parts = []
    for action, elements in steps:
        if isinstance(action, Together) and isinstance(action.group, Product):
            parts += factors(list(map(Step, action.actions, action.group.split(elements))))
        else:
            parts.append(Step(action, elements))
    return parts


def _group_of(action: Action) -> Group:
    if action.group is None:
        raise EquisvmError(
            "Functions do not say how anything but their input moves. Expected transforms made of a "
            "group's elements, such as rotations() or from_group()."
        )
    return action.group


def _fused(steps: list[Step]) -> list[Step]:
    """Join neighbouring moves of the plane: resampling twice blurs, and enclosing twice grows a box."""
    fused: list[Step] = []
    for step in steps:
        action, earlier = step.action, fused[-1].action if fused else None
        if isinstance(action, Images | Boxes) and isinstance(earlier, Geometric) and _alike(action, earlier):
            matrices = action.matrices(step.elements) @ earlier.matrices(fused.pop().elements)
            step = Step(action.of(None), matrices)
        fused.append(step)
    return fused


def _alike(first: Action, second: Action) -> bool:
    return first.of(None) == second.of(None)
