"""The slot kernel: a hash of each window picks one of several linear templates.

K(x, x') = ⟨x, x'⟩ when the two windows hash to one slot, and 0 otherwise. The hash is the window's
dominant orientation, so each template sees its object at a narrow range of angles and stays sharp.
"""

import numpy as np

from equisvm._compiled import compiled
from equisvm._vectors import (
    LANES,
    filled,
    load,
    load_or_zero,
    store,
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
