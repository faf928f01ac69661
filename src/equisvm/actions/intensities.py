"""The action of contrast and brightness."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action, float_type, lined_up
from equisvm.errors import EquisvmError
from equisvm.groups import Lighting
from equisvm.groups.arguments import as_numbers


@dataclass(frozen=True, repr=False)
class Intensities(Action):
    """The values of images or signals, changed by (contrast, brightness) pairs of ``groups.Lighting``.

    The result is floating point and is not clipped, because clipping could not be undone.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.group not in (None, Lighting()):
            raise EquisvmError(f"Expected Intensities to be moved by Lighting(), got {self.group}.")

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        values = as_numbers(x, "images or signals")
        changes = lined_up(Lighting().check(g), 1, values.shape).astype(float_type(values.dtype))
        return changes[..., 0] * values + changes[..., 1]
