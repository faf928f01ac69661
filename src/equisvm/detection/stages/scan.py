"""The scan, which is the poster's detector: a pass over each scale, with a template for each slot."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from equisvm.convolution.plane import slot_scores
from equisvm.detection.config import CELL, Scan
from equisvm.detection.descriptors import EquivariantDescriptor
from equisvm.detection.geometry.overlaps import suppress
from equisvm.detection.geometry.pyramid import Patches, Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.table import Table, best_first

WINDOW = (Scan.WINDOW, Scan.WINDOW)
_PADDING = Scan.WINDOW // 2 + 2
"""Hidden cells around the image, enough to centre a window a little past the border."""


@dataclass(frozen=True)
class Windows(Table):
    squares: np.ndarray
    """Poses (n, 5) as long and as wide as the object in each is long."""
    scores: np.ndarray
    cells: np.ndarray
    slots: np.ndarray


class Level:
    """The cells of an image at the scale of objects of one length, padded, and the slot of every window."""

    def __init__(
        self, descriptor: EquivariantDescriptor, pyramid: Pyramid, length: float, slots: int
    ) -> None:
        # A whole number of cells spans the image, so the grid turns with it.
        extent = np.array([pyramid.width, pyramid.height])
        columns, rows = counts = np.maximum(np.round(extent * Scan.LENGTH / (length * CELL)), 1).astype(int)
        self.length, self.pitch = length, extent / counts
        self.cells = np.tile(descriptor.blank, (rows + 2 * _PADDING, columns + 2 * _PADDING, 1))
        inner = self.cells[_PADDING:-_PADDING, _PADDING:-_PADDING]
        for top in range(0, rows, Scan.BAND):
            first, last = max(top - descriptor.rim, 0), min(top + Scan.BAND + descriptor.rim, rows)
            frame, grid = np.diag([*self.pitch / CELL, 1])[None], (last - first, columns)
            frame[0, :2, 2] = self.pitch * (columns, first + last) / 2
            shown = pyramid.shown(frame, grid) if pyramid.has_holes else np.ones((1, *grid), bool)
            band = descriptor.dense(Patches(pyramid.planes(frame, grid), shown))[0]
            inner[top : top + Scan.BAND] = band[top - first :][: Scan.BAND]
        self.slots = descriptor.slots(self.cells, WINDOW, slots)

    def squares(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        centres = (np.column_stack([x, y]) + Scan.WINDOW / 2 - _PADDING) * self.pitch
        return np.column_stack([centres, np.tile([self.length, self.length, 0], (len(y), 1))])

    def windows(self, y: np.ndarray, x: np.ndarray, scores: np.ndarray) -> Windows:
        return Windows(self.squares(y, x), scores, self.cells_at(y, x), self.slots[y, x])

    def cells_at(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return sliding_window_view(self.cells, (*WINDOW, self.cells.shape[2]))[y, x, 0]

    def middles(self) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column of windows, and the y of each row."""
        rows, columns = self.slots.shape
        x, y = (np.arange(count) + Scan.WINDOW / 2 - _PADDING for count in (columns, rows))
        return x * self.pitch[0], y * self.pitch[1]


def levels_of(
    descriptor: EquivariantDescriptor, pyramid: Pyramid, lengths: np.ndarray, slots: int
) -> list[Level]:
    return [Level(descriptor, pyramid, length, slots) for length in lengths]


def squares_in(pyramid: Pyramid, shape: Shape) -> float:
    """The area of an image, in squares as long as a typical object."""
    return (pyramid.width / shape.typical_length + 1) * (pyramid.height / shape.typical_length + 1)


@dataclass(frozen=True)
class Scanner:
    templates: np.ndarray
    """(slots, rows, columns, depth)."""
    biases: np.ndarray
    extents: np.ndarray
    """(slots, 2): the usual width and height of an upright box, in lengths of its object."""

    def scores(self, level: Level) -> np.ndarray:
        return slot_scores(level.cells, level.slots, self.templates) + self.biases[level.slots]

    def peaks(self, levels: list[Level], usual: float, most: float, floor: float = Scan.FLOOR) -> Windows:
        """The windows that score above their neighbours: the `usual` number, and up to `most` in a crowd."""

        def best(scores: np.ndarray) -> np.ndarray:
            count = min(usual + Scan.FOR_EACH_SURE * (scores > Scan.SURE).sum(), max(usual, most))
            return best_first(scores)[: int(count) + 1]

        found = []
        for index, level in enumerate(levels):
            scores = self.scores(level)
            is_peak = (scores > floor) & (scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8)))
            at = np.flatnonzero(is_peak)
            y, x = np.divmod(at[best(scores.ravel()[at])], scores.shape[1])
            found.append((np.full(len(y), index), y, x, level.squares(y, x), scores[y, x]))
        scale, y, x, squares, scores = map(np.concatenate, zip(*found, strict=True))
        kept = suppress(squares, scores, Scan.SAME)
        kept = kept[best(scores[kept])]
        by_level = ((level, kept[scale[kept] == index]) for index, level in enumerate(levels))
        return Windows.joined(level.windows(y[rows], x[rows], scores[rows]) for level, rows in by_level)

    def boxes(self, windows: Windows) -> np.ndarray:
        """The poses, all at angle 0, that the scan alone gives."""
        poses = windows.squares.copy()
        poses[:, 2:4] *= self.extents[windows.slots]
        return poses
