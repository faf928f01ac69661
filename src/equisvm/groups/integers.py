"""The integers under addition."""

from dataclasses import dataclass

import numpy as np

from equisvm.groups.base import Group

_SAMPLED_REACH = 10


@dataclass(frozen=True)
class Integers(Group):
    """The integers under addition. Samples are drawn evenly from −10 to 10."""

    @property
    def identity(self) -> np.ndarray:
        return np.array(0)

    def _expected(self) -> str:
        return "an integer"

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a + b

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        return -a

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(-_SAMPLED_REACH, _SAMPLED_REACH + 1, count)

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        return short_steps(count, scale * _SAMPLED_REACH, rng)


def short_steps(count: int, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Integers other than zero, of either sign, up to ``reach`` or to 1."""
    return rng.integers(1, max(1, round(reach)) + 1, count) * rng.choice([-1, 1], count)
