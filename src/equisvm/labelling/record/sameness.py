"""Whether two shapes stand for one object."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from equisvm import boxes
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.labelling.record.marks import POINT, Marks

_LIKE_SIZE = 2.0
"""A platelet on a white cell is another object, however near their centres are."""
_NEIGHBOURS = 4
_UNKNOWN_SIZE = 8.0


def extents(marks: Marks, sizes: Mapping[str, float]) -> np.ndarray:
    """Their upright boxes. A point has the square of its class's size."""
    half = np.full(len(marks), _UNKNOWN_SIZE / 2)
    for label, size in sizes.items():
        half[marks.label == label] = size / 2
    return marks.xyxy + (half * (marks.kind == POINT))[:, None] * np.array([-1, -1, 1, 1])


def squares(xyxy: np.ndarray, side: float) -> np.ndarray:
    """Around the centres of boxes."""
    return np.tile(centres(xyxy), 2) + side / 2 * np.array([-1, -1, 1, 1])


def in_boxes(points: np.ndarray, xyxy: ArrayLike) -> np.ndarray:
    """A box holds its left and top edges only, so a point lies in one of two that touch."""
    inside, (xs, ys) = np.zeros(len(points), bool), points.T
    for left, top, right, bottom in np.reshape(xyxy, (-1, 4)).tolist():
        inside |= (left <= xs) & (xs < right) & (top <= ys) & (ys < bottom)
    return inside


def near(xyxy: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The rows of the boxes that meet the one around all the others."""
    around = np.append(others[:, :2].min(axis=0, initial=np.inf), others[:, 2:].max(axis=0, initial=-np.inf))
    return np.flatnonzero(coverage.meets(xyxy, around))


def same_objects(
    ours: np.ndarray, theirs: np.ndarray, reach: float, labels: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the pairs of upright boxes whose centres lie within `reach` of the larger's sides.

    They must be of like size. Where `labels` say that they are of one class, our sides alone decide.
    """
    if not len(ours) or not len(theirs):
        return np.empty(0, int), np.empty(0, int)
    our_sides, their_sides = ours[:, 2:] - ours[:, :2], theirs[:, 2:] - theirs[:, :2]
    farthest = 1.5 * reach * max(our_sides.max(), their_sides.max())
    tree = KDTree(centres(theirs), balanced_tree=False)
    gaps, nearest = tree.query(centres(ours), _NEIGHBOURS, distance_upper_bound=farthest + 1e-6)
    first, rank = np.nonzero(np.isfinite(gaps))
    second = nearest[first, rank]
    offsets = np.abs(centres(ours[first]) - centres(theirs[second]))
    our_areas, their_areas = boxes.area(ours[first]), boxes.area(theirs[second])
    is_alike = np.maximum(our_areas, their_areas) < _LIKE_SIZE**2 * np.minimum(our_areas, their_areas)
    larger = np.maximum(our_sides[first], their_sides[second])
    is_same = is_alike & (offsets <= reach * larger).all(axis=1)
    if labels:
        is_same |= (labels[0][first] == labels[1][second]) & (offsets <= reach * our_sides[first]).all(axis=1)
    return first[is_same], second[is_same]
