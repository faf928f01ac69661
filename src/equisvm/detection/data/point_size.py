"""How large the objects under clicked points are, from how the images change around them."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from equisvm.detection.config import PointSize
from equisvm.images.raster import Raster, Window

_RADII = 1.5 * 2 ** (np.arange(33) / 4)
_READ = 96
"""Each window is read at this many pixels a side."""


def estimate_size(clicks: Iterable[tuple[Raster, np.ndarray, float]]) -> float:
    """From each raster's points (n, 2) and zoom, a length in zoomed pixels.

    An object ends at the radius where the disc around its centre differs most from the ring around that.
    """
    from scipy.spatial import KDTree

    contrasts, gaps = [], []
    for raster, points, zoom in islice(clicks, PointSize.MOST_IMAGES):
        own = np.array(
            [_contrasts(raster, point, zoom) for point in points[:: len(points) // PointSize.MOST_POINTS + 1]]
        )
        # Bands and images differ in their units.
        contrasts.append(own / (np.sqrt(np.square(own).mean(axis=(0, 1))) + 1e-9))
        gaps.append(KDTree(points * zoom).query(points * zoom, 2)[0][:, 1])
    # Light objects and dark ones both count, and what all share counts most.
    strength = sum(
        len(own)
        * (
            np.linalg.norm(own.mean(axis=0), axis=1)
            + PointSize.UNSIGNED * np.linalg.norm(own, axis=2).mean(axis=0)
        )
        for own in contrasts
    )
    gap = np.median(np.concatenate(gaps))
    weights = (strength * (gap * PointSize.RADII_A_GAP >= _RADII)) ** PointSize.SHARPNESS + 1e-30 / _RADII
    radius = np.exp(np.average(np.log(_RADII), weights=weights))
    return float(max(min(PointSize.LENGTH_A_RADIUS * radius, PointSize.LENGTH_A_GAP * gap), PointSize.LEAST))


def _contrasts(raster: Raster, point: np.ndarray, zoom: float) -> np.ndarray:
    """(radii, channels): the mean of each disc less that of its ring. It is 0 past the image."""
    contrasts, extent = np.zeros((len(_RADII), raster.channels)), np.array([raster.width, raster.height])
    for rows in np.array_split(np.arange(len(_RADII)), 3):
        radii = _RADII[rows] / zoom
        reach = PointSize.RING * radii[-1]
        low = np.floor(point - reach).clip(0, extent - 1).astype(int)
        sides = np.ceil(point + reach).clip(low + 1, extent).astype(int) - low
        size = np.ceil(sides * min(1, _READ / (2 * reach))).astype(int)
        pixels, valid = raster.read(Window(*low, *sides), (size[0], size[1]))
        x, y = ((np.arange(size[k]) + 0.5) * sides[k] / size[k] + low[k] - point[k] for k in (0, 1))
        shown = np.ones(pixels.shape[:2], bool) if valid is None else valid
        distances, values = np.hypot(x, y[:, None])[shown], pixels[shown].astype(np.float32)
        disc = distances <= radii[:, None]
        ring = ~disc & (distances <= PointSize.RING * radii[:, None])
        inner, outer = (part @ values / part.sum(axis=1, keepdims=True).clip(1) for part in (disc, ring))
        contrasts[rows] = (inner - outer) * (
            disc.any(axis=1) & ring.any(axis=1) & (2 * radii < extent.min() / 2)
        )[:, None]
    return contrasts
