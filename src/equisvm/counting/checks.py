"""Signs that the plots are too few, or were not filled in as they should be."""

import numpy as np

from equisvm.counting.config import Interval, Slip
from equisvm.counting.design import Design
from equisvm.counting.survey import Survey
from equisvm.errors import some_of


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


def short_of_plots(survey: Survey, design: Design) -> list[str]:
    """A note on the groups that will get no interval. It is better said before the plots are checked."""
    group_of_plot, _ = survey.members_at(design.image, design.zone)
    short = []
    for number, name in enumerate(survey.groups):
        is_own = group_of_plot == number
        if is_own[design.drawn].sum() < min(Interval.FEWEST_PLOTS, is_own.sum()):
            short.append(name)
    note = (
        f"groups with fewer than the {Interval.FEWEST_PLOTS} plots that an interval takes ({len(short)}): "
        f"{some_of(short)}. Run the same command again to add plots."
    )
    return [note] if short else []


def likely_slips(counts: np.ndarray, detected: np.ndarray) -> list[int]:
    """The drawn plots whose count is far from their detections, and much farther than is usual."""
    done = np.flatnonzero(~np.isnan(counts))
    errors = np.abs(counts - detected)[done]
    larger, smaller = np.maximum(counts, detected)[done], np.minimum(counts, detected)[done]
    usual = np.quantile(errors, Slip.USUAL, method="lower") if len(done) else 0
    is_far = (errors >= max(Slip.LEAST, Slip.TIMES_USUAL * usual)) & (larger >= Slip.RATIO * smaller)
    return done[is_far].tolist()
