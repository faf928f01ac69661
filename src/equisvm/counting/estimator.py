"""The total of one class and its interval, from a sample of plots. See docs/method/counts.md."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from equisvm.counting.config import Interval
from equisvm.counting.design import Design

_NOISE_LEVELS = np.geomspace(1e-3, 1e4, 29)


@dataclass(frozen=True)
class Total:
    """The count of one class. Without enough plots, all but `detected` and `plots` are None.

    Attributes
    ----------
    detected : int
        What the detector counted.
    estimate, low, high : float
        The corrected total, and the ends of its 95% interval.
    plots : int
        How many checked plots it rests on.
    more_plots : int
        About how many more would halve the interval.
    """

    detected: int
    estimate: float | None
    low: float | None
    high: float | None
    plots: int
    more_plots: int | None


def estimate(design: Design, label: int, counts: np.ndarray, within: np.ndarray | None = None) -> Total:
    """`counts` has one for each drawn plot, or NaN. `within` says which plots the total is of."""
    done = ~np.isnan(counts)
    within = np.ones(len(design.weights), bool) if within is None else within
    chances, detected = design.chances(done), design.detected[label].astype(float)
    used = done & within[design.drawn]
    sample, counted, total = design.drawn[used], counts[used], round(detected[within].sum())
    if len(sample) == within.sum():
        exact = float(counted.sum())
        return Total(total, exact, exact, exact, len(sample), 0)
    errors, free = counted - detected[sample], chances[sample] < 1
    if len(sample) < Interval.FEWEST_PLOTS or free.sum() < 2:
        return Total(total, None, None, None, len(sample), None)

    open_ = within & (chances < 1)
    own, predictors = chances[sample[free]], design.predictors[label] * np.array(Interval.PRIORS)
    correction, residuals = _regression(
        errors[free] / own,
        predictors[sample[free]] / own[:, None],
        predictors[open_].sum(axis=0),
        np.mean(design.variances[label, sample[free]] / own**2),
    )
    middle = total + errors[~free].sum() + correction
    unseen = 1 / chances[open_] - 1
    # One wrong by one stands for this many: a false detection below, and a miss anywhere above.
    stands_for = (
        unseen @ detected[open_] / max(detected[open_].sum(), 1),
        np.average(unseen, weights=design.ground[open_] + 1e-12),
    )
    low, high = (
        max(middle + _reach(residuals, own, sign, each), counted.sum())
        for sign, each in zip((-1, 1), stands_for, strict=True)
    )
    middle = max(middle, counted.sum())
    # The variance falls as 1 / n − 1 / N.
    wanted = 1 / (0.25 / len(sample) + 0.75 / within.sum())
    ends = float(np.floor(min(low, middle))), float(np.ceil(max(high, middle)))
    return Total(total, round(float(middle), 1), *ends, len(sample), int(np.ceil(wanted)) - len(sample))


def _regression(
    errors: np.ndarray, predictors: np.ndarray, known: np.ndarray, scale: float
) -> tuple[float, np.ndarray]:
    """The summed error of all plots, and each sampled plot's residual as if it had been left out.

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
    leverage = 1 / count + left**2 @ (gains * lengths)
    residuals = (centred - left @ (gains * lengths * along)) / np.maximum(1 - leverage, 0.1)
    weights = 1 + left @ (gains * (right @ gap))
    return errors.sum() + (right @ gap) @ (gains * along), residuals * weights * np.sqrt((count - 1) / count)


def _reach(residuals: np.ndarray, chances: np.ndarray, sign: int, unseen: float) -> float:
    """From the estimate to one end of its interval."""
    centred = residuals - residuals.mean()
    variance = (1 - chances) @ centred**2 + Interval.UNSEEN * unseen**2
    third = (1 - chances) ** 2 @ centred**3 + sign * Interval.UNSEEN * unseen**3
    quantile = stdtrit(len(residuals) - 1, (1 + Interval.LEVEL) / 2)
    return sign * quantile * variance**0.5 + Interval.SKEW * third / max(variance, 1e-12)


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
