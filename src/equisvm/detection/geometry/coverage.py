"""Which points and tiles of an image lie in the polygons of a region. None stands for everywhere."""

from collections.abc import Sequence

import numpy as np

from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Tile
from equisvm.io.regions import Region


def covered(regions: Sequence[Region] | None, points: np.ndarray) -> np.ndarray:
    inside = np.full(len(points), regions is None)
    for region in regions or ():
        inside |= inside_of(region, points)
    return inside


def inside_of(region: Region, points: np.ndarray) -> np.ndarray:
    inside = np.asarray(((region.bounds[:2] <= points) & (points <= region.bounds[2:])).all(axis=1))
    inside[inside] = region.contains(points[inside])
    return inside


def touching(regions: Sequence[Region] | None, tiles: list[Tile]) -> np.ndarray:
    """Whether each tile may have a part in the regions. A tile that has is never passed over."""
    windows = np.array([tile.bounds for tile in tiles])
    touched = covered(regions, centres(windows))
    for region in regions or ():
        edges = _boxes_around_edges(region)
        for index in np.flatnonzero(meets(windows, np.array(region.bounds)) & ~touched):
            touched[index] = meets(edges, windows[index]).any()
    return touched


def mask(regions: Sequence[Region], tile: Tile, size: tuple[int, int]) -> np.ndarray:
    inside = np.zeros(size[::-1], dtype=bool)
    for region in regions:
        if meets(np.array(region.bounds), tile.bounds):
            inside |= region.mask(tile.window, size)
    return inside


def meets(upright: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether upright boxes have a point in common. The leading axes broadcast."""
    along_axes = (upright[..., :2] <= other[..., 2:]) & (other[..., :2] <= upright[..., 2:])
    return along_axes[..., 0] & along_axes[..., 1]


def _boxes_around_edges(region: Region) -> np.ndarray:
    starts = np.concatenate(region.rings)
    ends = np.concatenate([np.roll(ring, 1, axis=0) for ring in region.rings])
    return np.hstack([np.minimum(starts, ends), np.maximum(starts, ends)])
