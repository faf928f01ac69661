"""The group that some permutations generate."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from equisvm.groups._permutations import PermutationGroup, compose, invert
from equisvm.groups._stabiliser_chain import StabiliserChain
from equisvm.groups.arguments import as_array, wrong_shape
from equisvm.groups.base import Group
from equisvm.groups.symmetric import Symmetric


@dataclass(frozen=True)
class GeneratedByPermutations(PermutationGroup):
    generators: tuple[tuple[int, ...], ...]

    def __repr__(self) -> str:
        if len(self.generators) * self.degree > 24:
            return f"from_permutations(<{len(self.generators)} permutations of {self.degree} items>)"
        return f"from_permutations({[list(generator) for generator in self.generators]})"

    @property
    def degree(self) -> int:
        return len(self.generators[0])

    @property
    def order(self) -> int:
        return math.prod(self._chain.sizes)

    @cached_property
    def _chain(self) -> StabiliserChain:
        return StabiliserChain(np.array(self.generators))

    def _expected(self) -> str:
        return f"a permutation of 0 to {self.degree - 1} that is a product of the generators"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        permutes = super()._contains(a)
        return self._chain.contains(a) if permutes.all() else permutes

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._chain.sample(count, rng)

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        # A conjugate moves as few items as its generator does, but anywhere: one swap gives every swap.
        anywhere = self._sample(count, rng)
        return compose(anywhere, compose(rng.choice(np.array(self.generators), count), invert(anywhere)))

    def _elements(self) -> np.ndarray:
        return self._chain.members()

    def _index(self, a: np.ndarray) -> np.ndarray:
        return self._chain.index(a)


def from_permutations(generators: ArrayLike) -> Group:
    """The group of all products of some permutations, each the integers 0 to n − 1 in some order.

    Its elements are permutations, as in `Symmetric`. It finds its order, checks elements and samples
    uniformly without listing itself. That takes memory of up to n³ numbers, and is refused past 1 GB,
    which no group on 500 items or fewer reaches.
    """
    expected = "a list of permutations of one length, such as [[1, 2, 0], [1, 0, 2]]"
    array = as_array(generators, expected)
    if array.ndim != 2 or not array.size:
        raise wrong_shape(expected, array)
    return GeneratedByPermutations(tuple(map(tuple, Symmetric(array.shape[1]).check(array).tolist())))
