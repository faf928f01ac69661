"""Objects against background, as a problem for the solver."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import Cost, Objective
from equisvm.detection.data.training_set import BACKGROUND, UNUSED, Rois, TrainingSet
from equisvm.solver import BinaryRows, solve


@dataclass(frozen=True)
class Samples(Rois):
    rows: np.ndarray
    """Features in the basis of the tied weights, and last the constant one."""
    weights: np.ndarray
    """W(t)."""

    @classmethod
    def at(cls, rois: Rois, rows: np.ndarray, weights: np.ndarray | None = None) -> "Samples":
        return cls(
            rois.crop, rois.poses, rois.owner, rows, np.ones(len(rows)) if weights is None else weights
        )


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray
    gap: float
    selected: np.ndarray
    """The rows with weight in the solution."""
    support: np.ndarray | None = None
    """Their planes, from which a fit to some of the same samples can start."""

    def affine(self, slopes: np.ndarray | None = None) -> np.ndarray:
        """Weights for `predict`: the slopes, by default those that were solved for, and the intercept."""
        slopes = self.weights[:-1] if slopes is None else slopes
        return np.append(slopes, self.weights[-1] * Objective.BIAS).astype(np.float32)


def fit(
    data: TrainingSet, samples: Samples, cost: Cost, used: np.ndarray | None = None, start: Fit | None = None
) -> Fit:
    """Each object is one example with its copies, and each piece of background is one of its own."""
    count = len(data.objects)
    used = (samples.owner != UNUSED) & (True if used is None else used)
    is_copy = used & (samples.owner >= 0)
    objects = np.unique(samples.owner[is_copy])
    examples = np.where(is_copy, samples.owner, count + np.arange(len(samples)))
    example_weights = np.concatenate([np.zeros(count), used & (samples.owner == BACKGROUND)])
    example_weights[objects] = object_weight(cost, len(objects))
    problem = BinaryRows(samples.rows, np.where(is_copy, 1, -1), examples, samples.weights, example_weights)
    solution = solve(
        problem,
        cost.C,
        Objective.WORST_FRACTION,
        Objective.TOLERANCE,
        data.seed,
        start=None if start is None else start.support,
    )
    return Fit(solution.weights.astype(np.float32), solution.gap, solution.selected, solution.support)


def object_weight(cost: Cost, objects: int) -> float:
    """The more objects there are, the less each need weigh against the background."""
    return cost.object_weight * np.sqrt(30 / objects)


def with_bias(features: np.ndarray) -> np.ndarray:
    return np.column_stack([features, np.full(len(features), Objective.BIAS, np.float32)])


def predict(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The intercept is the last of the weights."""
    return features @ weights[:-1] + weights[-1]
