"""The detector's counts, corrected by a sample of plots. See docs/method/counts.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from equisvm.counting.config import Interval
from equisvm.counting.design import Design
from equisvm.counting.forecast import ODD_PLACES
from equisvm.counting.results import Estimate
from equisvm.counting.uncertainty import Uncertainty

_NOISE_LEVELS = np.geomspace(1e-3, 1e4, 29)


@dataclass(frozen=True, eq=False)
class Corrected:
    """The total of one class on some of the plots. `residuals` and `chances` have one for each drawn plot."""

    total: float
    counted: float
    """By eye, so that the total is no less."""
    residuals: np.ndarray
    """Centred, and divided by the chances. They are 0 on other ground, and where the chance was 1."""
    chances: np.ndarray
    freedom: float
    unseen: tuple[float, float]
    by_plot: np.ndarray
    """The best guess at the count of every plot of the survey. It is 0 on other ground."""

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty.of_sample(self.residuals, self.chances, self.freedom, self.unseen)

    def spread(self) -> np.ndarray:
        """The total, spread over the plots as the guesses are."""
        return self.by_plot * (self.total / (self.by_plot.sum() or 1))

    def interval(self, level: float = Interval.LEVEL) -> Estimate:
        _, low, high = self.uncertainty.around(self.total, level)
        return Estimate(round(self.total, 1), float(np.floor(max(low, self.counted))), float(np.ceil(high)))


class Linearised(NamedTuple):
    """A ratio of totals."""

    value: float
    uncertainty: Uncertainty
    unchecked: np.ndarray
    """For each drawn plot, the part of the value that its residual gives to the plots that it stands for."""


def correct(
    design: Design, label: int, counts: np.ndarray, within: np.ndarray | None = None
) -> Corrected | None:
    """`counts` has one for each drawn plot, or NaN. `within` says which plots the total is of.

    It is None if too few of them are checked to bear an interval.
    """
    done = ~np.isnan(counts)
    within = np.ones(len(design.weights), bool) if within is None else within
    used = done & within[design.drawn]
    detected = design.detected[label].astype(float)
    by_plot, residuals, chances = detected * within, np.zeros(len(counts)), design.chances(done)
    counted = float(counts[used].sum())
    if used.sum() == within.sum():
        by_plot[design.drawn[used]] = counts[used]
        return Corrected(counted, counted, residuals, np.ones(len(counts)), np.inf, (0, 0), by_plot)
    is_open = within & (chances < 1)
    free = used & is_open[design.drawn]
    if used.sum() < Interval.FEWEST_PLOTS or free.sum() < 2:
        return None

    # How many plots fell on this ground was chance. The estimate is conditional on that number.
    chances[is_open] *= free.sum() / chances[is_open].sum()
    sample, errors = design.drawn[free], counts - detected[design.drawn]
    priors = Interval.PRIORS[: design.predictors.shape[2]]  # Audits of formats 1 and 2 have fewer.
    predictors, own = design.predictors[label] * np.array(priors), chances[sample]
    level, slopes, residuals[free] = _regression(
        errors[free] / own,
        predictors[sample] / own[:, None],
        predictors[is_open].sum(axis=0),
        np.mean(design.variances[label, sample] / own**2),
    )
    by_plot[is_open] += level * chances[is_open] + predictors[is_open] @ slopes
    total = by_plot.sum() + errors[used & ~free].sum()
    by_plot[design.drawn[used]] = counts[used]

    # Audits of formats 1 and 2 know no odd places.
    clues = [detected, *design.predictors[label].T[ODD_PLACES:]]
    unseen = _unseen(design, chances, is_open, clues, design.drawn[used], errors[used])
    return Corrected(
        max(float(total), counted),
        counted,
        residuals,
        np.minimum(chances[design.drawn], 1),
        free.sum() - 1,
        unseen,
        by_plot.clip(0),
    )


def joined(parts: Sequence[Corrected]) -> Corrected:
    """The sum over pieces of ground that do not overlap."""
    uncertainty = sum((part.uncertainty for part in parts), Uncertainty())
    return Corrected(
        sum(part.total for part in parts),
        sum(part.counted for part in parts),
        np.sum([part.residuals for part in parts], axis=0),
        np.min([np.where(part.residuals != 0, part.chances, 1) for part in parts], axis=0),
        uncertainty.freedom,
        (max(part.unseen[0] for part in parts), max(part.unseen[1] for part in parts)),
        np.sum([part.by_plot for part in parts], axis=0),
    )


def share_of(label: int, classes: Sequence[Corrected]) -> Linearised | None:
    """A class's total over that of all, or None if there are no objects."""
    everything = sum(each.total for each in classes)
    if not everything:
        return None
    own, others = classes[label], [*classes[:label], *classes[label + 1 :]]
    share = own.total / everything
    residuals = (own.residuals - share * np.sum([each.residuals for each in classes], axis=0)) / everything
    # The share falls with a false object of this class or a missed one of another, and rises the other way.
    others_below, others_above = np.max([(0, 0), *(each.unseen for each in others)], axis=0)
    below = max((1 - share) * own.unseen[0], share * others_above) / everything
    above = max((1 - share) * own.unseen[1], share * others_below) / everything
    freedom = min(each.freedom for each in classes)
    chances = np.min([each.chances for each in classes], axis=0)
    uncertainty = Uncertainty.of_sample(residuals, chances, freedom, (below, above))
    return Linearised(share, uncertainty, residuals * (1 - chances))


