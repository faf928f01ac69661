"""The slot kernel: a hash of each window picks one of several linear templates.

K(x, x') = ⟨x, x'⟩ when the two windows hash to one slot, and 0 otherwise. The hash is the window's
dominant orientation, so each template sees its object at a narrow range of angles and stays sharp.
"""

import numpy as np

from equisvm._compiled import compiled
from equisvm._vectors import (
    LANES,
    aligned,
    counting,
    filled,
    load,
    load_or_zero,
    store,
    total,
    where_less,
    with_room,
)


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
    pooled = with_room(2, *batch, rows - window[0] + 1, columns - window[1] + 1)
    tapers = [np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / (size / 5)) ** 2) for size in window]
    down, across = (taper.astype(np.float32) for taper in tapers)
    votes = votes.reshape(-1, rows, columns).astype(np.float32, copy=False)
    _pool(votes, down, across, with_room(columns + LANES), pooled.reshape(-1, *pooled.shape[-2:]))
    signed = np.floor(np.arctan2(pooled[1], pooled[0]) * (slots / (2 * np.pi))).astype(np.int64)
    return np.arange(slots).take(signed, mode="wrap")


def slot_scores(cells: np.ndarray, slot_of_window: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Score each window of cells (rows, columns, d) with its slot's template, of (slots, h, w, d)."""
    (slots, height, width, depth), (rows, columns, _) = templates.shape, cells.shape
    filling = np.zeros((slots, -(height * width * depth) % (2 * LANES)), np.float32)
    by_column = aligned(np.hstack([templates.swapaxes(1, 2).reshape(slots, -1), filling]))
    strip = np.zeros((columns * height + rows) * depth + 2 * LANES, np.float32)
    scores = np.empty(slot_of_window.shape, np.float32)
    _score(np.ascontiguousarray(cells, np.float32), slot_of_window, by_column, height, strip, scores)
    return scores


@compiled
def _pool(
    votes: np.ndarray, down: np.ndarray, across: np.ndarray, tall: np.ndarray, pooled: np.ndarray
) -> None:
    (_, height, width), (count, rows, columns) = votes.shape, pooled.shape
    for n in range(count):
        for y in range(rows):
            for x in range(0, width, LANES):
                summed = filled(0)
                for k in range(len(down)):
                    summed += down[k] * load_or_zero(votes, (n * height + y + k) * width + x)
                store(tall, x, summed)
            for x in range(0, columns, LANES):
                summed = filled(0)
                for k in range(len(across)):
                    summed += across[k] * load(tall, x + k)
                store(pooled, (n * rows + y) * columns + x, summed)


@compiled
def _score(
    cells: np.ndarray,
    slots: np.ndarray,
    templates: np.ndarray,
    height: int,
    strip: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The rows under a line of windows are copied column by column, so that each window is one run.

    Each line starts one cell later in the strip, which lifts every column and leaves its foot to fill.
    """
    (_, columns, depth), length = cells.shape, templates.shape[1]
    for row in range(len(scores) + height - 1):
        for x in range(columns):
            for k in range(0, depth, LANES):
                foot = (x * height + row) * depth + k
                own = load_or_zero(cells, (row * columns + x) * depth + k)
                store(strip, foot, where_less(counting(k), depth, own, load(strip, foot)))
        y = row - height + 1
        for x in range(scores.shape[1] if y >= 0 else 0):
            template, start = slots[y, x] * length, (x * height + y) * depth
            even = odd = filled(0)
            for k in range(0, length, 2 * LANES):
                even += load(strip, start + k) * load(templates, template + k)
                odd += load(strip, start + k + LANES) * load(templates, template + k + LANES)
            scores[y, x] = total(even + odd)
