"""Homogeneous matrices. Every group that turns the plane builds its matrices here."""

import numpy as np
from numpy.typing import ArrayLike


def cos_sin(degrees: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Cosine and sine, exactly 0 or ±1 at quarter turns."""
    degrees = np.asarray(degrees, dtype=float) % 360
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    quarter = degrees % 90 == 0
    return np.where(quarter, np.round(cos), cos), np.where(quarter, np.round(sin), sin)


def on_circle(degrees: np.ndarray) -> np.ndarray:
    """The same angles in [0, 360)."""
    # The second modulo is for a tiny negative angle, which the first rounds up to 360.
    return degrees % 360 % 360


def similarity(
    degrees: ArrayLike = 0, scale: ArrayLike = 1, shift: ArrayLike = (0, 0), mirror: ArrayLike = False
) -> np.ndarray:
    """Matrices (..., 3, 3) that send x to −x if ``mirror``, then scale and turn, then shift."""
    cos, sin = cos_sin(degrees)
    scale, shift = np.asarray(scale, dtype=float), np.asarray(shift, dtype=float)
    sign = np.where(mirror, -1.0, 1.0)
    matrices = np.zeros((*np.broadcast_shapes(cos.shape, scale.shape, sign.shape, shift.shape[:-1]), 3, 3))
    matrices[..., 0, 0], matrices[..., 0, 1] = scale * cos * sign, -scale * sin
    matrices[..., 1, 0], matrices[..., 1, 1] = scale * sin * sign, scale * cos
    matrices[..., :2, 2] = shift
    matrices[..., 2, 2] = 1
    return matrices + 0.0  # Clears negative zeros.


def homogeneous(linear: np.ndarray) -> np.ndarray:
    """Linear maps (..., d, d) as homogeneous matrices (..., d + 1, d + 1)."""
    dimension = linear.shape[-1]
    matrices = np.zeros((*linear.shape[:-2], dimension + 1, dimension + 1))
    matrices[..., :dimension, :dimension] = linear
    matrices[..., dimension, dimension] = 1
    return matrices


def linear_or_projective(matrices: np.ndarray, dimension: int) -> np.ndarray | None:
    """Matrices of side n move n-dimensional points linearly, and (n − 1)-dimensional ones projectively."""
    if matrices.shape[-1] == dimension:
        return homogeneous(matrices)
    return matrices if matrices.shape[-1] == dimension + 1 else None
