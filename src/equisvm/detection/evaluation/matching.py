"""Pairing the detections of one class in one image with the labelled objects, by COCO's rules."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from equisvm import boxes
from equisvm.detection.tiles import centres

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Matching:
    target: np.ndarray
    """For each detection, the index of the object that it found, or -1."""
    excused: np.ndarray
    """For each detection, whether it found no object but lies on an ignored one."""


def match(found: np.ndarray, objects: np.ndarray, ignored: np.ndarray) -> Matching:
    """Each detection, best first, takes the free object that it overlaps most. All are upright boxes."""
    detection, candidate = _centres_inside(found, objects)
    overlap = boxes.overlap(found[detection], objects[candidate])
    order = np.lexsort((-candidate, -overlap, detection))
    order = order[overlap[order] >= MIN_OVERLAP]
    target = _first_come(detection[order], candidate[order], len(found))
    return Matching(target, _mostly_inside(found, ignored) & (target < 0))


def boxes_for_points(points: np.ndarray, found: np.ndarray, side: float) -> np.ndarray:
    """Boxes under which a detection is right if it holds a point (n, 2) that no better one has taken.

    Each detection, best first, lends its box to the nearest free point inside it. The other points
    get squares.
    """
    squares = np.hstack([points - side / 2, points + side / 2])
    point, detection = _centres_inside(squares, found)
    inside = ((found[detection, :2] <= points[point]) & (points[point] <= found[detection, 2:])).all(axis=1)
    order = np.lexsort((np.linalg.norm(points[point] - centres(found)[detection], axis=1), detection))
    order = order[inside[order]]
    target = _first_come(detection[order], point[order], len(found))
    squares[target[target >= 0]] = found[target >= 0]
    return squares


def _first_come(detections: np.ndarray, candidates: np.ndarray, n_detections: int) -> np.ndarray:
    """Go through pairs in order, and join the two of a pair if both are still free."""
    target = np.full(n_detections, -1)
    taken = set()
    for detection, candidate in zip(detections.tolist(), candidates.tolist(), strict=True):
        if target[detection] < 0 and candidate not in taken:
            target[detection] = candidate
            taken.add(candidate)
    return target


def _mostly_inside(found: np.ndarray, regions: np.ndarray) -> np.ndarray:
    detection, region = _centres_inside(found, regions)
    shared = boxes.shared_area(found[detection], regions[region])
    inside = np.zeros(len(found), dtype=bool)
    inside[detection[shared >= MIN_OVERLAP * boxes.area(found[detection])]] = True
    return inside


def _centres_inside(found: np.ndarray, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Index pairs that include every detection whose centre lies in a region.

    A box that has half its area in another has its centre there, so no other pair need be compared.
    """
    if len(found) == 0 or len(regions) == 0:
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    radii = (regions[:, 2:] - regions[:, :2]).max(axis=1) / 2 + 1e-6
    near = KDTree(centres(found)).query_ball_point(centres(regions), radii, p=np.inf)
    region = np.repeat(np.arange(len(regions)), [len(rows) for rows in near])
    return np.fromiter(chain.from_iterable(near), dtype=int), region
