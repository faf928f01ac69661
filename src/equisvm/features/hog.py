"""Dense histograms of oriented gradients.

Bin k is centred on k · 360°/bins when signed and k · 180°/bins when not. The grid is centred on the
image, so quarter turns and mirrors permute the result exactly when they map bins onto bins.
"""

from functools import lru_cache

import numpy as np

from equisvm._compiled import compiled

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_TINY = np.float32(1e-20)
_BLOCK = 2048
"""Pixels whose gradients are taken in one loop: many rows of a patch, or one of a large image."""


def cell_histograms(planes: np.ndarray, cell: int, bins: int, signed: bool = False) -> np.ndarray:
    """Mean gradient magnitude by orientation: (n, channels, h, w) to (n, h // cell, w // cell, bins).

    Each pixel votes with its strongest channel, for the two nearest bins of the four nearest cells.
    """
    planes = np.ascontiguousarray(planes, dtype=np.float32)
    count, channels, height, width = planes.shape
    rows, columns = height // cell, width // cell
    histograms = np.zeros((count, rows, columns * bins), np.float32)
    if histograms.size:
        flat = planes.reshape(count, channels, height * width)
        _accumulate(flat, *_shares(height, cell), *_lanes(width, cell, bins), bins, signed, histograms)
    return histograms.reshape(count, rows, columns, bins)


def neighbourhood_energy(histograms: np.ndarray) -> np.ndarray:
    """The root mean square norm of the 3 × 3 cells around each cell: (n, rows, columns, 1)."""
    energy = np.empty(histograms.shape[:3], np.float32)
    _pool_squares(histograms, energy)
    return energy[..., None]


