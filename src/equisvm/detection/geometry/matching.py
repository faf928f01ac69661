"""Pairing the detections of one class in one image with the labelled objects, by COCO's rules."""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection.geometry.similarities import centres

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Matching:
    target: np.ndarray
    """For each detection, the index of the object that it found, or -1."""
    excused: np.ndarray
    """For each detection, whether it found no object but lies on an ignored one."""


def meeting(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of all pairs of upright boxes that have a point in common."""
    import shapely  # A search need not wait for it to load.

    def diagonals(upright: np.ndarray) -> np.ndarray:
        return shapely.linestrings(np.reshape(upright, (-1, 2, 2)))

    ours, theirs = shapely.STRtree(diagonals(second)).query(diagonals(first))
    return ours, theirs


def greatest(count: int, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each of `count` rows, the greatest of the values that belong to it, or 0."""
    result = np.zeros(count)
    np.maximum.at(result, rows, values)
    return result


def best_overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of the first upright boxes, its greatest overlap with any of the second."""
    ours, theirs = meeting(first, second)
    return greatest(len(first), ours, boxes.overlap(first[ours], second[theirs]))


def match(
    found: np.ndarray,
    objects: np.ndarray,
    ignored: np.ndarray,
    outlines: tuple[list[np.ndarray], ...] | None = None,
) -> Matching:
    """Each detection, best first, takes the free object that it overlaps most, by boxes or outlines."""
    detection, candidate = meeting(found, objects)
    overlap = boxes.overlap(found[detection], objects[candidate])
    if outlines is not None:
        import shapely

        ours, theirs = (
            shapely.make_valid(np.array(list(map(shapely.Polygon, own)), object)) for own in outlines
        )
        shared = shapely.area(shapely.intersection(ours[detection], theirs[candidate]))
        overlap = shared / (shapely.area(ours)[detection] + shapely.area(theirs)[candidate] - shared)
    order = np.lexsort((-candidate, -overlap, detection))
    order = order[overlap[order] >= MIN_OVERLAP]
    target = first_come(detection[order], candidate[order], len(found))
    return Matching(target, _mostly_inside(found, ignored) & (target < 0))


def match_points(found: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """For each centre (n, 2), best first, the nearest free point whose square holds it, or -1."""
    detection, point = meeting(np.tile(found, 2), squares)
    order = np.lexsort((np.linalg.norm(found[detection] - centres(squares)[point], axis=1), detection))
    return first_come(detection[order], point[order], len(found))


def boxes_for_points(points: np.ndarray, found: np.ndarray, side: float) -> np.ndarray:
    """Boxes under which a detection is right if it finds a point (n, 2) that no better one has taken.

    Each point gets the box of the detection that finds it, or else the square of `side` around it.
    """
    squares = np.hstack([points - side / 2, points + side / 2])
    target = match_points(centres(found), squares)
    squares[target[target >= 0]] = found[target >= 0]
    return squares


def first_come(detections: np.ndarray, candidates: np.ndarray, n_detections: int) -> np.ndarray:
    """Go through pairs in order, and join the two of a pair if both are still free."""
    target = np.full(n_detections, -1)
    taken = set()
    for detection, candidate in zip(detections.tolist(), candidates.tolist(), strict=True):
        if target[detection] < 0 and candidate not in taken:
            target[detection] = candidate
            taken.add(candidate)
    return target


def _mostly_inside(found: np.ndarray, regions: np.ndarray) -> np.ndarray:
    detection, region = meeting(found, regions)
    shared = boxes.shared_area(found[detection], regions[region])
    inside = np.zeros(len(found), dtype=bool)
    inside[detection[shared >= MIN_OVERLAP * boxes.area(found[detection])]] = True
    return inside
