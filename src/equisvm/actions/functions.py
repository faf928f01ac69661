"""The action of a group on functions of itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action
from equisvm.actions.permuting import gathered
from equisvm.errors import EquisvmError
from equisvm.groups.arguments import as_array, wrong_shape


@dataclass(frozen=True, repr=False)
class Functions(Action):
    """Functions on a finite group, (..., order), a value for each of ``group.elements()``.

    (g·f)(x) = f(g⁻¹x). This is the action that `equisvm.convolve` commutes with.
    """

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        group = self.group
        if group is None:
            raise EquisvmError("Expected a group for the functions to be on: Functions().of(group).")
        order = group.finite_order("hold a value for each element")
        expected = f"functions (..., {order}), a value for each element of {group}"
        functions = as_array(x, expected, 1)
        if functions.shape[-1] != order:
            raise wrong_shape(expected, functions)
        inverses = np.expand_dims(group.inverse(g), -1 - len(group.element_shape))
        return gathered(functions, group.index(group.compose(inverses, group.elements())), axis=-1)
