"""The slot kernel: a hash of each window picks one of several linear templates.

K(x, x') = ⟨x, x'⟩ when the two windows hash to one slot, and 0 otherwise. The hash is the window's
dominant orientation, so each template sees its object at a narrow range of angles and stays sharp.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from equisvm._compiled import compiled


def window_slots(histograms: np.ndarray, window: tuple[int, int], slots: int) -> np.ndarray:
    """The slot of every window of (rows, columns) cells that fits in unsigned HOG (..., rows, columns, bins).

    Slot s holds the dominant orientations within half a slot of (s + ½) · 180°/slots. Cells count for
    less the farther they are from the window's centre, where the object is.
    """
    doubled = 2 * np.pi * np.arange(histograms.shape[-1]) / histograms.shape[-1]
    votes = np.moveaxis(
        histograms @ np.stack([np.cos(doubled), np.sin(doubled)], 1).astype(np.float32), -1, 0
    )
    for axis, size in zip((-2, -1), window, strict=True):
        taper = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / (size / 5)) ** 2).astype(np.float32)
        votes = np.einsum("...k,k->...", sliding_window_view(votes, size, axis=axis), taper)
    return np.floor(np.arctan2(votes[1], votes[0]) * (slots / (2 * np.pi))).astype(np.int64) % slots


def slot_scores(cells: np.ndarray, slot_of_window: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Score each window of cells (rows, columns, d) with its slot's template, of (slots, h, w, d)."""
    scores = np.empty(slot_of_window.shape, np.float32)
    _score(
        cells.reshape(len(cells), -1),
        cells.shape[2],
        slot_of_window,
        templates.reshape(*templates.shape[:2], -1),
        scores,
    )
    return scores


@compiled
def _score(
    rows: np.ndarray, depth: int, slots: np.ndarray, templates: np.ndarray, scores: np.ndarray
) -> None:
    height, span = templates.shape[1:]
    for y in range(scores.shape[0]):
        for x in range(scores.shape[1]):
            # Unsigned indices cannot wrap around, which lets the inner loop load whole vectors.
            slot, start = np.uint64(slots[y, x]), np.uint64(x * depth)
            total = np.float32(0)
            for row in range(height):
                for k in range(np.uint64(span)):
                    total += rows[y + row, start + k] * templates[slot, row, k]
            scores[y, x] = total
