"""Turns, scalings, shifts and mirrors of the plane."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups._plane import similarity
from equisvm.groups.arguments import as_numbers, common_batch, wrong_shape
from equisvm.groups.base import TOLERANCE, Group


class Parameters(NamedTuple):
    """The arguments of `Similarities.element`, in its order."""

    degrees: np.ndarray
    scale: np.ndarray
    shift: np.ndarray
    mirror: np.ndarray


@dataclass(frozen=True)
class Similarities(Group):
    """Maps of the plane that keep shapes, mirrors included, as homogeneous 3 × 3 matrices.

    Samples have a uniform angle and mirror, a scale from 1/2 to 2 and a standard normal shift.
    """

    @property
    def identity(self) -> np.ndarray:
        return np.eye(3)

    def element(
        self,
        degrees: ArrayLike = 0,
        scale: ArrayLike = 1,
        shift: ArrayLike = (0, 0),
        mirror: ArrayLike = False,
    ) -> np.ndarray:
        """Send x to −x if ``mirror``, then scale and turn, then shift. The arguments broadcast."""
        degrees, scale, shift, mirror = (
            as_numbers(value, "numbers for degrees, scale, shift and mirror")
            for value in (degrees, scale, shift, mirror)
        )
        if shift.shape[-1:] != (2,):
            raise wrong_shape("shift to be (x, y)", shift)
        common_batch(degrees.shape, scale.shape, shift.shape[:-1], mirror.shape)
        if not all(np.isfinite(value).all() for value in (degrees, scale, shift)):
            raise EquisvmError("Expected finite degrees, scale and shift, got NaN or infinity.")
        if (scale <= 0).any():
            raise EquisvmError(f"Expected a positive scale, got {np.min(scale)}.")
        return similarity(degrees, scale, shift, mirror)

    def parameters(self, a: ArrayLike) -> Parameters:
        """The ``degrees`` in (−180, 180], ``scale``, ``shift`` and ``mirror`` that give a."""
        a = self.check(a)
        cos, sin = a[..., 1, 1], 0.0 - a[..., 0, 1]  # The mirror leaves the second column alone.
        mirror = a[..., 0, 0] * cos + a[..., 1, 0] * sin < 0
        return Parameters(np.degrees(np.arctan2(sin, cos)), np.hypot(cos, sin), a[..., :2, 2].copy(), mirror)

    def _expected(self) -> str:
        return "a 3 × 3 matrix that turns, scales, mirrors and shifts, with last row (0, 0, 1)"

    def _contains(self, a: np.ndarray) -> np.ndarray:
        xx, xy, yx, yy = a[..., 0, 0], a[..., 0, 1], a[..., 1, 0], a[..., 1, 1]
        distortion = np.minimum(np.hypot(xx - yy, xy + yx), np.hypot(xx + yy, xy - yx))
        affine = (np.abs(a[..., 2, :] - [0, 0, 1]) <= TOLERANCE).all(axis=-1)
        return affine & (distortion < TOLERANCE * np.hypot(xy, yy))

    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a @ b

    def _inverse(self, a: np.ndarray) -> np.ndarray:
        squared_scale = a[..., :1, 1:2] ** 2 + a[..., 1:2, 1:2] ** 2
        inverse = a.copy()
        inverse[..., :2, :2] = a[..., :2, :2].mT / squared_scale
        inverse[..., :2, 2:] = 0.0 - inverse[..., :2, :2] @ a[..., :2, 2:]
        return inverse

    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return similarity(
            degrees=rng.uniform(0, 360, count),
            scale=2 ** rng.uniform(-1, 1, count),
            shift=rng.normal(size=(count, 2)),
            mirror=rng.random(count) < 0.5,
        )

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        # The parameters differ in units, so a step that suits one spoils another: move only some.
        steps = rng.normal(scale=scale, size=(count, 4)) * (rng.random((count, 4)) < 0.5)
        return similarity(degrees=90 * steps[:, 0], scale=2 ** steps[:, 1], shift=8 * steps[:, 2:])

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return a if dimension == 2 else None
