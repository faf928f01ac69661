"""The action on periodic signals."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action, float_type, lined_up
from equisvm.actions.permuting import gathered
from equisvm.errors import EquisvmError
from equisvm.groups import SO2, Cyclic, Dihedral, Integers
from equisvm.groups.arguments import as_numbers, wrong_shape


@dataclass(frozen=True, repr=False)
class Signals(Action):
    """Periodic signals, one period along ``axis``, shifted towards higher indices and reversed.

    Integers shift by that many samples. ``Cyclic(n)`` shifts by n-ths of the period and ``SO2`` by
    360-ths. ``Dihedral(n)`` also reverses, before it shifts. Shifts by whole samples are exact; where a
    group has others, they are interpolated linearly and the result is floating point.
    """

    axis: int = -1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.axis, Integral):
            raise EquisvmError(f"Expected axis to be a whole number, got {self.axis!r}.")
        if not isinstance(self.group, Integers | Cyclic | Dihedral | SO2 | None):
            raise EquisvmError(f"Expected Integers, Cyclic, Dihedral or SO2 on Signals, got {self.group}.")

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        signals = as_numbers(x, "periodic signals")
        if not -signals.ndim <= self.axis < signals.ndim or not signals.shape[self.axis]:
            raise wrong_shape(f"signals with samples along axis {self.axis}", signals)
        axis, length = self.axis % signals.ndim, signals.shape[self.axis]
        shifts, reverse = self._shifts(g, length)
        sources = np.arange(length) - shifts[..., None]
        sources = np.where(reverse[..., None], length - 1 - sources, sources)
        if sources.dtype.kind == "i":
            return gathered(signals, sources % length, axis)

        signals = signals.astype(float_type(signals.dtype), copy=False)
        low = np.floor(sources).astype(int)
        share = lined_up(sources - low, 1, signals.shape[:axis]).astype(signals.dtype)
        share = share.reshape(share.shape + (1,) * (signals.ndim - 1 - axis))
        before, after = gathered(signals, low % length, axis), gathered(signals, (low + 1) % length, axis)
        return before + share * (after - before)

    def _shifts(self, g: ArrayLike, length: int) -> tuple[np.ndarray, np.ndarray]:
        """The shift in samples, as integers if the whole group's are, and whether to reverse."""
        g = (self.group or Integers()).check(g)
        turns, reverse = (g[..., 0], g[..., 1]) if isinstance(self.group, Dihedral) else (g, np.array(False))
        if isinstance(self.group, Cyclic | Dihedral):
            n = self.group.n
            return np.asarray(turns * length / n if length % n else turns * (length // n)), reverse
        return np.asarray(turns * length / 360 if isinstance(self.group, SO2) else turns), reverse
