"""Choosing the pieces of the images that training holds in memory."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from equisvm.detection import coverage, tiles
from equisvm.detection.training.images import Objects

PIXELS_WITH_OBJECTS = 70_000_000
PIXELS_WITHOUT = 30_000_000

_CONTEXT = 1.25
"""The margin around a piece, in lengths of a long object."""


@dataclass(frozen=True, eq=False)
class Piece:
    objects: Objects
    tile: tiles.Tile
    owned: list[int]
    """The examples whose centres lie in the tile's core. Each example belongs to one piece."""

    @property
    def pixels(self) -> int:
        return math.prod(tiles.Frame(self.tile.window, self.objects.image.zoom).size)


def choose_pieces(images: list[Objects], seed: int) -> list[Piece]:
    """The pieces with examples and a sample of the others, in the order of their images."""
    pieces = _cut_to_fit(images)
    has_objects = np.array([bool(piece.owned) for piece in pieces])
    pixels = np.array([piece.pixels for piece in pieces])
    order = np.random.default_rng(seed).permutation(len(pieces))
    chosen = np.zeros(len(pieces), dtype=bool)
    for kind, budget in ((has_objects, PIXELS_WITH_OBJECTS), (~has_objects, PIXELS_WITHOUT)):
        queue = order[kind[order]]
        spent_before = np.cumsum(pixels[queue]) - pixels[queue]
        chosen[queue[spent_before < budget]] = True
    return list(compress(pieces, chosen))


def _cut_to_fit(images: list[Objects]) -> list[Piece]:
    """The largest pieces that hold every example within the budget, or else those that come closest."""
    margin = _margin(images)
    side = max(tiles.SIDE, 4 * margin)
    attempts = []
    while side >= margin:
        pieces = [piece for objects in images for piece in _cut(objects, side, margin)]
        cost = sum(piece.pixels for piece in pieces if piece.owned)
        if cost <= PIXELS_WITH_OBJECTS:
            return pieces
        attempts.append((cost, pieces))
        side /= 2
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _margin(images: list[Objects]) -> float:
    sides = np.concatenate([(each.xyxy[:, 2:] - each.xyxy[:, :2]) * each.image.zoom for each in images])
    lengths = sides.max(axis=1)
    # One giant box, drawn by mistake, must not make every piece a whole mosaic.
    return max(64.0, _CONTEXT * min(lengths.max(), 4 * np.median(lengths)))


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
