"""Overlaps of oriented boxes, and keeping the best of those that overlap."""

import numpy as np

from equisvm import boxes
from equisvm._compiled import compiled, subroutine
from equisvm.detection.table import best_first

_SCRATCH = (2, 16, 2)
"""Two polygons, of which one is clipped into the other."""


def suppress(oriented: np.ndarray, scores: np.ndarray, max_overlap: float) -> np.ndarray:
    """The indices, best first, of the boxes that no better kept box overlaps by more than `max_overlap`."""
    order = best_first(scores)
    leader, _ = non_maximum_suppression(oriented[order], max_overlap)
    return order[leader == np.arange(len(order))]


def non_maximum_suppression(
    oriented: np.ndarray, max_overlap: float, max_inside: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """For boxes sorted best first: the kept box that suppresses each, or itself, and their overlap.

    A box is suppressed too if more than `max_inside` of the smaller of the two lies in the other.
    """
    leader, overlap = np.arange(len(oriented)), np.ones(len(oriented))
    if len(oriented):
        corners = boxes.corners(oriented)
        extents = boxes.enclosing(corners)
        # In a grid as coarse as the largest box, a box can only meet those of the nine squares around it.
        side = max((extents[:, 2:] - extents[:, :2]).max(), 1.0)
        column, row = ((oriented[:, :2] - oriented[:, :2].min(axis=0)) // side).astype(np.int64).T
        stride = column.max() + 3
        square = row * stride + column
        by_square = np.argsort(square, kind="stable")
        middles = square[:, None] + np.array([-stride, 0, stride])
        starts, stops = (np.searchsorted(square[by_square], middles + step) for step in (-1, 2))
        areas = oriented[:, 2] * oriented[:, 3]
        limits = float(max_overlap), float(max_inside)
        _claim(corners, extents, areas, by_square, starts, stops, limits, np.empty(_SCRATCH), leader, overlap)
    return leader, overlap


def rotated_overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of each pair of oriented boxes (n, 5) and (n, 5)."""
    shared = np.empty(len(first))
    _shared_areas(boxes.corners(first), boxes.corners(second), np.empty(_SCRATCH), shared)
    return shared / (first[:, 2] * first[:, 3] + second[:, 2] * second[:, 3] - shared)


@compiled
def _shared_areas(first: np.ndarray, second: np.ndarray, scratch: np.ndarray, shared: np.ndarray) -> None:
    for k in range(len(first)):
        shared[k] = _shared_area(first[k], second[k], scratch)


@compiled
def _claim(
    corners: np.ndarray,
    extents: np.ndarray,
    areas: np.ndarray,
    by_square: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    limits: tuple[float, float],
    scratch: np.ndarray,
    leader: np.ndarray,
    overlap: np.ndarray,
) -> None:
    for best in range(len(corners)):
        if leader[best] != best:
            continue
        for band in range(3):
            for position in range(starts[best, band], stops[best, band]):
                other = by_square[position]
                if other <= best or leader[other] != other:
                    continue
                width = min(extents[best, 2], extents[other, 2]) - max(extents[best, 0], extents[other, 0])
                height = min(extents[best, 3], extents[other, 3]) - max(extents[best, 1], extents[other, 1])
                if width <= 0 or height <= 0:
                    continue
                both, smaller = areas[best] + areas[other], min(areas[best], areas[other])
                allowed = min(both * limits[0] / (1 + limits[0]), limits[1] * smaller)
                if min(width * height, smaller) <= allowed:
                    continue
                shared = _shared_area(corners[best], corners[other], scratch)
                if shared > allowed:
                    leader[other], overlap[other] = best, shared / (both - shared)


@subroutine
def _shared_area(first: np.ndarray, second: np.ndarray, scratch: np.ndarray) -> float:
    """Clip one rectangle by each side of the other (Sutherland and Hodgman)."""
    polygon, clipped, count = scratch[0], scratch[1], 4
    for k in range(4):
        polygon[k, 0], polygon[k, 1] = first[k, 0] - second[0, 0], first[k, 1] - second[0, 1]
    for side in range(4):
        x0, y0 = second[side, 0] - second[0, 0], second[side, 1] - second[0, 1]
        dx, dy = second[(side + 1) % 4, 0] - second[side, 0], second[(side + 1) % 4, 1] - second[side, 1]
        kept = 0
        for k in range(min(count, 8)):
            x, y = polygon[k, 0], polygon[k, 1]
            next_x, next_y = polygon[(k + 1) % count, 0], polygon[(k + 1) % count, 1]
            inside, next_inside = dx * (y - y0) - dy * (x - x0), dx * (next_y - y0) - dy * (next_x - x0)
            if inside >= 0:
                clipped[kept, 0], clipped[kept, 1] = x, y
                kept += 1
            if (inside >= 0) != (next_inside >= 0):
                share = inside / (inside - next_inside)
                clipped[kept, 0], clipped[kept, 1] = x + share * (next_x - x), y + share * (next_y - y)
                kept += 1
        polygon, clipped, count = clipped, polygon, kept
    doubled = 0.0
    for k in range(count):
        doubled += polygon[k, 0] * polygon[(k + 1) % count, 1] - polygon[k, 1] * polygon[(k + 1) % count, 0]
    return abs(doubled) / 2
