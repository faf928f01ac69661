"""Dense histograms of oriented gradients.

Bin k is centred on k · 360°/bins when signed and k · 180°/bins when not. The grid is centred on the
image, so quarter turns and mirrors permute the result exactly when they map bins onto bins.
"""

from functools import lru_cache

import numpy as np

from equisvm._compiled import compiled, subroutine
from equisvm._vectors import (
    LANES,
    aligned,
    counting,
    filled,
    floor,
    load,
    load_or_zero,
    sqrt,
    store,
    total,
    where_less,
    with_room,
)

Shares = tuple | np.ndarray
_UNROLLED = 4
"""The largest cell whose shares are tuples. Loops over those are unrolled, but compiled for each size."""


def cell_histograms(planes: np.ndarray, cell: int, bins: int, signed: bool = False) -> np.ndarray:
    """Mean gradient magnitude by orientation: (n, channels, h, w) to (n, h // cell, w // cell, bins).

    Each pixel votes with its strongest channel, for the two nearest bins of the four nearest cells.
    """
    planes = np.ascontiguousarray(planes, dtype=np.float32)
    count, _, height, width = planes.shape
    rows, columns = height // cell, width // cell
    histograms = with_room(count, rows, columns, bins)
    if histograms.size:
        pixels = (columns + 1) * cell + LANES
        votes, lower_bins = np.zeros((cell, 2, pixels), np.float32), np.zeros((cell, pixels), np.uint32)
        sums = np.empty((columns + 1, LANES), np.float32)
        down, across = _shares(height, cell), _shares(width, cell)
        bins_a_turn = bins if signed else 2 * bins
        _accumulate(planes, *down, *across, bins_a_turn, _ballots(bins), votes, lower_bins, sums, histograms)
    return histograms


@lru_cache(maxsize=16)
def _ballots(bins: int) -> np.ndarray:
    """(groups, bins + 2, LANES): one vote for each bin, round the circle, in each vector of bins."""
    lanes = np.arange(0, bins, LANES)[:, None, None] + np.arange(LANES)
    return aligned(np.arange(bins + 2)[:, None] % bins == lanes)


def neighbourhood_energy(histograms: np.ndarray) -> np.ndarray:
    """The root mean square norm of the 3 × 3 cells around each cell: (n, rows, columns, 1)."""
    energy = with_room(*histograms.shape[:3], 1)
    squares = with_room(histograms.shape[1], histograms.shape[2] + 2)
    _pool_squares(np.ascontiguousarray(histograms), squares, energy)
    return energy


@lru_cache(maxsize=64)
def _shares(pixels: int, cell: int) -> tuple[int, Shares]:
    """An axis is cut into spans from the centre of one cell to that of the next, with one past each end.

    Returns the first pixel's place in the first span, and for each place the shares of the two cells.
    """
    first = 0.5 + (cell - pixels % cell) / 2
    after = (first % 1 + np.arange(cell)) / cell
    shares = (np.column_stack([1 - after, after]) / cell).astype(np.float32)
    return int(first), tuple(map(tuple, shares)) if cell <= _UNROLLED else shares


@compiled
def _accumulate(
    planes: np.ndarray,
    top: int,
    row_shares: Shares,
    left: int,
    column_shares: Shares,
    bins_a_turn: int,
    ballots: np.ndarray,
    votes: np.ndarray,
    lower_bins: np.ndarray,
    sums: np.ndarray,
    histograms: np.ndarray,
) -> None:
    count, rows, columns, bins = histograms.shape
    cell, zero = len(row_shares), filled(0)
    for image in range(count):
        # The last bins come first, since their spare lanes spill into the next cell.
        for group in range(len(ballots) - 1, -1, -1):
            for span in range(rows + 1):
                _vote(planes, image, span * cell - top, left, bins_a_turn, bins, votes, lower_bins)
                upper = lower = zero
                for column in range(columns + 1):
                    upper_left, lower_left, upper, lower = upper, lower, zero, zero
                    y = np.uint64(0)
                    for to_upper, to_lower in row_shares:
                        before, after, x = zero, zero, np.uint64(column * cell)
                        for to_before, to_after in column_shares:
                            at = (group * (bins + 2) + lower_bins[y, x]) * LANES
                            cast = (
                                load(ballots, at) * votes[y, 0, x]
                                + load(ballots, at + LANES) * votes[y, 1, x]
                            )
                            before += cast * to_before
                            after += cast * to_after
                            x += np.uint64(1)
                        upper_left += before * to_upper
                        lower_left += before * to_lower
                        upper += after * to_upper
                        lower += after * to_lower
                        y += np.uint64(1)
                    if span > 0 and column > 0:
                        at = ((image * rows + span - 1) * columns + column - 1) * bins + group * LANES
                        store(histograms, at, load(sums, column * LANES) + upper_left)
                    store(sums, column * LANES, lower_left)


