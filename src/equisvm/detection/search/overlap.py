"""Counting once the objects that several georeferenced rasters show."""

from dataclasses import replace

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Suppression
from equisvm.detection.geometry.matching import first_come, meeting
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.search.job import Searched
from equisvm.io.footprints import Footprints


def counted_once(searched: list[Searched], footprints: Footprints) -> list[Searched]:
    """Each raster keeps the objects on its own ground."""
    shared = {index for pair in footprints.overlaps for index in pair}
    kept = {index: footprints.of(index).owns(centres(searched[index].found.xyxy)) for index in shared}
    # Two rasters place an object a little differently, so at their seam both may claim it, or neither.
    rescued: list[tuple[int, np.ndarray, int, np.ndarray]] = []
    for first, second in footprints.overlaps:
        ours, theirs = _twins(searched, footprints, first, second)
        neither = ~kept[first][ours] & ~kept[second][theirs]
        rescued.append((first, ours[neither], second, theirs[neither]))
        kept[second][theirs[kept[first][ours]]] = False
    for first, ours, second, theirs in rescued:
        # On a third raster's ground, neither should.
        middles = footprints.onto(second, first, centres(searched[second].found.xyxy[theirs]))
        kept[first][ours[footprints.of(first).owns(middles)]] = True
    return [
        replace(image, found=image.found[kept[index]]) if index in kept else image
        for index, image in enumerate(searched)
    ]


def _twins(
    searched: list[Searched], footprints: Footprints, first: int, second: int
) -> tuple[np.ndarray, np.ndarray]:
    ours, theirs = searched[first].found, searched[second].found
    placed = boxes.enclosing(
        footprints.onto(second, first, boxes.upright_corners(theirs.xyxy)).reshape(-1, 4, 2)
    )
    one, other = meeting(ours.xyxy, placed)
    overlaps = boxes.overlap(ours.xyxy[one], placed[other])
    order = np.argsort(-overlaps)[: (overlaps > Suppression.AT_SEAMS).sum()]
    twin = first_come(one[order], other[order], len(ours))
    return np.flatnonzero(twin >= 0), twin[twin >= 0]
