"""The action on points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.geometric import Geometric
from equisvm.groups.arguments import as_numbers, wrong_shape


@dataclass(frozen=True, repr=False)
class Points(Geometric):
    """Points (..., d) in the plane, in space or beyond, moved about ``centre`` or the origin.

    An example may be a cloud: n elements move points (n, k, d) a cloud each.
    """

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        expected = "points (..., 2) or (..., 3)"
        points = as_numbers(x, expected)
        if not points.ndim:
            raise wrong_shape(expected, points)
        return self._moved_points(self.matrices(g, points.shape[-1]), points)
