"""What a model's objects are usually like in an image, which tells when new images are at another scale."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import Zooms


@dataclass(frozen=True)
class Usual:
    sureness: float
    """Of the held-out objects."""
    spacing: float
    """Of the labels, in pixels."""


def sureness(scores: np.ndarray) -> float:
    """The mean log-odds of the objects. One imagined doubtful object keeps a lucky few from looking sure."""
    scores = scores[scores >= Zooms.LEAST_SCORE]
    log_odds = np.log(scores / (1 - scores + np.exp(-Zooms.MOST_LOG_ODDS)))
    return float((scores @ log_odds - 1) / (scores.sum() + 1))


def spacing(centres_by_image: Iterable[np.ndarray]) -> float:
    """The median distance from an object to its nearest neighbour, or 0 if none has one."""
    from scipy.spatial import KDTree

    distances = [KDTree(each).query(each, [2])[0] for each in centres_by_image if len(each) > 1]
    return float(np.median(np.concatenate(distances))) if distances else 0.0
