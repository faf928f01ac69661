"""Places where nothing was detected, but which look unlike the empty ground. A missed flock is one."""

from itertools import product

import cv2
import numpy as np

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
    """(k, 3) the image, x and y of cells of an object's size."""
    least = max(_PIXELS, (survey.sizes.prod(axis=1).sum() / Look.MOST_CELLS) ** 0.5)
    side = round(max(usual_length(survey) or Look.UNKNOWN, least))
    places, departures = [], []
    for image in range(len(survey.images)):
        is_empty = _empty_cells(survey, image, side)
        looks = _looks(raster_of(survey, image), side, is_empty)
        rows, columns = np.nonzero(is_empty & np.isfinite(looks).all(axis=2))
        if len(rows):
            x, y = (columns + 0.5) * side, (rows + 0.5) * side
            places.append(np.column_stack([np.full(len(rows), image), x, y]))
            # Each image has its own light.
            departures.append(looks[rows, columns] - np.median(looks[rows, columns], axis=0))
    if not places:
        return np.empty((0, 3))
    distances = np.abs(np.vstack(departures))
    # Ground that is clipped to black has no deviation at all.
    usual = np.maximum(_MAD_TO_DEVIATION * np.median(distances, axis=0), 0.01 * distances.max(axis=0))
    return np.vstack(places)[(distances > Look.FAR * usual).any(axis=1)]


def _empty_cells(survey: Survey, image: int, side: int) -> np.ndarray:
    """(rows, columns) whether each whole cell was searched, and has no detection in it or beside it."""
    columns, rows = survey.sizes[image] // side
    searched, taken = np.zeros((2, rows + 1, columns + 1), np.uint8)
    for left, top, right, bottom in survey.searched[survey.searched[:, 0] == image, 2:] // side:
        searched[top : bottom + 1, left : right + 1] = 1
    centres = survey.found.centres[survey.is_detected & (survey.found.image == image)]
    x, y = (centres // side).astype(int).clip(0, (columns, rows)).T
    taken[y, x] = 1
    return (searched > cv2.dilate(taken, np.ones((3, 3), np.uint8)))[:rows, :columns]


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
