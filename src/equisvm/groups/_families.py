"""What several groups share: one parameter n, or elements that are their own numbers."""

from dataclasses import dataclass

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.groups.arguments import whole_number
from equisvm.groups.base import Group

# The sum of two elements must fit in 64 bits.
_LARGEST_N = 2**62


@dataclass(frozen=True, repr=False)
class Sized(Group):
    """One of a family of groups, such as ``Dihedral(n)``."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", whole_number(self.n, "n"))
        if self.n > _LARGEST_N:
            raise EquisvmError(f"Expected n to be at most 2^62, got {self.n}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n})"


class Numbered(Group):
    """A finite group whose elements are the integers from 0."""

    @property
    def identity(self) -> np.ndarray:
        return np.array(0)

    @property
    def _count(self) -> int:
        return self.finite_order("number its elements")

    def _expected(self) -> str:
        return f"an integer from 0 to {self._count - 1}"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        return (a >= 0) & (a < self._count)

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self._count, size=count)

    def _elements(self) -> np.ndarray:
        return np.arange(self._count)

    def _index(self, a: np.ndarray) -> np.ndarray:
        return a
