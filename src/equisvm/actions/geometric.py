"""What the actions that move space share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action, lined_up
from equisvm.errors import EquisvmError
from equisvm.groups import GL
from equisvm.groups._plane import linear_or_projective
from equisvm.groups.arguments import as_numbers, wrong_shape


@dataclass(frozen=True, repr=False)
class Geometric(Action):
    """Moves space by homogeneous matrices, about ``centre``."""

    centre: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.centre is not None:
            expected = "centre to be one finite point"
            centre = as_numbers(self.centre, expected)
            if centre.ndim != 1 or not np.isfinite(centre).all():
                raise EquisvmError(f"Expected {expected}, got {self.centre!r}.")
            object.__setattr__(self, "centre", tuple(centre.tolist()))

    def matrices(self, g: ArrayLike, dimension: int = 2) -> np.ndarray:
        """The homogeneous matrices of some elements, about the origin."""
        if self.group is not None:
            return self.group.matrix(g, dimension)
        expected = (
            f"matrices of side {dimension} or {dimension + 1} (for a group's elements use action.of(group))"
        )
        given = as_numbers(g, expected)
        square = given.ndim >= 2 and given.shape[-1] == given.shape[-2]
        matrices = linear_or_projective(given.astype(float, copy=False), dimension) if square else None
        if matrices is None:
            raise wrong_shape(expected, given)
        if not np.isfinite(matrices).all() or (np.abs(np.linalg.det(matrices)) < 1e-9).any():
            GL(given.shape[-1]).check(given)  # The slower test, which tells small from singular.
        return matrices

    def _moved_points(self, matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
        centre = self._centre(points.shape[-1])
        matrices = lined_up(matrices, 2, points.shape[:-1])
        moved = np.einsum("...ij,...j->...i", matrices[..., :-1], points - centre) + matrices[..., -1]
        return moved[..., :-1] / moved[..., -1:] + centre

    def _centre(self, dimension: int) -> np.ndarray:
        if self.centre is not None and len(self.centre) != dimension:
            raise EquisvmError(f"Expected a centre with {dimension} coordinates, got {self.centre}.")
        return np.zeros(dimension) if self.centre is None else np.array(self.centre, dtype=float)
