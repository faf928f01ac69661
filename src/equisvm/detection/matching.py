"""Pairing the detections of one class in one image with the labelled objects, by COCO's rules."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from equisvm import boxes

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Matching:
    target: np.ndarray
    """For each detection, the index of the object that it found, or -1."""
    excused: np.ndarray
    """For each detection, whether it found no object but lies on an ignored one."""


def match(found: np.ndarray, objects: np.ndarray, ignored: np.ndarray) -> Matching:
    """Each detection, best first, takes the free object that it overlaps most. All are upright boxes."""
    target = np.full(len(found), -1)
    detection, candidate = _centres_inside(found, objects)
    overlap = boxes.overlap(found[detection], objects[candidate])
    order = np.lexsort((-candidate, -overlap, detection))
    order = order[overlap[order] >= MIN_OVERLAP]
    taken = set()
    for row, column in zip(detection[order].tolist(), candidate[order].tolist(), strict=True):
        if target[row] < 0 and column not in taken:
            target[row] = column
            taken.add(column)
    return Matching(target, _mostly_inside(found, ignored) & (target < 0))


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
    near = KDTree(_centres(found)).query_ball_point(_centres(regions), radii, p=np.inf)
    region = np.repeat(np.arange(len(regions)), [len(rows) for rows in near])
    return np.fromiter(chain.from_iterable(near), dtype=int), region


def _centres(upright: np.ndarray) -> np.ndarray:
    return (upright[:, :2] + upright[:, 2:]) / 2
