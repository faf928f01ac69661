"""Cutting an image into tiles that overlap by a margin."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from equisvm.images.raster import Window


@dataclass(frozen=True)
class Tile:
    window: Window
    """The pixels that are read."""
    core: tuple[float, float, float, float]
    """The part that this tile answers for. Cores partition the plane: the outer ones have no end."""
    aspect: float = 1.0
    """The width of its pixels over their height, on the specimen or the ground."""

    def frame(self, zoom: float) -> "Frame":
        return Frame(self.window, zoom, self.aspect)

    @property
    def bounds(self) -> np.ndarray:
        """The window as an upright box."""
        left, top, width, height = self.window
        return np.array([left, top, left + width, top + height], dtype=float)

    def depth(self, points: np.ndarray) -> np.ndarray:
        """How far each point (n, 2) lies from the nearest seam: positive inside the core."""
        return np.minimum(points - self.core[:2], self.core[2:] - points).min(axis=1)


class Frame:
    """The coordinates of a window that is read at a zoom, and the ways into them and out to the image's."""

    def __init__(self, window: Window, zoom: float, aspect: float = 1.0) -> None:
        """Pixels that are `aspect` times as wide as high become square."""
        across, down = zoom * stretch_of(aspect)
        self.size = max(1, round(window.width * across)), max(1, round(window.height * down))
        self._origin = np.array([window.left, window.top])
        self._scale = np.divide(self.size, (window.width, window.height))
        self._zoom, self._aspect = zoom, aspect

    def points_in(self, points: np.ndarray) -> np.ndarray:
        return (points - self._origin) * self._scale

    def points_out(self, points: np.ndarray) -> np.ndarray:
        return points / self._scale + self._origin

    def boxes_in(self, upright: np.ndarray) -> np.ndarray:
        return (upright - np.tile(self._origin, 2)) * np.tile(self._scale, 2)

    def boxes_out(self, upright: np.ndarray) -> np.ndarray:
        return upright / np.tile(self._scale, 2) + np.tile(self._origin, 2)

    def oriented_in(self, oriented: np.ndarray) -> np.ndarray:
        form = _stretched(oriented[..., 2:], self._aspect) * [self._zoom, self._zoom, 1]
        return np.concatenate([self.points_in(oriented[..., :2]), form], axis=-1)

    def oriented_out(self, oriented: np.ndarray) -> np.ndarray:
        form = _stretched(oriented[..., 2:], 1 / self._aspect) / [self._zoom, self._zoom, 1]
        return np.concatenate([self.points_out(oriented[..., :2]), form], axis=-1)


def stretch_of(aspect: float) -> np.ndarray:
    """The factors along x and y that make such pixels square, and keep their area."""
    return np.sqrt([aspect, 1 / aspect])


def _stretched(form: np.ndarray, aspect: float) -> np.ndarray:
    """Length, width and degrees. A stretched rectangle is none, so the axes of its ellipse stand for it."""
    if aspect == 1:
        return form
    cos, sin = np.cos(np.radians(form[..., 2])), np.sin(np.radians(form[..., 2]))
    turn = np.stack([np.stack([cos, -sin], axis=-1), np.stack([sin, cos], axis=-1)], axis=-2)
    directions, sides, _ = np.linalg.svd(stretch_of(aspect)[:, None] * turn * form[..., None, :2])
    degrees = np.degrees(np.arctan2(directions[..., 1, 0], directions[..., 0, 0])) % 180
    return np.concatenate([sides, degrees[..., None]], axis=-1)


def cut_into_tiles(width: int, height: int, side: int, margin: int, aspect: float = 1.0) -> list[Tile]:
    """Tiles of about equal size, row by row, each at most `side` pixels long before its margins.

    The layout is symmetric about the image's centre, so a quarter turn or a mirror of the image
    takes each tile to a tile.
    """
    columns, rows = (
        _spans(length, math.ceil(side / stretch), math.ceil(margin / stretch))
        for length, stretch in zip((width, height), stretch_of(aspect), strict=True)
    )
    return [
        Tile(Window(left, top, right - left, bottom - top), (x_from, y_from, x_to, y_to), aspect)
        for (top, bottom, y_from, y_to), (left, right, x_from, x_to) in product(rows, columns)
    ]


def _spans(length: int, side: int, margin: int) -> list[tuple[int, int, float, float]]:
    """Along one axis: where each window starts and stops, and where its core does."""
    inner = length - 2 * margin
    count = max(1, math.ceil(inner / side))
    starts = [inner * index // count for index in range(count)]
    stops = [length - start for start in reversed(starts)]
    seams = [-math.inf, *(margin + inner * index / count for index in range(1, count)), math.inf]
    return [(start, stop, *core) for start, stop, core in zip(starts, stops, pairwise(seams), strict=True)]


def owners(tiles: list[Tile], points: np.ndarray) -> np.ndarray:
    """For each point (n, 2), the index of the tile whose core holds it."""
    lefts, tops = (np.unique([tile.core[axis] for tile in tiles]) for axis in (0, 1))
    column = np.searchsorted(lefts, points[:, 0], side="right") - 1
    row = np.searchsorted(tops, points[:, 1], side="right") - 1
    return row * len(lefts) + column
