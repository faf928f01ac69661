"""Outlines that share no pixel."""

import numpy as np

from equisvm.detection.config import Outline

_GAP = 0.02
"""Left between neighbours, so that the rounding of a file does not make them overlap."""


def parted(outlines: np.ndarray, scores: np.ndarray, finders: np.ndarray) -> list[np.ndarray | None]:
    """Outlines (n, k, 2), best first, without what one finder's share. None for one that has little left.

    Two objects part along a line through their overlap. But a doubtful one yields to a sure one, so that a
    lower threshold changes no sure outline.
    """
    import shapely

    shapes = shapely.polygons(outlines)
    crossed = ~shapely.is_valid(shapes)
    shapes[crossed] = [_largest(shape) for shape in shapely.make_valid(shapes[crossed])]
    whole, changed = shapely.area(shapes), crossed.copy()
    worse, better = shapely.STRtree(shapes).query(shapes, "intersects")
    pairs = np.column_stack([worse, better])[(better < worse) & (finders[better] == finders[worse])]
    for second, first in sorted(pairs.tolist()):
        ours, theirs = shapes[first], shapes[second]
        if min(ours.area / whole[first], theirs.area / whole[second]) < Outline.LEAST_LEFT:
            continue
        shared = ours & theirs
        if (
            shared.area > 0
            and (scores[second] >= 0.5) == (scores[first] >= 0.5)
            and shared.area < (1 - Outline.LEAST_LEFT) * theirs.area
        ):
            middle, way = (
                shapely.get_coordinates(shared.centroid)[0],
                outlines[second].mean(0) - outlines[first].mean(0),
            )
            way *= ours.length / (np.linalg.norm(way) + 1e-9)
            across = way[::-1] * (-1, 1)
            beyond = shapely.Polygon(middle + np.array([across, across + way, way - across, -across]))
            shapes[first], changed[first] = _largest(ours - (theirs & beyond)), True
        shapes[second], changed[second] = (
            _largest(theirs - shapes[first].buffer(_GAP, join_style="mitre")),
            True,
        )
    stays = shapely.area(shapes) > Outline.LEAST_LEFT * whole
    return [
        None if not stay else shapely.get_coordinates(shape.exterior)[:-1] if is_new else outline
        for outline, shape, is_new, stay in zip(outlines, shapes, changed, stays, strict=True)
    ]


def _largest(shape: object) -> object:
    """Its largest piece, or nothing if it surrounds a hole, which an outline could not leave out."""
    import shapely

    pieces = [
        part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area > 0 and not part.interiors
    ]
    return max(pieces, key=lambda piece: piece.area, default=shapely.Polygon())
