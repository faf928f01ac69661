"""The slot kernel: a hash of each window picks one of several linear templates.

K(x, x') = ⟨x, x'⟩ when the two windows hash to one slot, and 0 otherwise. The hash is the window's
dominant orientation, so each template sees its object at a narrow range of angles and stays sharp.
"""

import numpy as np

from equisvm._compiled import compiled

_LANES = 32
"""A dot product whose length is a multiple of this runs on whole vectors to its end."""


def window_slots(
    histograms: np.ndarray, window: tuple[int, int], slots: int, bins: int | None = None
) -> np.ndarray:
    """The slot of every window of (rows, columns) cells that fits in unsigned HOG (..., rows, columns, bins).

    Slot s holds the dominant orientations within half a slot of (s + ½) · 180°/slots. Cells count for
    less the farther they are from the window's centre, where the object is. If the cells hold more than HOG,
    it is their first `bins` values.
    """
    *batch, rows, columns, depth = histograms.shape
    doubled = np.linspace(0, 2 * np.pi, bins or depth, endpoint=False)
    directions = np.zeros((2, depth), np.float32)
    directions[:, :bins] = np.cos(doubled), np.sin(doubled)
    votes = directions @ histograms.reshape(-1, depth).T
    pooled = np.zeros((2, *batch, rows - window[0] + 1, columns - window[1] + 1), np.float32)
    tapers = [np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / (size / 5)) ** 2) for size in window]
    down, across = (taper.astype(np.float32) for taper in tapers)
    votes = votes.reshape(-1, rows, columns).astype(np.float32, copy=False)
    _pool(votes, down, across, pooled.reshape(-1, *pooled.shape[-2:]))
    signed = np.floor(np.arctan2(pooled[1], pooled[0]) * (slots / (2 * np.pi))).astype(np.int64)
    return np.arange(slots).take(signed, mode="wrap")


def slot_scores(cells: np.ndarray, slot_of_window: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Score each window of cells (rows, columns, d) with its slot's template, of (slots, h, w, d)."""
    scores = np.empty(slot_of_window.shape, np.float32)
    by_column = np.zeros((len(templates), -(-templates[0].size // _LANES) * _LANES), np.float32)
    by_column[:, : templates[0].size] = templates.swapaxes(1, 2).reshape(len(templates), -1)
    _score(np.ascontiguousarray(cells), slot_of_window, by_column, templates.shape[1], scores)
    return scores


@compiled
def _pool(votes: np.ndarray, down: np.ndarray, across: np.ndarray, pooled: np.ndarray) -> None:
    tall = np.empty(votes.shape[2], np.float32)
    for n in range(len(pooled)):
        for y in range(pooled.shape[1]):
            tall[:] = 0
            for k in range(len(down)):
                for x in range(len(tall)):
                    tall[x] += down[k] * votes[n, y + k, x]
            for k in range(np.uint64(len(across))):
                for x in range(np.uint64(pooled.shape[2])):
                    pooled[n, y, x] += across[k] * tall[x + k]


@compiled
def _score(
    cells: np.ndarray, slots: np.ndarray, templates: np.ndarray, height: int, scores: np.ndarray
) -> None:
    """The rows under a line of windows are copied column by column, so that each window is one run."""
    columns, depth = cells.shape[1], np.uint64(cells.shape[2])
    step = height * cells.shape[2]
    # Each line starts one cell later in the strip, which lifts every column and leaves its foot to fill.
    strip = np.zeros(columns * step + len(cells) * cells.shape[2] + _LANES, np.float32)
    for row in range(len(scores) + height - 1):
        # Unsigned indices cannot wrap around, which lets the inner loops load whole vectors.
        for x in range(columns):
            foot = np.uint64(x * step + row * cells.shape[2])
            for k in range(depth):
                strip[foot + k] = cells[row, x, k]
        y = row - height + 1
        for x in range(scores.shape[1] if y >= 0 else 0):
            slot, start = np.uint64(slots[y, x]), np.uint64(x * step + y * cells.shape[2])
            total = np.float32(0)
            for k in range(np.uint64(templates.shape[1])):
                total += strip[start + k] * templates[slot, k]
            scores[y, x] = total
