"""Random changes of light, as between the tiles of a mosaic, or two plates."""

import numpy as np

from equisvm.detection.config import Light
from equisvm.detection.geometry.pyramid import Patches, relit


def random_light(count: int, channels: int, strength: float, rng: np.random.Generator) -> np.ndarray:
    """(count, 2 + channels): a gamma, a contrast, and the gain of each band. All are 1 at a strength of 0."""

    def spread(factor: float, *shape: int) -> np.ndarray:
        return factor ** (strength * rng.uniform(-1, 1, (count, *shape)))

    gains = spread(Light.GAIN, 1) * spread(Light.TINT, channels)
    contrasts = spread(Light.CONTRAST) * Light.CONTRAST ** (-strength / 3)
    return np.column_stack([spread(Light.GAMMA), contrasts, gains]).astype(np.float32)


def relit_patches(patches: Patches, light: np.ndarray) -> Patches:
    return Patches(relit(patches.planes, *np.split(light, [1, 2], axis=1)), patches.shown)
