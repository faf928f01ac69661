"""The sampling frame: a survey cut into plots. A plot is the part of a grid's cell that lies in one zone."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from equisvm import boxes
from equisvm.counting.survey import Found, Survey
from equisvm.errors import EquisvmError

MOST_PLOTS = 5_000_000
_RECTANGLES_AT_ONCE = 500_000
_NEIGHBOURHOOD = 3


class Frame:
    """`steps` (images, 2) is the width and height of each image's cells, in whole pixels."""

    def __init__(self, survey: Survey, steps: np.ndarray) -> None:
        self.survey, self.steps = survey, steps
        if (count := (survey.pixels / steps.prod(axis=1)).sum()) > MOST_PLOTS:
            raise EquisvmError(
                f"Plots of this size would number {count:,.0f}, and the limit is {MOST_PLOTS:,}. "
                "Give a larger --plot-size."
            )
        self._grids = -(-survey.sizes // steps)
        self._first_cells = np.r_[0, np.cumsum(self._grids.prod(axis=1))]
        pixels, keys = self._pixels_and_keys(survey.found, survey.zone_of_found)
        # A detection needs a plot even where its centre falls on no searched pixel.
        pieces = [*self._pieces(), _merged(keys, np.hstack([pixels, pixels + 1]), np.zeros(len(keys)))]
        self._keys, self.boxes, self.areas = _merged(*map(np.concatenate, zip(*pieces, strict=True)))
        self.plot_of_found = np.searchsorted(self._keys, keys)
        cells, self.zone = np.divmod(self._keys, len(survey.zones))
        self.image = np.searchsorted(self._first_cells, cells, side="right") - 1
        self._cells = self.boxes[:, :2] // steps[self.image]

    def __len__(self) -> int:
        return len(self._keys)

    def plots_at(self, found: Found, zone: np.ndarray | int) -> np.ndarray:
        """The plots that hold the centres of objects on searched ground."""
        return np.searchsorted(self._keys, self._pixels_and_keys(found, zone)[1])

    def tally(self, weights: np.ndarray) -> np.ndarray:
        """The sum, in each plot, of a number for each detection."""
        return np.bincount(self.plot_of_found, weights, len(self)).astype(float)

    def detected(self, label: int) -> np.ndarray:
        return self.tally(self.survey.is_detected & (self.survey.found.label == label))

    @cached_property
    def group(self) -> np.ndarray:
        return self.survey.members_at(self.image, self.zone)[0]

    @cached_property
    def odd_places(self) -> np.ndarray:
        """How many more each plot has than is usual. Scattered ones are stones; a cluster may be a flock."""
        image, points = self.survey.odd_places[:, 0].astype(np.int64), self.survey.odd_places[:, 1:]
        zones, cells = len(self.survey.zones), self._first_cells[-1]
        cell_of_place = self._key(image, points.astype(np.int64) // self.steps[image], 0) // zones
        in_cell = np.bincount(cell_of_place, minlength=cells)[self._keys // zones]
        # The plots of one cell share its places by their areas.
        in_plot = in_cell * self.areas / self.steps[self.image].prod(axis=1)
        return np.maximum(in_plot - in_plot.sum() / self.areas.sum() * self.areas, 0)

    @cached_property
    def ground(self) -> np.ndarray:
        """Each plot's area as a share of the largest, on the ground where that is known."""
        areas = self.areas if self.survey.scales is None else self.areas * self.survey.scales[self.image] ** 2
        return areas / areas.max()

    @cached_property
    def across_edges(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For x and y: each detection's distance to the nearer edge of its cell, and the plot beyond it."""
        found, own = self.survey.found, self.plot_of_found
        sides = []
        for axis in (0, 1):
            cells, steps = self._cells[own], self.steps[found.image, axis]
            offsets = found.centres[:, axis] - cells[:, axis] * steps
            cells[:, axis] += np.where(2 * offsets < steps, -1, 1)
            keys = self._key(found.image, cells.clip(0, self._grids[found.image] - 1), self.zone[own])
            beyond = np.searchsorted(self._keys, keys).clip(max=len(self) - 1)
            sides.append(
                (np.minimum(offsets, steps - offsets), np.where(self._keys[beyond] == keys, beyond, own))
            )
        return sides

    @cached_property
    def neighbourhoods(self) -> np.ndarray:
        """A number for each plot, which it shares with a block of about 3 x 3 cells."""
        grids = self._grids[self.image]
        blocks = self._cells * np.maximum(np.rint(grids / _NEIGHBOURHOOD).astype(int), 1) // grids
        return np.unique(self._key(self.image, blocks, 0), return_inverse=True)[1]

    @cached_property
    def places(self) -> np.ndarray:
        """Each plot's place on a route that takes the images in turn, each along a Hilbert curve."""
        route = np.lexsort((_hilbert(*self._cells.T), self.image))
        return np.argsort(route)

    def _pixels_and_keys(self, found: Found, zone: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        pixels = found.centres.astype(np.int64).clip(0, self.survey.sizes[found.image] - 1)
        return pixels, self._key(found.image, pixels // self.steps[found.image], zone)

    def _key(self, image: np.ndarray, cells: np.ndarray, zone: np.ndarray | int) -> np.ndarray:
        cell = self._first_cells[image] + cells[:, 1] * self._grids[image, 0] + cells[:, 0]
        return cell * len(self.survey.zones) + zone

    def _pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The searched rectangles, cut along the grid."""
        for start in range(0, len(self.survey.searched), _RECTANGLES_AT_ONCE):
            rows = self.survey.searched[start : start + _RECTANGLES_AT_ONCE].astype(np.int64)
            steps = self.steps[rows[:, 0]]
            first = rows[:, 2:4] // steps
            spans = (rows[:, 4:] - 1) // steps - first + 1
            counts = spans.prod(axis=1)
            each = np.repeat(np.arange(len(rows)), counts)
            down, across = np.divmod(
                np.arange(len(each)) - (np.cumsum(counts) - counts)[each], spans[each, 0]
            )
            cells = first[each] + np.column_stack([across, down])
            low = np.maximum(rows[each, 2:4], cells * steps[each])
            cut = np.hstack([low, np.minimum(rows[each, 4:], (cells + 1) * steps[each])])
            yield _merged(self._key(rows[each, 0], cells, rows[each, 1]), cut, boxes.area(cut))


def _merged(
    keys: np.ndarray, xyxy: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each key once, with the box around its pieces and their area."""
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    low, high = np.minimum.reduceat(xyxy[order, :2], starts), np.maximum.reduceat(xyxy[order, 2:], starts)
    return keys[order[starts]], np.hstack([low, high]), np.add.reduceat(areas[order], starts)


def _hilbert(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    distance = np.zeros_like(x)
    for level in reversed(range(int(max(x.max(), y.max())).bit_length())):
        half = 1 << level
        right, lower = x >= half, y >= half
        distance += half * half * ((3 * right) ^ lower)
        x, y = x % half, y % half
        x, y = np.where(lower, (x, y), np.where(right, (half - 1 - y, half - 1 - x), (y, x)))
    return distance