@subroutine
def _vote(
    planes: np.ndarray,
    image: int,
    first: int,
    left: int,
    bins_a_turn: int,
    bins: int,
    votes: np.ndarray,
    lower_bins: np.ndarray,
) -> None:
    """Split each gradient's magnitude between the two bins around its direction, in some rows.

    The gradient is a central difference, and the image repeats its edge.
    """
    _, channels, height, width = planes.shape
    zero, pixels = filled(0), votes.shape[2]
    for row in range(len(votes)):
        y = first + row
        above, below = width if y > 0 else 0, width if y < height - 1 else 0
        for x in range(0, width, LANES):
            xs, dx, dy, strongest = counting(x), zero, zero, zero
            for channel in range(channels if 0 <= y < height else 0):
                at = ((image * channels + channel) * height + y) * width + x
                own = load_or_zero(planes, at)
                gx = where_less(xs, width - 1, load_or_zero(planes, at + 1), own)
                gx = gx - where_less(0, xs, load_or_zero(planes, at - 1), own)
                gy = load_or_zero(planes, at + below) - load_or_zero(planes, at - above)
                square = gx * gx + gy * gy
                dx, dy = where_less(strongest, square, gx, dx), where_less(strongest, square, gy, dy)
                strongest = max(strongest, square)
            across, down = abs(dx), abs(dy)
            # atan(t) / 2π by a polynomial. It is exact at 0° and 45°, and within 0.1° between.
            t = min(across, down) / (max(across, down) + 1e-20)
            turns = t * (0.125 + (1 - t) * (0.03895 + 0.01055 * t))
            turns = where_less(across, down, 0.25 - turns, turns)
            turns = where_less(dx, 0, 0.5 - turns, turns)
            position = where_less(dy, 0, 1 - turns, turns) * bins_a_turn
            position = where_less(position, bins, position, position - bins)
            whole = floor(max(zero, position))  # Zero comes first, so that even NaN has a bin.
            magnitude = where_less(xs, width, sqrt(strongest), 0)
            upper_vote = where_less(xs, width, magnitude * (position - whole), 0)
            store(lower_bins, row * pixels + left + x, whole)
            store(votes, 2 * row * pixels + left + x, magnitude - upper_vote)
            store(votes, (2 * row + 1) * pixels + left + x, upper_vote)


@compiled
def _pool_squares(histograms: np.ndarray, squares: np.ndarray, energy: np.ndarray) -> None:
    count, rows, columns, bins = histograms.shape
    for n in range(count):
        for row in range(rows):
            for column in range(columns):
                summed, at = filled(0), ((n * rows + row) * columns + column) * bins
                for k in range(0, bins, LANES):
                    values = where_less(counting(k), bins, load_or_zero(histograms, at + k), 0)
                    summed += values * values
                squares[row, column + 1] = total(summed)
            squares[row, 0], squares[row, columns + 1] = squares[row, 1], squares[row, columns]
        for row in range(rows):
            for column in range(0, columns, LANES):
                summed = filled(0)
                for y in (row - (row > 0), row + (row < rows - 1), row):
                    at = y * (columns + 2) + column
                    summed += load(squares, at) + load(squares, at + 2) + load(squares, at + 1)
                store(energy, (n * rows + row) * columns + column, sqrt(summed / 9))
