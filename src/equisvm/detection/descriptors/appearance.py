"""What tells the class of an object: its rings, and perhaps the network's features pooled over it.

On a polar grid a turn only shifts each ring, so the strengths of a ring's harmonics do not change with it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from equisvm.detection.config import CELL, Classes
from equisvm.detection.descriptors.encoder import Encoder
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.geometry.symmetry import Symmetry, cell_centres
from equisvm.detection.table import flat

GRID = (Classes.PATCH // CELL, Classes.PATCH // CELL)
PIXELS_A_SIZE = Classes.PATCH / (2 * Classes.REACH)
_RADII = (np.arange(Classes.RINGS) + 0.5) / Classes.RINGS * (Classes.PATCH / 2 - 1)
_FIRST_OF_EACH_BAND = [1, 2, 3, 4, 5, 6, 7, 10]
"""Harmonics are told apart up to a hexagon's. Finer ones only say how rough the object is."""
_LOW_HARMONICS = slice(1, 5)
_OUTER_RINGS, _COLOUR_RINGS = 3, 4
_TONES = 100.0
"""Tones to a factor of e in brightness."""
_POOLING_SPREAD = 0.22


@dataclass(frozen=True, eq=False)
class Appearance:
    symmetry: Symmetry
    encoder: Encoder | None

    def parts(self, patches: Patches, sizes: np.ndarray) -> list[np.ndarray]:
        """Blocks (n, d) of features, each of one kind."""
        parts = [*ring_parts(patches, self.symmetry), np.log(sizes)[:, None].astype(np.float32)]
        if self.encoder is not None:
            parts += map(_pooled, self.encoder.stages(patches))
        return parts


def ring_parts(patches: Patches, symmetry: Symmetry) -> list[np.ndarray]:
    count, channels = patches.planes.shape[:2]
    samples = (
        patches.planes.reshape(count * channels, Classes.PATCH**2) @ _polar_sampling() / np.float32(_TONES)
    )
    rings = samples.reshape(count, channels, Classes.RINGS, Classes.SPOKES)
    outer = rings[:, :, -_OUTER_RINGS:].reshape(count, channels, _OUTER_RINGS * Classes.SPOKES)
    relative = rings - np.median(outer, axis=2)[..., None, None]
    grey = relative.mean(axis=1)
    by_radius = relative.mean(axis=3).reshape(count, channels, _COLOUR_RINGS, Classes.RINGS // _COLOUR_RINGS)
    hues = by_radius.mean(axis=3) - by_radius.mean(axis=(1, 3))[:, None]
    contrast = np.sqrt(np.square(grey).mean(axis=(1, 2))) + np.float32(0.02)
    grey /= contrast[:, None, None]

    harmonics = np.fft.rfft(grey, norm="forward")
    strengths = np.add.reduceat(np.abs(harmonics) ** 2, _FIRST_OF_EACH_BAND, axis=2) ** 0.25
    edges = [np.abs(steps).mean(axis=2) for steps in (np.diff(grey, axis=1), grey - np.roll(grey, 1, axis=2))]
    colour = np.column_stack(
        [np.log(contrast), flat(hues), rings[:, :, : Classes.RINGS // 2].mean(axis=(2, 3))]
    )
    parts = [harmonics[..., 0].real, flat(strengths), np.sqrt(np.hstack(edges)), colour]
    low = harmonics[..., _LOW_HARMONICS]
    if not symmetry.mirror:  # How the rings are turned against each other tells left from right.
        twists = low[:, 2:] * low[:, :-2].conj()
        parts.append(flat(twists.imag / np.sqrt(np.abs(twists) + np.float32(1e-4))))
    if not symmetry.turns_freely:
        parts.append(np.hstack([flat(low.real), flat(low.imag)]))
    return parts


@cache
def _polar_sampling() -> np.ndarray:
    """(pixels, points): each point of the polar grid as a mean of the pixels around it."""
    points = (_RADII[:, None] * np.exp(2j * np.pi * np.arange(Classes.SPOKES) / Classes.SPOKES)).ravel()
    pixels = cell_centres(Classes.PATCH, Classes.PATCH).reshape(-1, 2) @ [1, 1j]
    weights = np.exp(-np.square(np.abs(pixels[:, None] - points)).clip(max=20)) * (
        np.abs(pixels[:, None] - points) < 3
    )
    return (weights / weights.sum(axis=0)).astype(np.float32)


def _pooled(maps: np.ndarray) -> np.ndarray:
    """The root mean square over the object. The maps are roots, so that is the root of the plain mean."""
    count, side, _, depth = maps.shape
    distances = np.linalg.norm(cell_centres(side, side), axis=2).ravel() / side
    weights = np.exp(-0.5 * (distances / _POOLING_SPREAD) ** 2).astype(np.float32)
    return np.sqrt(weights / weights.sum() @ np.square(maps).reshape(count, side * side, depth))
