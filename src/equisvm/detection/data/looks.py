"""What the training images look like, block by block, so that an image of another kind is noticed."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from equisvm.detection.config import Novelty
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.table import flat


@dataclass(frozen=True)
class Looks:
    BESIDE_COLOURS: ClassVar[int] = 6
    blocks: np.ndarray
    """(n, channels + 6), in units in which 1 is a plain difference."""

    @classmethod
    def of(cls, pyramids: list[Pyramid], size: float) -> Self | None:
        """Blocks that lie far apart, so that rare ground is kept too."""
        blocks = np.vstack([blocks_of(pyramid, size) for pyramid in pyramids])
        chosen, distances = [], np.ones(len(blocks)) * np.inf
        for _ in range(min(len(blocks), Novelty.KEPT)):
            chosen.append(int(distances.argmax()))
            distances = np.minimum(distances, np.square(blocks - blocks[chosen[-1]]).sum(axis=1))
        return cls(blocks[chosen]) if chosen else None

    def distance(self, pyramid: Pyramid, size: float) -> float:
        """How far most blocks of an image lie from any of training."""
        blocks = blocks_of(pyramid, size)
        if not len(blocks):
            return 0.0
        steps = blocks[:, None] - self.blocks
        return float(np.median(np.vecdot(steps, steps).min(axis=1)) ** 0.5)


def blocks_of(pyramid: Pyramid, size: float) -> np.ndarray:
    """The brightness, the colour, the contrast and the kind of texture of squares of a few objects' size."""
    side = min(Novelty.BLOCK * size, max(pyramid.width, pyramid.height) / 3, pyramid.width, pyramid.height)
    x, y = (
        np.linspace(side / 2, end - side / 2, min(int(end // side), Novelty.ACROSS))
        for end in (pyramid.width, pyramid.height)
    )
    frames = np.tile(np.diag([side / Novelty.PIXELS] * 2 + [1]), (len(x) * len(y), 1, 1))
    frames[:, :2, 2] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    patches = pyramid.patches(frames, (Novelty.PIXELS // 4, Novelty.PIXELS // 4))
    grey = patches.grey()[:, None]
    deviation = grey.std(axis=(2, 3))
    # A blank block holds nothing to count, whatever its colour.
    kept = patches.shown.all(axis=(1, 2)) & (deviation[:, 0] > Novelty.NOISE / 2)
    patches, grey, spread = patches[kept], grey[kept], deviation[kept] + Novelty.NOISE
    down, across = np.diff(grey, axis=2)[..., 1:], np.diff(grey, axis=3)[:, :, 1:]
    edges = np.sqrt(down**2 + across**2) + Novelty.NOISE
    mean, light = edges.mean(axis=(2, 3)), grey.mean(axis=(2, 3))
    parts = [
        light / Novelty.LIGHT,
        (patches.planes.mean(axis=(2, 3)) - light) / Novelty.COLOUR,
        np.log((patches.planes - grey).std(axis=(2, 3)).mean(axis=1, keepdims=True) + Novelty.NOISE)
        / Novelty.TEXTURE,
        np.log(spread) / Novelty.TEXTURE,
        np.log(mean / spread) / Novelty.FORM,
        np.log(mean / np.exp(np.log(edges).mean(axis=(2, 3)))) / Novelty.FORM * 2,
        (light - np.median(flat(grey), axis=1, keepdims=True)) / spread / Novelty.FORM,
    ]
    return np.hstack(parts).astype(np.float32)
