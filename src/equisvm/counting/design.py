"""All that an estimate needs to know of the plots. It is saved, so a later release draws and counts alike."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equisvm.counting import sampling
from equisvm.counting.forecast import forecast
from equisvm.counting.frame import Frame


@dataclass(frozen=True, eq=False)
class Design:
    """Arrays have a row for every plot of the survey, after one for each class where they differ by class."""

    image: np.ndarray
    boxes: np.ndarray
    zone: np.ndarray
    ground: np.ndarray
    weights: np.ndarray
    route: np.ndarray
    detected: np.ndarray
    predictors: np.ndarray
    """(classes, plots, k): what may explain the detector's error."""
    variances: np.ndarray
    plot_of_found: np.ndarray
    drawn: np.ndarray
    """The plots in the order of their numbers, which within a round is random."""
    rounds: np.ndarray
    """How many had been drawn after each."""

    @classmethod
    def of(cls, frame: Frame) -> Self:
        forecasts = [forecast(frame, label) for label in range(len(frame.survey.classes))]
        by_class = (
            [getattr(each, name) for each in forecasts] for name in ("detected", "predictors", "variance")
        )
        detected, predictors, variances = (np.array(part, np.float32) for part in by_class)
        effort = sampling.weights_of(frame, forecasts), sampling.route_of(frame, forecasts)
        none = np.empty(0, np.int64)
        return cls(
            frame.image,
            frame.boxes,
            frame.zone,
            frame.ground,
            effort[0],
            effort[1],
            detected,
            predictors,
            variances,
            frame.plot_of_found,
            none,
            none,
        )

    def with_more(self, count: int, seed: int) -> Self:
        count = min(count, len(self.weights) - len(self.drawn))
        rng = np.random.default_rng([seed, len(self.rounds)])
        drawn = np.append(self.drawn, sampling.draw(self.weights, self.route, self.drawn, count, rng))
        return replace(self, drawn=drawn, rounds=np.append(self.rounds, len(drawn)))

    def chances(self, done: np.ndarray) -> np.ndarray:
        """Of each plot being drawn and then done, if a random share of each round is."""
        chances, before, start = np.zeros(len(self.weights)), np.zeros(len(self.weights)), 0
        for end in self.rounds.tolist():
            after = sampling.chances(self.weights, end)
            chances += done[start:end].mean() * (after - before)
            before, start = after, end
        return np.where(chances > 1 - 1e-9, 1, chances)