@lru_cache(maxsize=64)
def _shares(pixels: int, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of an axis, the cell whose centre precedes it, and the shares of that and the next."""
    position = (np.arange(pixels) + 0.5 - pixels % cell / 2) / cell - 0.5
    before = np.floor(position)
    shares = np.stack([1 - (position - before), position - before], axis=1) / cell
    return before.astype(np.int64), shares.astype(np.float32)


@lru_cache(maxsize=64)
def _lanes(width: int, cell: int, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each column of pixels gathers its votes, and the shares of each lane.

    Columns that lie alike in their cells share a lane, which is laid out as a row of cells with one more
    on the left. Adding a whole lane to a row of cells is then one long loop.
    """
    before, shares = _shares(width, cell)
    starts = ((np.arange(width) % cell) * (width // cell + 1) + before + 1) * bins
    return starts.astype(np.uint32), shares[:cell]


@compiled
def _accumulate(
    planes: np.ndarray,
    cell_above: np.ndarray,
    row_shares: np.ndarray,
    starts: np.ndarray,
    lane_shares: np.ndarray,
    bins: int,
    signed: bool,
    histograms: np.ndarray,
) -> None:
    height, width, rows = len(cell_above), len(starts), histograms.shape[1]
    block = max(1, _BLOCK // width)
    votes, chosen = np.empty((2, block * width), np.float32), np.empty((2, block * width), np.uint32)
    lanes = np.empty((2, len(lane_shares) * (histograms.shape[2] + bins)), np.float32)
    for image in range(len(planes)):
        lanes[:] = 0
        upper, lower = 0, 1
        for y in range(height):
            if y % block == 0:
                size = min(block, height - y) * width
                dx, dy = votes[0, :size], votes[1, :size]
                _strongest_gradient(planes[image], width, y * width, dx, dy)
                _vote(dx, dy, bins if signed else 2 * bins, bins, chosen[0], chosen[1])
            up, down, offset = row_shares[y, 0], row_shares[y, 1], np.uint64(y % block * width)
            for x in range(np.uint64(width)):
                for side in range(2):
                    at, vote = starts[x] + chosen[side, offset + x], votes[side, offset + x]
                    lanes[np.uint64(upper), at] += up * vote
                    lanes[np.uint64(lower), at] += down * vote
            row = cell_above[y]
            if y == height - 1 or cell_above[y + 1] != row:
                if 0 <= row < rows:
                    _spread(lanes[upper], lane_shares, bins, histograms[image, row])
                lanes[upper] = 0
                upper, lower = lower, upper
        if cell_above[height - 1] + 1 < rows:
            _spread(lanes[upper], lane_shares, bins, histograms[image, rows - 1])


@compiled
def _strongest_gradient(planes: np.ndarray, width: int, start: int, dx: np.ndarray, dy: np.ndarray) -> None:
    """Central differences along whole rows of flattened planes. The image repeats its edge."""
    size, stop = planes.shape[1], start + len(dx)
    own_dx, own_dy = np.empty_like(dx), np.empty_like(dy)
    for channel in range(len(planes)):
        plane = planes[channel]
        _subtract(plane[start + 2 : stop], plane[start:], own_dx[1:])
        for at in range(start, stop, width):
            own_dx[at - start] = plane[at + min(1, width - 1)] - plane[at]
            own_dx[at - start + width - 1] = plane[at + width - 1] - plane[at + max(width - 2, 0)]
            below, above = min(at + width, size - width), max(at - width, 0)
            for x in range(np.uint64(width)):
                own_dy[np.uint64(at - start) + x] = plane[np.uint64(below) + x] - plane[np.uint64(above) + x]
        for k in range(len(dx)):
            gx, gy, old_x, old_y = own_dx[k], own_dy[k], dx[k], dy[k]
            stronger = (channel == 0) | (gx * gx + gy * gy > old_x * old_x + old_y * old_y)
            dx[k], dy[k] = gx if stronger else old_x, gy if stronger else old_y


@compiled
def _subtract(first: np.ndarray, second: np.ndarray, difference: np.ndarray) -> None:
    for k in range(len(first)):
        difference[k] = first[k] - second[k]


@compiled
def _vote(
    dx: np.ndarray, dy: np.ndarray, bins_a_turn: int, bins: int, lower_bin: np.ndarray, upper_bin: np.ndarray
) -> None:
    """Split each gradient's magnitude between the two bins around its direction. The votes replace it."""
    for x in range(len(dx)):
        across, down = abs(dx[x]), abs(dy[x])
        # atan(t) / 2π by a polynomial, which vectorises. It is exact at 0° and 45°, and within 0.1° between.
        t = min(across, down) / (max(across, down) + _TINY)
        turns = t * (np.float32(0.125) + (_ONE - t) * (np.float32(0.03895) + np.float32(0.01055) * t))
        turns = np.float32(0.25) - turns if down > across else turns
        turns = _HALF - turns if dx[x] < _ZERO else turns
        turns = _ONE - turns if dy[x] < _ZERO else turns
        position = turns * np.float32(bins_a_turn)
        position = position - np.float32(bins) if position >= np.float32(bins) else position
        whole = max(min(np.int32(position), np.int32(bins - 1)), np.int32(0))
        magnitude = np.sqrt(across * across + down * down)
        upper_vote = magnitude * (position - np.float32(whole))
        lower_bin[x], upper_bin[x] = (
            whole,
            np.int32(0) if whole == np.int32(bins - 1) else whole + np.int32(1),
        )
        dx[x], dy[x] = magnitude - upper_vote, upper_vote


@compiled
def _spread(lanes: np.ndarray, shares: np.ndarray, bins: int, row: np.ndarray) -> None:
    for lane in range(len(shares)):
        before = np.uint64(lane * (len(row) + bins))
        after, to_left, to_right = before + np.uint64(bins), shares[lane, 0], shares[lane, 1]
        for k in range(np.uint64(len(row))):
            row[k] += to_right * lanes[before + k] + to_left * lanes[after + k]


@compiled
def _pool_squares(histograms: np.ndarray, energy: np.ndarray) -> None:
    count, rows, columns, bins = histograms.shape
    squares, tall = np.empty((rows, columns), np.float32), np.empty(columns + 2, np.float32)
    for n in range(count):
        for row in range(rows):
            for x in range(columns):
                total = _ZERO
                for k in range(bins):
                    total += histograms[n, row, x, k] * histograms[n, row, x, k]
                squares[row, x] = total
        for row in range(rows):
            above, below = max(row - 1, 0), min(row + 1, rows - 1)
            for x in range(columns):
                tall[x + 1] = squares[above, x] + squares[below, x] + squares[row, x]
            tall[0], tall[columns + 1] = tall[1], tall[columns]
            for x in range(columns):
                energy[n, row, x] = np.sqrt((tall[x] + tall[x + 2] + tall[x + 1]) / np.float32(9))
