"""Any raster as a picture for people to look at."""

import numpy as np

from equisvm.images import stretch
from equisvm.images.raster import Raster, Window


def for_display(
    raster: Raster, window: Window | None = None, size: tuple[int, int] | None = None
) -> np.ndarray:
    """An RGB picture (height, width, 3) of any raster: its first three bands, black where it has no data."""
    pixels, valid = raster.read(window, size)
    if raster.dtype != np.uint8:
        levels = stretch.measure(stretch.sample_patches(raster))
        if levels is None:
            return np.zeros((*pixels.shape[:2], 3), np.uint8)
        pixels = stretch.stretched(pixels, *stretch.profile_of(levels).black_and_white(levels))
    picture = pixels.take([0, 0, 0] if raster.channels == 1 else [0, 1, min(2, raster.channels - 1)], axis=2)
    if valid is not None:
        picture[~valid] = 0
    return picture
