"""What every action offers."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups.base import Group, require_group


@dataclass(frozen=True, repr=False)
class Action(ABC):
    """How elements move data.

    ``action.of(group)`` takes that group's elements. Without a group an action takes its natural kind
    of element: matrices for geometry, permutations for columns, values and graphs, shifts for signals.
    """

    group: Group | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.group is not None:
            require_group(self.group)
        for option in dataclasses.fields(self):
            if option.name != "group" and isinstance(given := getattr(self, option.name), Group):
                raise EquisvmError(
                    f"Expected {option.name}, got a group. Write {type(self).__name__}().of({given})."
                )

    def __repr__(self) -> str:
        changed = [
            f"{option.name}={getattr(self, option.name)!r}"
            for option in dataclasses.fields(self)
            if option.name != "group" and getattr(self, option.name) != option.default
        ]
        return f"{type(self).__name__}({', '.join(changed)}){self._group_suffix()}"

    def of(self, group: Group | None) -> Self:
        """The same action, taking the elements of a group."""
        return dataclasses.replace(self, group=group)

    @abstractmethod
    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        """Return g·x for a batch x. One element moves the whole batch; n elements move an example each."""

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """first − second, with any angle taken the short way round.

        :meta private:
        """
        return np.subtract(first, second, dtype=np.result_type(first, second, np.float32))

    def require_batch(self, x: ArrayLike) -> None:
        """Refuse a batch that `apply` would take for one example.

        :meta private:
        """
        return None

    def _group_suffix(self) -> str:
        return "" if self.group is None else f".of({self.group})"


def require_action(action: object) -> Action:
    if isinstance(action, type) and issubclass(action, Action):
        name = action.__name__
        raise EquisvmError(f"Expected an action, got the class {name}. Call it: {name}().")
    if not isinstance(action, Action):
        raise EquisvmError(f"Expected an action, such as actions.Images(), got {action!r}.")
    return action


def float_type(dtype: np.dtype) -> np.dtype:
    """The smallest of float32 and float64 that holds a type's values."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def lined_up(moves: np.ndarray, move_axes: int, batch: tuple[int, ...]) -> np.ndarray:
    """Give moves the axes that make their batch meet the leading axes of the data's."""
    own = moves.shape[: moves.ndim - move_axes]
    padded = own + (1,) * (len(batch) - len(own))
    try:
        np.broadcast_shapes(padded, batch)
    except ValueError:
        raise EquisvmError(
            f"Expected one element, or one for each example: got {own} elements for {batch} examples."
        ) from None
    return moves.reshape(padded + moves.shape[len(own) :])
