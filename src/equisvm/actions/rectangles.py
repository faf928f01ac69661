"""The actions on boxes and poses. To follow an image, give its middle as ``centre``."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm import boxes
from equisvm.actions.base import lined_up
from equisvm.actions.geometric import Geometric
from equisvm.errors import EquisvmError
from equisvm.groups import Similarities
from equisvm.groups._plane import cos_sin, on_circle
from equisvm.groups.arguments import as_numbers, wrong_shape


@dataclass(frozen=True, repr=False)
class Boxes(Geometric):
    """Upright boxes (..., 4) as (xmin, ymin, xmax, ymax), moved about ``centre`` or the origin.

    A box moves as its four corners, which are then enclosed. Enclosing grows a turned box, so compose
    elements before applying them, or carry `corners` through `Points`.
    """

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        return boxes.enclosing(self.corners(g, x))

    def corners(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        """The moved corners (..., 4, 2), not enclosed."""
        upright = _rows(x, ("xmin", "ymin", "xmax", "ymax"))
        matrices = lined_up(self.matrices(g), 2, upright.shape[:-1])
        return self._moved_points(matrices[..., None, :, :], boxes.upright_corners(upright))


@dataclass(frozen=True, repr=False)
class Poses(Geometric):
    """Poses (..., 4) as (cx, cy, angle_degrees, length), moved by similarities about ``centre``.

    The angle is that of an arrow, and results lie in [0, 360).
    """

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        poses = _rows(x, ("cx", "cy", "angle_degrees", "length"))
        return np.concatenate(_moved_frames(self, g, poses[..., :2], poses[..., 2:3], poses[..., 3:]), -1)

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _the_short_way(super().difference(first, second), column=2, period=360)


@dataclass(frozen=True, repr=False)
class OrientedBoxes(Geometric):
    """Boxes (..., 5) as (cx, cy, length, width, angle_degrees), moved by similarities about ``centre``.

    Results have length ≥ width, and the angle of the long side in [0, 180).
    """

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        rows = _rows(x, ("cx", "cy", "length", "width", "angle_degrees"))
        centres, angles, sides = _moved_frames(self, g, rows[..., :2], rows[..., 4:], rows[..., 2:4])
        return boxes.normalised(np.concatenate([centres, sides, angles], axis=-1))

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        first, second = boxes.normalised(first), boxes.normalised(second)
        square = np.isclose(first[..., 2], first[..., 3]) | np.isclose(second[..., 2], second[..., 3])
        return _the_short_way(first - second, column=4, period=np.where(square, 90, 180))


def _the_short_way(difference: np.ndarray, column: int, period: np.ndarray | int) -> np.ndarray:
    difference[..., column] -= period * np.round(difference[..., column] / period)
    return difference


def _rows(x: ArrayLike, columns: tuple[str, ...]) -> np.ndarray:
    expected = f"rows of ({', '.join(columns)})"
    rows = as_numbers(x, expected)
    if rows.shape == (0,):
        return np.empty((0, len(columns)))
    if rows.shape[-1:] != (len(columns),):
        raise wrong_shape(expected, rows)
    return rows


def _moved_frames(
    action: Geometric, g: ArrayLike, centres: np.ndarray, degrees: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    matrices = lined_up(action.matrices(g), 2, centres.shape[:-1])
    try:
        scale = Similarities().parameters(matrices).scale
    except EquisvmError as error:
        raise EquisvmError(f"{type(action).__name__} move only by similarities. {error}") from None
    cos, sin = cos_sin(degrees)
    heading = matrices[..., :2, 0] * cos + matrices[..., :2, 1] * sin
    angles = on_circle(np.degrees(np.arctan2(heading[..., 1:], heading[..., :1])))
    return action._moved_points(matrices, centres), angles, lengths * scale[..., None]
