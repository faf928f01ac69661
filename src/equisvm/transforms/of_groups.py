"""A group with an action, as a set of transforms."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from equisvm.actions import Action, Images
from equisvm.actions.base import require_action
from equisvm.errors import EquisvmError
from equisvm.groups.base import Group, require_group
from equisvm.transforms.base import TransformSet
from equisvm.transforms.steps import Step

# Symmetric(7). Past it, scoring every copy of every example costs more than a search does.
LARGEST_LISTED_BY_DEFAULT = 5040


@dataclass(frozen=True, repr=False)
class GroupSet(TransformSet):
    group: Group
    action: Action

    def __repr__(self) -> str:
        by_default = self.is_listed == _is_listed_by_default(self.group)
        search = "" if by_default else f", search={not self.is_listed}"
        return f"from_group({self.group}, on={self.action.of(None)}{search})"

    def steps(self, codes: np.ndarray) -> list[Step]:
        return [Step(self.action, self.element(codes))]


@dataclass(frozen=True, repr=False)
class ListedGroup(GroupSet):
    @property
    def size(self) -> int | None:
        return self.group.order

    @cached_property
    def _listed(self) -> np.ndarray:
        return self.group.elements()

    def element(self, codes: np.ndarray) -> np.ndarray:
        return np.take(self._listed, self.number_of(codes), axis=0)

    def _central_number(self) -> int:
        return int(self.group.index(self.group.identity))


@dataclass(frozen=True, repr=False)
class SearchedGroup(GroupSet):
    """A code is an element, flattened."""

    @property
    def size(self) -> None:
        return None

    @property
    def is_continuous(self) -> bool:
        return self.group.identity.dtype.kind == "f"

    @property
    def code_size(self) -> int:
        return self.group.identity.size

    @property
    def start_count(self) -> int:
        return 32

    def element(self, codes: np.ndarray) -> np.ndarray:
        return codes.reshape(codes.shape[:-1] + self.group.element_shape).astype(self.group.identity.dtype)

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        elements = self.group.sample(count, rng)
        elements[:1] = self.group.identity
        return self._codes(elements)

    def nearby(self, codes: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        return self._codes(self.group.nearby(self.element(codes), scale, rng))

    def _codes(self, elements: np.ndarray) -> np.ndarray:
        return elements.reshape(len(elements), self.code_size).astype(float)


def from_group(group: Group, on: Action | None = None, *, search: bool | None = None) -> TransformSet:
    """Every element of a group, through an action (by default on images).

    A group of up to 5,040 elements is listed, in the order of ``group.elements()``. A larger or infinite
    one is searched by sampling and local moves. ``search`` overrides that choice. An unbounded group,
    such as ``Translations``, has no worst element: for training, prefer a range.
    """
    action = (Images() if on is None else require_action(on)).of(require_group(group))
    if on is None:
        _require_plane(group)
    if search is None:
        search = not _is_listed_by_default(group)
    if search:
        return SearchedGroup(group, action)
    listed = ListedGroup(group, action)
    listed.element(np.zeros(1))  # A group that cannot be listed is refused now.
    return listed


def _is_listed_by_default(group: Group) -> bool:
    return group.log_order < math.inf and group.has_at_most(LARGEST_LISTED_BY_DEFAULT, "list its elements")


def _require_plane(group: Group) -> None:
    try:
        group.matrix(group.identity)
    except EquisvmError:
        raise EquisvmError(
            f"{group} does not move images. Expected an action as on=, such as actions.Columns(), "
            "actions.Signals(), actions.Points(), actions.Volumes() or actions.Intensities()."
        ) from None
