"""How the proposals fared on places that the model had not yet learned from."""

from dataclasses import dataclass, field

import numpy as np

from equisvm.detection.geometry.matching import match_points
from equisvm.detection.geometry.similarities import centres
from equisvm.labelling.live.config import Scores
from equisvm.labelling.live.examples import Examples
from equisvm.labelling.proposals import in_boxes

_HEATS = np.linspace(0.12, 0.8, 35)


@dataclass(frozen=True)
class Trial:
    """What was proposed in a place before it had any labels."""

    middles: np.ndarray
    heats: np.ndarray
    half: float
    """The heat that then scored a half."""


@dataclass
class Record:
    trials: dict[tuple[int, tuple[float, ...]], Trial] = field(default_factory=dict)
    """By image and box, the latest last."""
    half: float = Scores.USUAL_HEAT
    estimates: list[tuple[int, float]] = field(default_factory=list)
    """After each place that is done: the objects in all so far, and F1 on the latest."""

    def note(self, image: int, box: np.ndarray, middles: np.ndarray, heats: np.ndarray) -> None:
        key = image, tuple(box.tolist())
        self.trials.pop(key, None)
        self.trials[key] = Trial(middles, heats, self.half)

    def judge(self, examples: dict[int, Examples]) -> None:
        """A proposal is right if its centre is in an object that no better one has taken."""
        rows, estimates, total = [], [], 0
        self.half = (
            Scores.USUAL_HEAT if any(len(own.done) for own in examples.values()) else Scores.FIRST_HEAT
        )
        for (image, box), trial in self.trials.items():
            if image not in examples or not len((own := examples[image].within(np.array(box))).done):
                continue
            right, checked = match_points(trial.middles, own.xyxy) >= 0, in_boxes(trial.middles, own.done)
            objects = (in_boxes(centres(own.xyxy), own.done) & in_boxes(centres(own.xyxy), box)).sum()
            counted = (trial.heats >= np.append(trial.half, _HEATS)[:, None]) & checked
            hits = np.minimum((counted & right).sum(axis=1), objects)
            rows.append(np.array([np.full(len(hits), objects), hits, counted.sum(axis=1)]))
            sums, total = np.cumsum(rows[::-1], axis=0), total + int(objects)
            objects, hits, found = sums[
                min(int(np.searchsorted(sums[:, 0, 0], Scores.RECENT)), len(sums) - 1)
            ]
            f1 = 2 * hits / np.maximum(objects + found, 1)
            if objects[0]:
                estimates.append((total, round(float(f1[0]), 3)))
                weights = np.exp(30 * (f1[1:] - f1[1:].max()))
                best, share = weights @ _HEATS / weights.sum(), objects[0] / (objects[0] + Scores.PRIOR)
                self.half = float(share * best + (1 - share) * Scores.USUAL_HEAT)
        self.estimates = estimates
