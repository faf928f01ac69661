"""The symmetries of a class, and the permutations that they make of its features.

Quarter turns and mirrors only permute the features of a grid of cells. Tying the weights that they
exchange trains on all those copies for the price of one, and makes the detector commute with them.
"""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import CopySettings
from equisvm.detection.geometry.similarities import PLANE, moved


@dataclass(frozen=True)
class Symmetry:
    max_rotation: float
    mirror: bool

    @property
    def turns_freely(self) -> bool:
        return self.max_rotation >= 180

    @property
    def angles(self) -> np.ndarray:
        """The angles that poses are told apart by. An object that turns freely has an axis, not a heading."""
        return np.arange(0.0, self._period, 5.0)

    def turn_between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (second - first + self._period / 2) % self._period - self._period / 2

    @property
    def _period(self) -> float:
        return 180.0 if self.turns_freely else 360.0

    def of_window(self) -> np.ndarray:
        """The elements that permute a square window, which lies as the image does."""
        return self._elements([0, 90, 180, 270])

    def of_patch(self) -> np.ndarray:
        """The elements that permute a patch, which lies along its object."""
        return self._elements([0, 180])

    def _elements(self, turns: list[int]) -> np.ndarray:
        mirrors = [False, True] if self.mirror and CopySettings.TRANSFORMED else [False]
        degrees, mirror = np.meshgrid(
            turns if self.turns_freely and CopySettings.TRANSFORMED else [0], mirrors
        )
        return PLANE.element(degrees=degrees.ravel(), mirror=mirror.ravel())


def cell_centres(rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 2): x and y in cells, from the middle of the grid."""
    centres = np.empty((rows, columns, 2))
    centres[..., 0] = np.arange(columns) - (columns - 1) / 2
    centres[..., 1] = np.arange(rows)[:, None] - (rows - 1) / 2
    return centres


def cell_sources(element: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """For each cell of a grid that the element has moved, the cell that it came from."""
    origins = moved(PLANE.inverse(element), cell_centres(rows, columns).reshape(-1, 2))
    x, y = np.rint(origins + np.array([columns - 1, rows - 1]) / 2).astype(int).T
    return y * columns + x


def direction_sources(element: np.ndarray, degrees: np.ndarray, signed: bool) -> np.ndarray:
    """For each of the directions, the one that the element turns into it."""
    directions = PLANE.element(degrees=degrees)[:, :2, 0]
    agreement = moved(PLANE.inverse(element), directions) @ directions.T
    return np.argmax(agreement if signed else np.abs(agreement), axis=1)


def nested(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """The permutation of a flattened table whose rows move by `outer` and columns by `inner`."""
    return (outer[:, None] * len(inner) + inner).ravel()


def joined(*parts: np.ndarray) -> np.ndarray:
    """The permutation of vectors laid end to end."""
    starts = np.cumsum([0, *map(len, parts)])
    return np.concatenate([part + start for part, start in zip(parts, starts, strict=False)])
