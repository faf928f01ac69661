"""Cutting an image into tiles that overlap by a margin."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

Window = tuple[int, int, int, int]
"""Whole pixels: left, top, right, bottom."""


@dataclass(frozen=True)
class Tile:
    window: Window
    """The pixels that are read."""
    core: tuple[float, float, float, float]
    """The part that this tile answers for. Cores partition the plane: the outer ones have no end."""

    def depth(self, points: np.ndarray) -> np.ndarray:
        """How far each point (n, 2) lies from the nearest seam: positive inside the core."""
        return np.minimum(points - self.core[:2], self.core[2:] - points).min(axis=1)


def cut_into_tiles(width: int, height: int, side: int, margin: int) -> list[Tile]:
    """Tiles of about equal size, row by row, each at most `side` pixels long before its margins.

    The layout is symmetric about the image's centre, so a quarter turn or a mirror of the image
    takes each tile to a tile.
    """
    return [
        Tile((left, top, right, bottom), (x_from, y_from, x_to, y_to))
        for (top, bottom, y_from, y_to), (left, right, x_from, x_to) in product(
            _spans(height, side, margin), _spans(width, side, margin)
        )
    ]


def _spans(length: int, side: int, margin: int) -> list[tuple[int, int, float, float]]:
    """Along one axis: where each window starts and stops, and where its core does."""
    inner = length - 2 * margin
    count = max(1, math.ceil(inner / side))
    starts = [inner * index // count for index in range(count)]
    stops = [length - start for start in reversed(starts)]
    seams = [-math.inf, *(margin + inner * index / count for index in range(1, count)), math.inf]
    return [(start, stop, *core) for start, stop, core in zip(starts, stops, pairwise(seams), strict=True)]