def density_of(own: Corrected, area: float) -> Linearised:
    return Linearised(
        own.total / area, own.uncertainty * (1 / area), own.residuals * (1 - own.chances) / area
    )


def _unseen(
    design: Design,
    chances: np.ndarray,
    is_open: np.ndarray,
    clues: list[np.ndarray],
    checked: np.ndarray,
    errors: np.ndarray,
) -> tuple[float, float]:
    """How far one more wrong plot would move the total down and up. The first clue is the detections."""
    stands_for = np.maximum(1 / chances[is_open] - 1, 0)
    # It has one false detection, or one miss anywhere.
    detected = clues[0][is_open]
    below = stands_for @ detected / max(detected.sum(), 1)
    above = np.average(stands_for, weights=design.ground[is_open] + 1e-12)
    # Where misses grow with a clue, the plot with most of it may be much worse than those that were seen.
    for clue in clues:
        seen = clue[checked] - clue[checked].mean()
        misses_for_each = errors @ seen / max(seen @ seen, 1)
        above = max(above, Interval.GROWTH * misses_for_each * (stands_for * clue[is_open]).max())
    return float(below), float(above)


def _regression(
    errors: np.ndarray, predictors: np.ndarray, known: np.ndarray, scale: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The intercept, the slopes, and each sampled plot's residual as if it had been left out.

    Both inputs are already divided by the chances, and `known` is the true sum of the predictors. The slopes
    are shrunk as far as the likelihood says, so with no sign of any this is the plain difference estimator.
    """
    count, gap = len(errors), known - predictors.sum(axis=0)
    centred = errors - errors.mean()
    left, lengths, right = np.linalg.svd(predictors - predictors.mean(axis=0), full_matrices=False)
    along, noise = left.T @ centred, _NOISE_LEVELS[:, None] * scale
    rest = max(centred @ centred - along @ along, 0)
    losses = (along**2 / (lengths**2 + noise) + np.log1p(lengths**2 / noise)).sum(axis=1)
    losses += rest / noise[:, 0] + (count - 1) * np.log(noise[:, 0])
    gains = lengths / (lengths**2 + noise[losses.argmin(), 0])
    slopes = right.T @ (gains * along)
    leverage = 1 / count + left**2 @ (gains * lengths)
    residuals = (centred - left @ (gains * lengths * along)) / np.maximum(1 - leverage, 0.1)
    residuals *= (1 + left @ (gains * (right @ gap))) * np.sqrt((count - 1) / count)
    return errors.mean() - predictors.mean(axis=0) @ slopes, slopes, residuals - residuals.mean()
