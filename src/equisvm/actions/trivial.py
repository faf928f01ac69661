"""The action that moves nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action, lined_up


@dataclass(frozen=True, repr=False)
class Trivial(Action):
    """g·x = x. Invariance is equivariance with this action on the output."""

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        data = np.array(x)
        if self.group is None:
            return data
        elements = self.group.check(g)
        batch = lined_up(np.empty(self.group.batch_shape(elements)), 0, data.shape).shape
        return np.broadcast_to(data, np.broadcast_shapes(batch, data.shape)).copy()
