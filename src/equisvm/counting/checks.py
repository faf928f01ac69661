"""Signs that the plots were not filled in as they should be."""

import numpy as np

from equisvm.counting.config import Interval, Slip
from equisvm.counting.design import Design


def unfairness(design: Design, label: int, done: np.ndarray) -> str | None:
    """How the plots that are done differ from the others, if too much for chance. The first ones never do."""
    from scipy.stats import mannwhitneyu

    if not (done[1:] & ~done[:-1]).any():
        return None
    clues = {
        "hold more or fewer detections than the others": design.detected[label],
        "are more or less doubtful than the others": design.weights,
        "lie in one part of the survey": design.image * 1e9 + design.boxes[:, 1],
        "lie to one side of their images": design.boxes[:, 0],
    }
    for fault, values in clues.items():
        own = values[design.drawn]
        if np.ptp(own) and mannwhitneyu(own[done], own[~done]).pvalue < Interval.UNFAIR / 2:
            return fault
    return None


def likely_slips(counts: np.ndarray, detected: np.ndarray) -> list[int]:
    """The drawn plots whose count is far from their detections, and much farther than is usual."""
    done = np.flatnonzero(~np.isnan(counts))
    errors = np.abs(counts - detected)[done]
    larger, smaller = np.maximum(counts, detected)[done], np.minimum(counts, detected)[done]
    usual = np.quantile(errors, Slip.USUAL, method="lower") if len(done) else 0
    is_far = (errors >= max(Slip.LEAST, Slip.TIMES_USUAL * usual)) & (larger >= Slip.RATIO * smaller)
    return done[is_far].tolist()
