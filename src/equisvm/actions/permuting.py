"""What the actions that rearrange entries share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action, lined_up
from equisvm.errors import EquisvmError
from equisvm.groups import Symmetric
from equisvm.groups._permutations import invert
from equisvm.groups.arguments import as_array


@dataclass(frozen=True, repr=False)
class Permuting(Action):
    """Sends item i to place p[i], where p is the element's permutation."""

    def _permutations(self, g: ArrayLike, count: int, items: str) -> np.ndarray:
        if not count:
            raise EquisvmError(f"Expected some {items} to permute, got none.")
        permutations = Symmetric(count).check(g) if self.group is None else self.group.permutation(g)
        if permutations.shape[-1] != count:
            raise EquisvmError(
                f"Expected {permutations.shape[-1]} {items} for {self.group} to permute, got {count}."
            )
        return permutations


def permuted(x: np.ndarray, permutations: np.ndarray, axis: int) -> np.ndarray:
    """Move entry i along an axis to place p[i]."""
    return gathered(x, invert(permutations), axis)


def gathered(x: np.ndarray, sources: np.ndarray, axis: int) -> np.ndarray:
    """Fill place i along an axis from entry ``sources[..., i]``. The axes before it are the batch."""
    if sources.ndim == 1:
        return np.take(x, sources, axis=axis)
    axis %= x.ndim
    after = x.ndim - 1 - axis
    sources = lined_up(sources, 1, x.shape[:axis])
    sources = sources.reshape(sources.shape + (1,) * after)
    return np.take_along_axis(x.reshape((1,) * (sources.ndim - x.ndim) + x.shape), sources, axis=-1 - after)


def positions(given: ArrayLike, expected: str) -> np.ndarray:
    """A list of places along an axis, or a list of equally long lists of them."""
    array = as_array(given, expected, 1)
    if array.dtype.kind not in "iu" or array.ndim > 2 or not array.size or array.min() < 0:
        raise EquisvmError(f"Expected {expected}, as integers counted from 0, got {given!r}.")
    return array.astype(int)
