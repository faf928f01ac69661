"""Dense histograms of oriented gradients.

Bin k is centred on k · 360°/bins when signed and k · 180°/bins when not. The grid is centred on the
image, so quarter turns and mirrors permute the result exactly when they map bins onto bins.
"""

import numpy as np

from equisvm._compiled import compiled

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_TINY = np.float32(1e-20)


def cell_histograms(planes: np.ndarray, cell: int, bins: int, signed: bool = False) -> np.ndarray:
    """Mean gradient magnitude by orientation: (n, channels, h, w) to (n, h // cell, w // cell, bins).

    Each pixel votes with its strongest channel, for the two nearest bins of the four nearest cells.
    """
    planes = np.ascontiguousarray(planes, dtype=np.float32)
    count, _, height, width = planes.shape
    histograms = np.zeros((count, height // cell, width // cell, bins), np.float32)
    if histograms.size:
        _accumulate(
            planes, *_shares(height, cell), *_shares(width, cell), bins * (1 if signed else 2), histograms
        )
    return histograms


def neighbourhood_energy(histograms: np.ndarray) -> np.ndarray:
    """The root mean square norm of the 3 × 3 cells around each cell: (n, rows, columns, 1)."""
    energy = np.einsum("nijk,nijk->nij", histograms, histograms)
    energy = np.pad(energy, ((0, 0), (1, 1), (1, 1)), mode="edge")
    energy = energy[:, :-2] + energy[:, 2:] + energy[:, 1:-1]
    energy = energy[:, :, :-2] + energy[:, :, 2:] + energy[:, :, 1:-1]
    return np.sqrt(energy / 9)[..., None]


def _shares(pixels: int, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of an axis, the cell whose centre precedes it, and the shares of that and the next."""
    position = (np.arange(pixels) + 0.5 - pixels % cell / 2) / cell - 0.5
    before = np.floor(position)
    shares = np.stack([1 - (position - before), position - before], axis=1) / cell
    return before.astype(np.int64), shares.astype(np.float32)


@compiled
def _accumulate(
    planes: np.ndarray,
    cell_above: np.ndarray,
    row_shares: np.ndarray,
    cell_left: np.ndarray,
    column_shares: np.ndarray,
    bins_a_turn: int,
    histograms: np.ndarray,
) -> None:
    count, _, height, width = planes.shape
    rows, bins = histograms.shape[1], histograms.shape[3]
    scratch = np.empty((4, width), np.float32)
    lower_bin = np.empty(width, np.uint32)
    # Votes gather by pixel column for two rows of cells, and are spread sideways once a row is complete.
    # The spare bin is bin 0 again.
    columns = np.empty((2, width, bins + 1), np.float32)
    for image in range(count):
        upper, lower = columns[0], columns[1]
        columns[:] = 0
        for y in range(height):
            _strongest_gradient(planes[image], y, scratch[0], scratch[1])
            _vote(scratch[0], scratch[1], bins_a_turn, bins, lower_bin, scratch[2], scratch[3])
            up, down = row_shares[y, 0], row_shares[y, 1]
            for x in range(width):
                first, second = lower_bin[x], lower_bin[x] + np.uint32(1)
                upper[x, first] += up * scratch[2, x]
                upper[x, second] += up * scratch[3, x]
                lower[x, first] += down * scratch[2, x]
                lower[x, second] += down * scratch[3, x]
            row = cell_above[y]
            if y == height - 1 or cell_above[y + 1] != row:
                if 0 <= row < rows:
                    _spread(upper, cell_left, column_shares, histograms[image, row])
                upper[:] = 0
                upper, lower = lower, upper
        if cell_above[height - 1] + 1 < rows:
            _spread(upper, cell_left, column_shares, histograms[image, rows - 1])


@compiled
def _strongest_gradient(planes: np.ndarray, y: int, dx: np.ndarray, dy: np.ndarray) -> None:
    """Central differences along one row. The image repeats its edge."""
    channels, height, width = planes.shape
    for x in range(width):
        dx[x] = dy[x] = 0
    for channel in range(channels):
        above, below = planes[channel, max(y - 1, 0)], planes[channel, min(y + 1, height - 1)]
        row = planes[channel, y]
        for x in range(width - 2):
            gx, gy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
            old_x, old_y = dx[x + 1], dy[x + 1]
            stronger = gx * gx + gy * gy > old_x * old_x + old_y * old_y
            dx[x + 1] = gx if stronger else old_x
            dy[x + 1] = gy if stronger else old_y
        for x in (0, width - 1):
            gx, gy = row[min(x + 1, width - 1)] - row[max(x - 1, 0)], below[x] - above[x]
            if gx * gx + gy * gy > dx[x] * dx[x] + dy[x] * dy[x]:
                dx[x], dy[x] = gx, gy


@compiled
def _vote(
    dx: np.ndarray,
    dy: np.ndarray,
    bins_a_turn: int,
    bins: int,
    lower_bin: np.ndarray,
    lower_vote: np.ndarray,
    upper_vote: np.ndarray,
) -> None:
    """Split each gradient's magnitude between the two bins around its direction."""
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
        lower_bin[x] = whole
        upper_vote[x] = magnitude * (position - np.float32(whole))
        lower_vote[x] = magnitude - upper_vote[x]


@compiled
def _spread(columns: np.ndarray, cell_left: np.ndarray, shares: np.ndarray, row: np.ndarray) -> None:
    cells, bins = row.shape
    for x in range(len(columns)):
        columns[x, 0] += columns[x, bins]
        for side in range(2):
            if 0 <= cell_left[x] + side < cells:
                target, share = np.uint32(cell_left[x] + side), shares[x, side]
                for k in range(bins):
                    row[target, k] += share * columns[x, k]
