"""Places where nothing was detected, but which look unlike the empty ground. A missed flock is one."""

from itertools import product

import numpy as np
from scipy.ndimage import binary_dilation

from equisvm.counting.config import Look
from equisvm.counting.pictures import raster_of
from equisvm.counting.plot_size import usual_length
from equisvm.counting.survey import Survey
from equisvm.images.raster import Raster, Window

_PIXELS = 4
"""Along the side of a cell, as it is read."""
_CELLS_AT_ONCE = 128
_MAD_TO_DEVIATION = 1.4826


def find_odd_places(survey: Survey) -> np.ndarray:
    """(k, 3) the image, x and y of cells of an object's size. There are none if they would mislead."""
    least = max(_PIXELS, (survey.sizes.prod(axis=1).sum() / Look.MOST_CELLS) ** 0.5)
    side = round(max(usual_length(survey) or Look.UNKNOWN, least))
    places, of_ground, of_objects = [], [], []
    for image in range(len(survey.images)):
        is_searched, is_taken = _cells(survey, image, side)
        looks = _looks(raster_of(survey, image), side, is_searched)
        is_known = is_searched & np.isfinite(looks).all(axis=2)
        rows, columns = np.nonzero(is_known & ~binary_dilation(is_taken, np.ones((3, 3))))
        if len(rows):
            places.append(
                np.column_stack([np.full(len(rows), image), (columns + 0.5) * side, (rows + 0.5) * side])
            )
            ground = np.median(looks[rows, columns], axis=0)  # Each image has its own light.
            of_ground.append(np.abs(looks[rows, columns] - ground))
            of_objects.append(np.abs(looks[is_known & is_taken] - ground))
    if not places:
        return np.empty((0, 3))
    distances = np.vstack(of_ground)
    # Ground that is clipped to black has no deviation at all.
    far = Look.FAR * np.maximum(
        _MAD_TO_DEVIATION * np.median(distances, axis=0), 0.01 * distances.max(axis=0)
    )
    is_odd, stands_out = (distances > far).any(axis=1), (np.vstack(of_objects) > far).any(axis=1)
    # In a town it is roofs that stand out, and not the trees or cars that are counted.
    is_telling = stands_out.sum() > Look.STANDING_OUT * len(stands_out) or is_odd.mean() < Look.PLAIN
    return np.vstack(places)[is_odd & is_telling]


def _cells(survey: Survey, image: int, side: int) -> np.ndarray:
    """(2, rows, columns) whether each whole cell was searched, and whether it holds a detection."""
    columns, rows = survey.sizes[image] // side
    is_searched, is_taken = both = np.zeros((2, rows + 1, columns + 1), bool)
    for left, top, right, bottom in survey.searched[survey.searched[:, 0] == image, 2:] // side:
        is_searched[top : bottom + 1, left : right + 1] = True
    centres = survey.found.centres[survey.is_detected & (survey.found.image == image)]
    x, y = (centres // side).astype(int).clip(0, (columns, rows)).T
    is_taken[y, x] = True
    return both[:, :rows, :columns]


def _looks(raster: Raster, side: int, wanted: np.ndarray) -> np.ndarray:
    """(rows, columns, 4) the brightness, the contrast and two hues of the wanted cells. NaN with no data."""
    rows, columns = wanted.shape
    looks = np.full((rows, columns, 4), np.nan, np.float32)
    for top, left in product(range(0, rows, _CELLS_AT_ONCE), range(0, columns, _CELLS_AT_ONCE)):
        down, across = min(_CELLS_AT_ONCE, rows - top), min(_CELLS_AT_ONCE, columns - left)
        block = np.s_[top : top + down, left : left + across]
        if not wanted[block].any():
            continue
        window = Window(left * side, top * side, across * side, down * side)
        pixels, valid = raster.read(window, (across * _PIXELS, down * _PIXELS))
        bands = pixels.take([0, 1, 2], axis=2, mode="clip").astype(np.float32)
        bands[np.isinf(bands)] = np.nan
        if valid is not None:
            bands[~valid] = np.nan
        cells = bands.reshape(down, _PIXELS, across, _PIXELS, 3)
        means, contrast = cells.mean(axis=(1, 3)), cells.std(axis=(1, 3)).mean(axis=2)
        looks[block] = np.dstack([means.mean(axis=2), contrast, np.diff(means, axis=2)])
    return looks
