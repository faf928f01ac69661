"""What the detections of one class say of each plot, before anybody has looked at it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from equisvm.counting.config import Doubt
from equisvm.counting.frame import Frame

ODD_PLACES = 7
"""Their place among the predictors, which is the last."""


@dataclass(frozen=True, eq=False)
class Forecast:
    """One number for each plot."""

    detected: np.ndarray
    expected: np.ndarray
    """The sum of the scores, where a detection near an edge is shared with the plot beyond."""
    predictors: np.ndarray
    """(plots, k): what may explain the detector's error."""
    blank: np.ndarray
    """Whether nothing was detected in the whole neighbourhood. It is empty, or the detector failed there."""
    variance: np.ndarray
    """A guess at the square of the detector's error."""


def forecast(frame: Frame, label: int) -> Forecast:
    survey = frame.survey
    of_class = survey.found.label == label
    scores = np.nan_to_num(survey.found.score, nan=1).clip(0, 1) * of_class
    detected, expected = frame.detected(label), frame.tally(scores)
    doubt = frame.tally(scores * (1 - scores))
    variance = doubt + Doubt.ALIKE * doubt**2 + Doubt.SURE * detected
    for distance, beyond in frame.across_edges:
        crossing = ndtr(-distance / np.maximum(Doubt.JITTER * survey.found.lengths, 1))
        moved = scores * crossing * (beyond != frame.plot_of_found)
        expected += np.bincount(beyond, moved, len(frame)) - frame.tally(moved)
        variance += np.bincount(beyond, moved * (1 - moved), len(frame)) + frame.tally(moved * (1 - moved))
    blank = np.bincount(frame.neighbourhoods, detected)[frame.neighbourhoods] == 0
    usual = expected.sum() / frame.ground.sum() * frame.ground
    variance += Doubt.GROUND * frame.ground + Doubt.MISSED * usual + Doubt.BLANK * blank * usual**2
    # A timid detector's candidates under the threshold all have small scores, so their roots are taken.
    weak = frame.tally(np.sqrt(scores) * ~survey.is_detected)
    # A detector that saturates misses a larger share where it finds more.
    beyond_chance = np.maximum(detected - usual - np.sqrt(usual + 1), 0)
    crowding = beyond_chance**2 / max(detected @ detected / max(detected.sum(), 1), 1)
    variance += Doubt.CROWDED * crowding**2
    # An object of this class may have been given another.
    others = frame.tally(survey.is_detected & ~of_class)
    odd = frame.odd_places
    predictors = np.column_stack(
        [expected - detected, detected, weak, usual, usual * blank, crowding, others, odd]
    )
    return Forecast(detected, expected, predictors, blank, variance)
