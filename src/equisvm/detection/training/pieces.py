"""Choosing the pieces of the images that training holds in memory."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from equisvm.detection import coverage, tiles
from equisvm.detection.training.images import Objects

MEMORY = 750_000_000
"""The bytes that the stages may need for all the pieces of one class."""

_IMAGES_A_MEMORY, _MOST_MEMORIES = 7.5, 4
"""Many images hold more kinds of background than a few large ones, so they are given more."""
_SHARE_WITH_OBJECTS = 0.85
_BYTES_A_SQUARE = 55_000
"""What the stages hold for each square of background that is as long as an object."""
_CONTEXT = 1.25
"""The margin around a piece, in lengths of a long object."""
_LEAST_MARGIN = 24.0
_FEWEST_PIECES = 8
"""The last piece may go past the budget, so each is a small part of it."""


@dataclass(frozen=True, eq=False)
class Piece:
    objects: Objects
    tile: tiles.Tile
    owned: list[int]
    """The examples whose centres lie in the tile's core. Each example belongs to one piece."""

    @property
    def pixels(self) -> int:
        return math.prod(tiles.Frame(self.tile.window, self.objects.image.zoom).size)


def choose_pieces(images: list[Objects], channels: int, seed: int) -> list[Piece]:
    """The pieces with examples and a sample of the others, in the order of their images."""
    sides = np.concatenate([(each.xyxy[:, 2:] - each.xyxy[:, :2]) * each.image.zoom for each in images])
    lengths = sides.max(axis=1).clip(min=1)
    usual = np.median(lengths)
    # One giant box, drawn by mistake, must not make every piece a whole mosaic.
    margin = max(_LEAST_MARGIN, _CONTEXT * min(lengths.max(), 4 * usual))
    memory = MEMORY * np.clip(len(images) / _IMAGES_A_MEMORY, 1, _MOST_MEMORIES)
    # The smaller copies of a piece take as much again as its own pixels.
    budget = memory / (2 * channels + _BYTES_A_SQUARE / usual**2)
    pieces = _cut_to_fit(images, margin, _SHARE_WITH_OBJECTS * budget)
    return list(compress(pieces, _sample(pieces, budget, seed)))


def _sample(pieces: list[Piece], budget: float, seed: int) -> np.ndarray:
    """Which pieces are held. Those with examples take their share of the pixels first."""
    has_objects = np.array([bool(piece.owned) for piece in pieces])
    pixels = np.array([piece.pixels for piece in pieces])
    order = np.random.default_rng(seed).permutation(len(pieces))
    chosen = np.zeros(len(pieces), dtype=bool)
    for kind, limit in ((has_objects, _SHARE_WITH_OBJECTS * budget), (~has_objects, budget)):
        queue = order[kind[order]]
        spent_before = pixels[chosen].sum() + np.cumsum(pixels[queue]) - pixels[queue]
        chosen[queue[spent_before < limit]] = True
    return chosen


def _cut_to_fit(images: list[Objects], margin: float, budget: float) -> list[Piece]:
    """The largest pieces that hold every example in `budget` pixels, or else those that come closest."""
    side = max(min(tiles.SIDE, math.sqrt(budget / _FEWEST_PIECES)), 4 * margin)
    attempts = []
    while side >= margin:
        pieces = [piece for objects in images for piece in _cut(objects, side, margin)]
        cost = sum(piece.pixels for piece in pieces if piece.owned)
        if cost <= budget:
            return pieces
        attempts.append((cost, pieces))
        side /= 2
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _cut(objects: Objects, side: float, margin: float) -> list[Piece]:
    image = objects.image
    layout = tiles.cut_into_tiles(
        image.width, image.height, math.ceil(side / image.zoom), math.ceil(margin / image.zoom)
    )
    pieces = [Piece(objects, tile, []) for tile in layout]
    for example, owner in enumerate(tiles.owners(layout, tiles.centres(objects.xyxy))):
        pieces[owner].owned.append(example)
    touching = coverage.touching(image.regions, layout)
    return [piece for piece, touches in zip(pieces, touching, strict=True) if touches or piece.owned]
