"""The detections of one class in one array."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Found:
    xyxy: np.ndarray
    """(n, 4), clipped to the array."""
    oriented: np.ndarray
    """(n, 5), of the whole object even where the border cuts it."""
    scores: np.ndarray
    """(n,) in 0..1, best first."""
