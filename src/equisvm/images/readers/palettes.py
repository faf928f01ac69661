"""Whether a palette holds a picture's colours, or only colours the values of one channel."""

import numpy as np


def is_lookup_table(colours: np.ndarray) -> bool:
    """For a palette (n, 3) in 8 bits.

    A lookup table, such as Fiji's, runs through all 256 values in straight lines or in steps. A picture's
    palette jumps about, or uses a few entries and leaves the rest black.
    """
    if len(colours) != 256 or (colours[128:] == colours[-1]).all():
        return False
    bends = np.abs(np.diff(colours.astype(int), 2, axis=0)).max(axis=1)
    return bool(np.mean(bends <= 2) > 0.8)


def is_inverting(colours: np.ndarray) -> bool:
    """Whether a lookup table runs from light to dark."""
    return bool(colours[0].sum() > colours[-1].sum())
