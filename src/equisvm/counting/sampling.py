"""Drawing plots without replacement, with known chances, spread over the survey."""

import numpy as np

from equisvm.counting.config import Doubt, Look
from equisvm.counting.forecast import Forecast
from equisvm.counting.frame import Frame


def weights_of(frame: Frame, forecasts: list[Forecast]) -> np.ndarray:
    """Each plot's share of the effort. Every group has an equal share, and in it every class an equal say."""
    weights, ungrouped = np.zeros(len(frame)), frame.group < 0
    for group in np.unique(frame.group):
        own = frame.group == group
        weights[own] = _weights_within(frame, forecasts, own)
    # Ground in no group adds only to the total, so a little of it takes little effort.
    if not ungrouped.all():
        weights[ungrouped] *= min(1, ungrouped.sum() / (~ungrouped).sum() * len(frame.survey.groups))
    return _shares(weights)


def _weights_within(frame: Frame, forecasts: list[Forecast], own: np.ndarray) -> np.ndarray:
    by_class = [_shares(np.sqrt(each.variance[own])) for each in forecasts]
    # The few detections of a rare class would be lost among the doubt of all the empty ground.
    rarities = 1 - _shares(np.array([each.expected[own].sum() for each in forecasts]))
    for weights, each, rarity in zip(by_class, forecasts, rarities, strict=True):
        weights += Doubt.RARE * rarity * _shares(each.expected[own].clip(0))
    # A few odd places are no flock, and do not get the whole say.
    odd = frame.odd_places[own]
    return _shares(_shares(np.sum(by_class, axis=0)) + Look.EFFORT * odd / max(odd.sum(), Look.FEW))


def _shares(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() or 1)


def route_of(frame: Frame, forecasts: list[Forecast]) -> np.ndarray:
    """The plots in an order in which neighbours are alike."""
    blank = np.all([each.blank for each in forecasts], axis=0)
    return np.lexsort((frame.places, blank, frame.zone, frame.group))


def chances(weights: np.ndarray, count: int) -> np.ndarray:
    """Chances in proportion to the weights that add up to `count`, but none above 1."""
    certain = np.full(len(weights), count >= len(weights))
    while not certain.all():
        scaled = weights * ((count - certain.sum()) / weights[~certain].sum())
        if not (more := (scaled >= 1 - 1e-9) & ~certain).any():
            return np.where(certain, 1, scaled)
        certain |= more
    return np.ones(len(weights))


def draw(
    weights: np.ndarray, route: np.ndarray, drawn: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` more plots, in random order, so that all together have the chances of one larger draw."""
    left = route[~np.isin(route, drawn)]
    before, after = (chances(weights, size)[left] for size in (len(drawn), len(drawn) + count))
    given_not_drawn = np.maximum(after - before, 1e-12) / np.maximum(1 - before, 1e-12)
    return rng.permutation(left[_spread(chances(given_not_drawn, count), rng)])


def _spread(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Deville's systematic sampling: the chances are laid end to end, and each unit of length gives one plot.

    Unlike a fixed stride, it cannot fall into step with images that repeat, as a video's frames do.
    """
    uncertain = np.flatnonzero(chances < 1)
    edges = np.r_[0, np.cumsum(chances[uncertain])]
    picks: list[int] = []
    for start in range(round(edges[-1])):
        # This plot may have had a part of its chance in the unit before.
        first = int(np.searchsorted(edges, start, side="right")) - 1
        used, rest = start - edges[first], edges[first + 1] - start
        if first not in picks[-1:] and rng.random() * (1 - used) < rest:
            picks.append(first)
        else:
            place = rng.uniform(edges[first + 1], start + 1)
            picks.append(min(int(np.searchsorted(edges, place, side="right")), len(uncertain)) - 1)
    return np.r_[np.flatnonzero(chances >= 1), uncertain[picks]]
