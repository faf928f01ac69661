"""What the axes of an array in a file mean."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

POSITION, TIME, DEPTH, CHANNEL = "PTZC"
PAGE = "?"
"""An axis that the file does not name. It is counted with the times, and so is never merged."""
SAMPLE = "S"
"""Channels that a viewer shows together, as red, green and blue."""
Index = tuple[int, ...]


@dataclass(frozen=True)
class Axes:
    """All but y and x, in the order in which they are stored. Several may have the same role."""

    roles: str = ""
    sizes: tuple[int, ...] = ()

    @classmethod
    def of(cls, sizes: Iterable[tuple[str, int]], roles: Mapping[str, str]) -> "Axes":
        """From a format's own names for its axes, and the role of those that have one."""
        named = list(sizes)
        return cls("".join(roles.get(name, PAGE) for name, _ in named), tuple(int(size) for _, size in named))

    def count(self, roles: str) -> int:
        return math.prod(size for role, size in zip(self.roles, self.sizes, strict=True) if role in roles)

    def renamed(self, roles: str, role: str) -> "Axes":
        return Axes("".join(role if own in roles else own for own in self.roles), self.sizes)

    def index(self, position: int, time: int, depth: int, channel: int) -> Index:
        """The place along each stored axis."""
        index = [0] * len(self.roles)
        wanted = {POSITION: position, TIME + PAGE: time, DEPTH: depth, CHANNEL + SAMPLE: channel}
        for roles, number in wanted.items():
            for axis in reversed(range(len(index))):
                if self.roles[axis] in roles:
                    number, index[axis] = divmod(number, self.sizes[axis])
        return tuple(index)

    def time_and_depth(self, index: Index) -> tuple[int, int]:
        """The inverse of `index`. A place outside the array is a ValueError."""

        def along(roles: str) -> int:
            own = [axis for axis, role in enumerate(self.roles) if role in roles]
            places, sizes = [index[axis] for axis in own], [self.sizes[axis] for axis in own]
            return int(np.ravel_multi_index(places, sizes)) if own else 0

        return along(TIME + PAGE), along(DEPTH)

    def only(self, roles: str) -> "Axes":
        """Those of these roles that are longer than one."""
        kept = [axis for axis, role in enumerate(self.roles) if role in roles and self.sizes[axis] > 1]
        return Axes("".join(self.roles[axis] for axis in kept), tuple(self.sizes[axis] for axis in kept))
