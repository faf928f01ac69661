"""One polygon of a raster: which points and pixels lie inside it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from equisvm import boxes
from equisvm.io.images.raster import Window


@dataclass(frozen=True, eq=False)
class Region:
    """A polygon in pixels. A point is inside if it lies within an odd number of the rings."""

    name: str
    rings: tuple[np.ndarray, ...]

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        return tuple(boxes.enclosing(np.concatenate(self.rings)).tolist())

    def contains(self, points: ArrayLike) -> np.ndarray:
        """A point on the border of two neighbouring regions is in exactly one of them."""
        x, y = np.reshape(points, (-1, 2)).T
        order = np.argsort(y)
        rows, crossings = self._crossings(y[order])
        to_the_left = np.bincount(order[rows][crossings <= x[order[rows]]], minlength=len(x))
        return to_the_left % 2 == 1

    def mask(self, window: Window, size: tuple[int, int] | None = None) -> np.ndarray:
        """Whether the centre of each pixel of a window is inside, at a `size` of (width, height)."""
        left, top, window_width, window_height = window
        width, height = size or (window_width, window_height)
        rows, crossings = self._crossings(top + (np.arange(height) + 0.5) * window_height / height)
        columns = np.ceil((crossings - left) * width / window_width - 0.5).clip(0, width).astype(int)
        changes = np.zeros((height, width + 1), bool)
        np.logical_xor.at(changes, (rows, columns), True)
        return np.logical_xor.accumulate(changes[:, :-1], axis=1)

    def _crossings(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the edges cross level lines at rising `heights`: the index of each line, and the x."""
        upper, lower = self._edges
        first, end = np.searchsorted(heights, upper[:, 1]), np.searchsorted(heights, lower[:, 1])
        counts = end - first
        edges = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(len(edges)) - np.repeat(np.cumsum(counts) - counts - first, counts)
        start, step = upper[edges], (lower - upper)[edges]
        return rows, start[:, 0] + (heights[rows] - start[:, 1]) * step[:, 0] / step[:, 1]

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The upper and lower end of every edge, so that a shared edge is computed alike on both sides."""
        starts = np.concatenate(self.rings)
        ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in self.rings])
        falls = (starts[:, 1] <= ends[:, 1])[:, None]
        return np.where(falls, starts, ends), np.where(falls, ends, starts)
