"""A member of a set as a list of steps, each an action with its elements."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions import Action, Boxes, Images, Intensities, Trivial
from equisvm.actions.base import require_action
from equisvm.actions.geometric import Geometric
from equisvm.errors import EquisvmError
from equisvm.groups import Group


class Step(NamedTuple):
    action: Action
    elements: np.ndarray


def run(steps: list[Step], X: ArrayLike) -> np.ndarray:
    for action, elements in _fused(steps):
        action.require_batch(X)
        X = action.apply(elements, X)
    return np.asarray(X)


def through(steps: list[Step], on: Action) -> list[Step]:
    """The same elements through another action. Lighting moves nothing but intensities."""
    if isinstance(require_action(on), Trivial):
        return []
    return [
        Step(on.of(_group_of(action)), elements)
        for action, elements in steps
        if isinstance(action, Intensities) == isinstance(on, Intensities)
    ]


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
