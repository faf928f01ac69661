"""The first stage: one pass over each scale, with a template for each slot and no angle."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from equisvm.detection.stages import cells
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.rows import Rows
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.suppression import suppress
from equisvm.detection.stages.symmetry import cell_centres
from equisvm.features.slots import slot_scores, window_slots

WINDOW = 9
"""Cells along a side of the window."""
LENGTH = 28
"""Pixels along an object in the window."""
_PADDING = WINDOW // 2 + 2
"""Hidden cells around the image, enough to centre a window a little past the border."""
_BAND, _RIM = 64, 2
"""Rows of cells that are described together, and the rows around them that they depend on."""
_FOR_EACH_SURE = 4
_SAME = 0.6
"""The overlap above which two windows hold one object. Cars side by side overlap by a third."""


@dataclass(frozen=True)
class Quota:
    """How many peaks are kept, for each square of the image that is as long as a typical object."""

    floor: float
    density: float
    sure: float = 0.0
    """Each peak above this score makes room for a few, up to `crowded`, since objects may fill an image."""
    crowded: float = 8.0


QUOTA = Quota(floor=-2.0, density=1.3)


@dataclass(frozen=True)
class Windows(Rows):
    squares: np.ndarray
    """Poses (n, 5) as long and as wide as the object in each is long."""
    scores: np.ndarray
    cells: np.ndarray
    slots: np.ndarray


@dataclass(frozen=True)
class Level:
    """The cells of an image at one scale, padded, and the slot of every window in them."""

    grid: np.ndarray
    slots: np.ndarray
    pitch: np.ndarray
    """Pixels of the image from one cell to the next, along x and y."""
    length: float

    def squares(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        centres = (np.column_stack([x, y]) + WINDOW / 2 - _PADDING) * self.pitch
        return np.column_stack([centres, np.tile([self.length, self.length, 0], (len(y), 1))])

    def windows(self, y: np.ndarray, x: np.ndarray, scores: np.ndarray) -> Windows:
        held = sliding_window_view(self.grid, (WINDOW, WINDOW, self.grid.shape[2]))[y, x, 0]
        return Windows(self.squares(y, x), scores, held, self.slots[y, x])


@dataclass(frozen=True)
class _Peaks(Rows):
    level: np.ndarray
    y: np.ndarray
    x: np.ndarray
    squares: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Scanner:
    templates: np.ndarray
    """(slots, WINDOW, WINDOW, depth)."""
    biases: np.ndarray
    extents: np.ndarray
    """(slots, 2): the usual width and height of an upright box, in lengths of its object."""

    def peaks(self, levels: list[Level], area: float, quota: Quota) -> Windows:
        """The windows that score above their neighbours, in an image of `area` squares."""
        usual, most = int(quota.density * area) + 1, int(quota.crowded * area) + 1
        found = _Peaks.joined(self._peaks_at(*each, quota, usual, most) for each in enumerate(levels))
        found = found[suppress(found.squares, found.scores, _SAME)]
        found = found[: _count(found.scores, quota.sure, usual, most)]
        by_level = ((level, found[found.level == index]) for index, level in enumerate(levels))
        return Windows.joined(level.windows(own.y, own.x, own.scores) for level, own in by_level)

    def boxes(self, windows: Windows) -> np.ndarray:
        """The poses, all at angle 0, that the scan alone gives."""
        poses = windows.squares.copy()
        poses[:, 2:4] *= self.extents[windows.slots]
        return poses

    def _peaks_at(self, index: int, level: Level, quota: Quota, usual: int, most: int) -> _Peaks:
        scores = slot_scores(level.grid, level.slots, self.templates) + self.biases[level.slots]
        is_peak = (scores > quota.floor) & (scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8)))
        y, x = np.divmod(np.flatnonzero(is_peak), scores.shape[1])
        best = np.argsort(-scores[y, x], kind="stable")[: _count(scores[y, x], quota.sure, usual, most)]
        y, x = y[best], x[best]
        return _Peaks(np.full(len(y), index), y, x, level.squares(y, x), scores[y, x])


def _count(scores: np.ndarray, sure: float, usual: int, most: int) -> int:
    return max(usual, min(int(_FOR_EACH_SURE * (scores > sure).sum()), most))


def squares_in(pyramid: Pyramid, shape: Shape) -> float:
    side = shape.typical * shape.elongation
    return (pyramid.width / side + 1) * (pyramid.height / side + 1)


def levels_of(pyramid: Pyramid, shape: Shape, slots: int) -> list[Level]:
    return [_level(pyramid, size * shape.elongation, slots) for size in shape.scanned_sizes]


def slots_of(grid: np.ndarray, slots: int) -> np.ndarray:
    return window_slots(grid, (WINDOW, WINDOW), slots, cells.BINS)


def _level(pyramid: Pyramid, length: float, slots: int) -> Level:
    # A whole number of cells spans the image, so the grid turns with it.
    extent = np.array([pyramid.width, pyramid.height])
    columns, rows = counts = np.maximum(np.round(extent * LENGTH / (length * CELL)), 1).astype(int)
    pitch = extent / counts
    grid = np.zeros((rows + 2 * _PADDING, columns + 2 * _PADDING, cells.depth(pyramid.channels)), np.float32)
    grid[..., -1] = cells.HIDDEN
    inner = grid[_PADDING:-_PADDING, _PADDING:-_PADDING]
    for top in range(0, rows, _BAND):
        first, last = max(top - _RIM, 0), min(top + _BAND + _RIM, rows)
        frame = np.diag([*pitch / CELL, 1])
        frame[:2, 2] = pitch * (columns, first + last) / 2
        band = cells.describe(pyramid.patches(frame[None], ((last - first) * CELL, columns * CELL)))[0]
        inner[top : top + _BAND] = band[top - first :][:_BAND]
    if pyramid.has_holes:
        centres = cell_centres(rows, columns) * pitch + extent / 2
        cells.hide(inner, pyramid.shows(centres[..., 0], centres[..., 1]))
    return Level(grid, slots_of(grid, slots), pitch, length)
