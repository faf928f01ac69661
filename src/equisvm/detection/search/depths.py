"""Counting once an object that shows at neighbouring depths, on the plane where it is sharpest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from equisvm.detection.config import Depths
from equisvm.detection.detections import Detections
from equisvm.detection.geometry.columns import columns_through
from equisvm.detection.model import Model
from equisvm.detection.search.patches import patches_of, windows_around
from equisvm.detection.search.plan import Plan
from equisvm.images.raster import Raster
from equisvm.images.series import Plane


def once_each(by_plane: dict[Plane, Detections], plan: Plan, model: Model) -> dict[Plane, Detections]:
    """From the detections at each depth of one time. What is kept gets the best score of all its depths."""
    step, pixel = plan.series.depth_step, plan.pixel_size
    longest = max(finder.typical_length for finder in model.finders) / plan.zoom
    if step and pixel and step > Depths.WIDEST_STEP * longest * pixel.side:
        return by_plane
    rasters = [model.values.raster_of(plan.image, plane) for plane in by_plane]
    scores = best_seen(
        rasters, [found.xyxy for found in by_plane.values()], [found.scores for found in by_plane.values()]
    )
    return {
        plane: replace(found, scores=own)[~np.isnan(own)]
        for (plane, found), own in zip(by_plane.items(), scores, strict=True)
    }


def best_seen(
    rasters: Sequence[Raster], xyxy: Sequence[np.ndarray], scores: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """For the boxes at each depth, the score of the object that each stands for, or NaN if another does."""
    sharpness = np.concatenate([_sharpness(*pair) for pair in zip(rasters, xyxy, strict=True)])
    every = np.concatenate(scores)
    kept = np.full(len(every), np.nan)
    for column in columns_through(xyxy):
        for rows in _objects_in(column, sharpness[column]):
            best = every[rows].max()
            sure = rows[every[rows] >= Depths.LEAST_SHARE_OF_SCORE * best]
            kept[sure[sharpness[sure].argmax()]] = best
    return np.split(kept, np.cumsum(list(map(len, scores)))[:-1])


def _objects_in(column: np.ndarray, sharpness: np.ndarray) -> Iterator[np.ndarray]:
    """Two objects above each other are sharp at two depths, with a deep valley between."""
    cuts = [0]
    for at in range(1, len(column) - 1):
        is_valley = sharpness[at - 1] > sharpness[at] <= sharpness[at + 1]
        lower_peak = min(sharpness[cuts[-1] : at].max(), sharpness[at + 1 :].max())
        if is_valley and sharpness[at] < Depths.VALLEY * lower_peak:
            cuts.append(at)
    return (column[start:stop] for start, stop in pairwise([*cuts, len(column)]))


def _sharpness(raster: Raster, xyxy: np.ndarray) -> np.ndarray:
    """The mean squared gradient around each box, after smoothing the noise away."""
    sharpness = np.zeros(len(xyxy))
    margins = Depths.MARGIN * (xyxy[:, 2:] - xyxy[:, :2])
    for row, pixels, valid in patches_of(raster, windows_around(xyxy, raster, margins)):
        values = pixels.astype(np.float32)
        if valid is not None:
            values[~valid] = values[valid].mean(axis=0) if valid.any() else 0
        smooth = cv2.GaussianBlur(values, (0, 0), max(1.0, Depths.SMOOTHING * min(values.shape[:2])))
        sharpness[row] = (
            sum(np.square(np.diff(smooth, axis=axis), dtype=float).sum() for axis in (0, 1)) / values.size
        )
    return sharpness
