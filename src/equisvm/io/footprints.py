"""The ground that each raster of a survey stands for: no place counts twice, and nodata not at all.

A place on several georeferenced rasters belongs to one that has data there, and among those to the one in
which it lies deepest. Seams so run through the middle of an overlap, where no raster cuts an object off.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from equisvm import boxes
from equisvm.images.georeference import LONGITUDE_LATITUDE, Georeference
from equisvm.images.image import Image
from equisvm.images.raster import Raster, Window, open_header
from equisvm.images.series import Plane
from equisvm.io.group_table import Grouping
from equisvm.io.regions import Regions

OVERLAP_NOTE = (
    "some rasters overlap on the ground. An object that several show is counted on one. If they are of "
    "different dates, put them into different groups with --groups."
)
_BLOCK = 1024
# Each raster is this much shallower than the one before, which settles a tie alike from both sides.
_PRECEDENCE = 1 - 1e-5


class Patch(NamedTuple):
    """Searched pixels that all lie in the same polygons."""

    polygons: tuple[int, ...]
    """Indices into the names of the region. It is empty if there is no region."""
    rectangles: np.ndarray
    """(k, 4) xmin, ymin, xmax, ymax in whole pixels. They do not overlap."""

    @property
    def pixels(self) -> int:
        return int(boxes.area(self.rectangles.astype(np.int64)).sum())


class _Placed(NamedTuple):
    image: Image
    width: int
    height: int
    place: Georeference
    precedence: float

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The product of the distances to the nearest upright and level edges, as shares of the sides."""
        across, down = np.minimum(x, self.width - x), np.minimum(y, self.height - y)
        depth = across * down * (self.precedence / (self.width * self.height))
        return np.where((across < 0) | (down < 0), -np.inf, depth)

    def corners(self) -> np.ndarray:
        return boxes.upright_corners([0, 0, self.width, self.height])

    def onto(self, other: "_Placed", points: ArrayLike) -> np.ndarray:
        return other.place.to_pixels(self.place.to_map(points), self.place.crs)


class Footprints:
    """The rasters of one survey. Only their headers are read until a `Footprint` is asked for more."""

    def __init__(
        self,
        images: Sequence[Image],
        regions: Regions | None = None,
        placed: bool = True,
        grouping: Grouping | None = None,
    ) -> None:
        """Unless they are `placed`, their georeferences are not read, and none overlaps."""
        self._images, self._regions = images, regions
        self._placed: dict[int, _Placed] = {}
        for index, image in enumerate(images if placed and len(images) > 1 else ()):
            if place := image.georeference:
                series = image.series[0]
                self._placed[index] = _Placed(image, series.width, series.height, place, _PRECEDENCE**index)
        pairs = _overlapping_pairs(self._placed)
        self.overlaps = [pair for pair in pairs if grouping is None or grouping.share_a_group(*pair)]
        """The pairs of indices of georeferenced rasters that share ground and a group."""
        self._neighbours: dict[int, list[_Placed]] = {index: [] for index in self._placed}
        for first, second in self.overlaps:
            self._neighbours[first].append(self._placed[second])
            self._neighbours[second].append(self._placed[first])

    def onto(self, index: int, other: int, points: ArrayLike) -> np.ndarray:
        """Points of one georeferenced raster in the pixels of another."""
        return self._placed[index].onto(self._placed[other], points)

    def of(self, index: int, plane: Plane | None = None) -> "Footprint":
        """It may come to hold decoded pixels, so do not keep one for every image."""
        raster = open_header(self._images[index], plane)
        return Footprint(raster, self._regions, self._placed.get(index), self._neighbours.get(index, ()))


