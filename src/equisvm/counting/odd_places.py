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
    side = max(
        usual_length(survey) or Look.UNKNOWN,
        _PIXELS,
        (survey.sizes.prod(axis=1).sum() / Look.MOST_CELLS) ** 0.5,
    )
    found, places, looks = survey.found[survey.is_detected], [], []
    for image in range(len(survey.images)):
        own = _looks(raster_of(survey, image), round(side))
        searched, taken = np.zeros((2, *own.shape[:2]), np.uint8)
        for left, top, right, bottom in survey.searched[survey.searched[:, 0] == image, 2:] // round(side):
            searched[top : bottom + 1, left : right + 1] = 1
        if not own.size:
            continue
        columns, rows = (found.centres[found.image == image] // round(side)).astype(int).T
        taken[rows.clip(0, len(own) - 1), columns.clip(0, own.shape[1] - 1)] = 1
        is_empty = (searched > cv2.dilate(taken, np.ones((3, 3), np.uint8))) & np.isfinite(own).all(axis=2)
        if is_empty.any():
            rows, columns = np.nonzero(is_empty)
            places.append(
                np.column_stack(
                    [np.full(len(rows), image), (np.column_stack([columns, rows]) + 0.5) * round(side)]
                )
            )
            # Each image has its own light.
            looks.append(own[is_empty] - np.median(own[is_empty], axis=0))
    if not places:
        return np.empty((0, 3))
    distances = np.abs(np.vstack(looks))
    usual = np.maximum(_MAD_TO_DEVIATION * np.median(distances, axis=0), 0.01 * distances.max(axis=0))
    return np.vstack(places)[(distances > Look.FAR * usual).any(axis=1)]


def _looks(raster: Raster, side: int) -> np.ndarray:
    """(rows, columns, 4) the brightness, the contrast and two hues of each whole cell. NaN with no data."""
    rows, columns = raster.height // side, raster.width // side
    looks = np.empty((rows, columns, 4), np.float32)
    for top, left in product(range(0, rows, _CELLS_AT_ONCE), range(0, columns, _CELLS_AT_ONCE)):
        down, across = min(_CELLS_AT_ONCE, rows - top), min(_CELLS_AT_ONCE, columns - left)
        window = Window(left * side, top * side, across * side, down * side)
        pixels, valid = raster.read(window, (across * _PIXELS, down * _PIXELS))
        bands = pixels.take([0, 1, 2], axis=2, mode="clip").astype(np.float32)
        if valid is not None:
            bands[~valid] = np.nan
        cells = bands.reshape(down, _PIXELS, across, _PIXELS, 3)
        means, contrast = cells.mean(axis=(1, 3)), cells.std(axis=(1, 3)).mean(axis=2)
        looks[top : top + down, left : left + across] = np.dstack(
            [means.mean(axis=2), contrast, np.diff(means, axis=2)]
        )
    return looks
