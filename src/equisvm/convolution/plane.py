"""G-correlation on the plane's translations: a template's score on every window of a map.

With slots, each window takes the template that its own content picks. That choice moves with the window, so
the scores are still equivariant, though no longer linear.
"""

import numpy as np

from equisvm._compiled import compiled
from equisvm._vectors import LANES, aligned, counting, filled, load, load_or_zero, store, total, where_less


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