class Footprint:
    """What one raster adds to a survey: its pixels that have data, lie in the region, and are its own."""

    def __init__(
        self,
        raster: Raster,
        regions: Regions | None = None,
        placed: _Placed | None = None,
        neighbours: Sequence[_Placed] = (),
    ) -> None:
        self.raster = raster
        self.regions = None if regions is None else regions.on(raster)
        self._placed = placed
        self._neighbours = [(other, open_header(other.image)) for other in neighbours]

    def owns(self, points: ArrayLike) -> np.ndarray:
        """Whether objects centred at points (k, 2) count here, and not on a raster that overlaps this one."""
        points = np.reshape(points, (-1, 2)).astype(float)
        owned = np.ones(len(points), bool)
        if self._neighbours and len(points):
            points = points.clip(0, np.subtract([self.raster.width, self.raster.height], 1e-6))
            blocks = (points // _BLOCK).astype(np.int64) @ [1, 1 << 32]
            order = np.argsort(blocks)
            for rows in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
                x, y = points[rows].T
                owned[rows] = self._wins(x, y, _has_data(self.raster, x, y))
        return owned

    def pixels(self, polygon: int | None = None) -> int:
        """The searched area, or its part in one polygon of the region."""
        return sum(patch.pixels for patch in self.patches if polygon is None or polygon in patch.polygons)

    @cached_property
    def patches(self) -> list[Patch]:
        """All that was searched. This reads the raster once, block by block, unless it can have no holes."""
        found: dict[tuple[int, ...], list[np.ndarray]] = {}
        for window in self._blocks():
            for polygons, mask in self._masks(window):
                corner = np.array([window.left, window.top] * 2, np.int32)
                whole = np.array([[0, 0, window.width, window.height]], np.int32)
                found.setdefault(polygons, []).append(corner + (whole if mask is None else _rectangles(mask)))
        patches = (Patch(polygons, np.concatenate(parts)) for polygons, parts in sorted(found.items()))
        return [patch for patch in patches if len(patch.rectangles)]

    def _blocks(self) -> Iterator[Window]:
        width, height = self.raster.width, self.raster.height
        for top, left in product(range(0, height, _BLOCK), range(0, width, _BLOCK)):
            yield Window(left, top, min(_BLOCK, width - left), min(_BLOCK, height - top))

    def _masks(self, window: Window) -> list[tuple[tuple[int, ...], np.ndarray | None]]:
        """The searched pixels of a block, for each set of polygons. None is all of them."""
        if self.regions is None:
            return [((), self._own_data(window))]
        low, high = np.array(window[:2]), np.add(window[:2], window[2:])
        near = np.flatnonzero(((self._bounds[:, :2] < high) & (self._bounds[:, 2:] > low)).all(axis=1))
        if not len(near):
            return []
        zones = np.zeros((window.height, window.width), np.int32)
        sets: list[tuple[int, ...]] = [()]
        for index in near.tolist():
            left, top = np.maximum(np.floor(self._bounds[index, :2]), low).astype(int).tolist()
            right, bottom = np.minimum(np.ceil(self._bounds[index, 2:]), high).astype(int).tolist()
            inside = self.regions[index].mask(Window(left, top, right - left, bottom - top))
            part = zones[top - low[1] : bottom - low[1], left - low[0] : right - low[0]]
            for zone in np.flatnonzero(np.bincount(part[inside])):
                part[inside & (part == zone)] = len(sets)
                sets.append((*sets[zone], index))
        if (own := self._own_data(window)) is not None:
            zones[~own] = 0
        return [(sets[zone], zones == zone) for zone in range(1, len(sets))]

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.reshape([region.bounds for region in self.regions or ()], (-1, 4))

    def _own_data(self, window: Window) -> np.ndarray | None:
        valid = _valid(self.raster, window)
        if not self._neighbours:
            return valid
        y, x = np.ogrid[window.slices]
        valid = np.ones((window.height, window.width), bool) if valid is None else valid
        return valid & self._wins(x + 0.5, y + 0.5, valid)

    def _wins(self, x: np.ndarray, y: np.ndarray, has_data: np.ndarray) -> np.ndarray:
        """For places within one block, over which a change of projection is as good as linear."""
        assert self._placed is not None
        claim = self._placed.depth(x, y) + has_data
        wins = np.ones(claim.shape, bool)
        left, top = x.min(), y.min()
        triangle = np.add([left, top], [[0, 0], [_BLOCK, 0], [0, _BLOCK]])
        for other, raster in self._neighbours:
            origin, *ends = self._placed.onto(other, triangle)
            steps = (ends - origin) / _BLOCK
            reach = origin + boxes.upright_corners([0, 0, np.ptp(x), np.ptp(y)]) @ steps
            if (reach.max(axis=0) < 0).any() or (reach.min(axis=0) > (other.width, other.height)).any():
                continue
            u, v = (
                origin[axis] + (x - left) * steps[0, axis] + (y - top) * steps[1, axis] for axis in (0, 1)
            )
            wins &= claim > other.depth(u, v) + _has_data(raster, u, v)
        return wins


def _valid(raster: Raster, window: Window, size: tuple[int, int] | None = None) -> np.ndarray | None:
    return None if raster.is_opaque else raster.read(window, size)[1]


def _has_data(raster: Raster, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At places that lie close together. Those off the raster take the value of its edge."""
    columns, rows = x.clip(0, raster.width - 1).astype(int), y.clip(0, raster.height - 1).astype(int)
    window = Window(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
    width, height = min(window.width, 2 * _BLOCK), min(window.height, 2 * _BLOCK)
    if (valid := _valid(raster, window, (width, height))) is None:
        return np.ones(x.shape, bool)
    return valid[
        (rows - window.top) * height // window.height, (columns - window.left) * width // window.width
    ]


def _rectangles(mask: np.ndarray) -> np.ndarray:
    """The runs of each row. Rows that repeat the one above only make its runs taller."""
    tops = np.flatnonzero(np.r_[True, (mask[1:] != mask[:-1]).any(axis=1)])
    bottoms = np.r_[tops[1:], len(mask)]
    rows, columns = np.nonzero(np.diff(mask[tops], axis=1, prepend=False, append=False))
    return np.column_stack([columns[::2], tops[rows[::2]], columns[1::2], bottoms[rows[::2]]]).astype(
        np.int32
    )


def _overlapping_pairs(rasters: dict[int, _Placed]) -> list[tuple[int, int]]:
    """Rasters on the earth are compared in degrees, and others only with those of the same system."""
    by_system: dict[str | None, list[int]] = {}
    for index, raster in rasters.items():
        system = LONGITUDE_LATITUDE if raster.place.is_on_earth else raster.place.crs
        by_system.setdefault(system, []).append(index)
    pairs = []
    for system, indices in by_system.items():
        placed = [rasters[index] for index in indices]
        extents = boxes.enclosing([raster.place.to_map(raster.corners(), system) for raster in placed])
        for first, raster in enumerate(placed):
            for second in np.flatnonzero(boxes.shared_area(extents[first], extents[:first]) > 0):
                if _reaches(raster, placed[second]) and _reaches(placed[second], raster):
                    pairs.append((indices[second], indices[first]))
    return sorted(pairs)


def _reaches(raster: _Placed, other: _Placed) -> bool:
    """Whether it covers the centre of one of the other's pixels, as tiles that only abut do not."""
    extent = boxes.enclosing(raster.onto(other, raster.corners()))
    return bool(((extent[:2] < np.subtract([other.width, other.height], 0.5)) & (extent[2:] > 0.5)).all())
