"""Objects against background, as a problem for the solver."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.stages.lesson import BACKGROUND, UNUSED, Lesson, Places
from equisvm.detection.stages.rows import Rows
from equisvm.solver import BinaryRows, solve

BIAS = 3.0
"""The constant feature. A large one leaves the intercept nearly unpenalised."""
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Cost:
    C: float
    object_weight: float
    """How many times a piece of background an object counts, when there are thirty objects."""


@dataclass(frozen=True)
class Samples(Rows):
    rows: np.ndarray
    """Features in the basis of the tied weights."""
    weights: np.ndarray
    """W(t)."""
    scene: np.ndarray
    poses: np.ndarray
    owner: np.ndarray

    @classmethod
    def at(cls, places: Places, rows: np.ndarray, weights: np.ndarray | None = None) -> "Samples":
        return cls(rows, np.ones(len(rows)) if weights is None else weights, **vars(places))

    @property
    def places(self) -> Places:
        return Places(self.scene, self.poses, self.owner)


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray
    gap: float
    selected: np.ndarray
    """The rows with weight in the solution."""


def fit(lesson: Lesson, samples: Samples, cost: Cost, used: np.ndarray | None = None) -> Fit:
    """Each object is one example with its copies, and each piece of background is one of its own."""
    count = len(lesson.objects.scene)
    used = (samples.owner != UNUSED) & (True if used is None else used)
    is_copy = used & (samples.owner >= 0)
    objects = np.unique(samples.owner[is_copy])
    examples = np.where(is_copy, samples.owner, count + np.arange(len(samples)))
    example_weights = np.concatenate([np.zeros(count), used & (samples.owner == BACKGROUND)])
    example_weights[objects] = cost.object_weight * np.sqrt(30 / len(objects))
    problem = BinaryRows(samples.rows, np.where(is_copy, 1, -1), examples, samples.weights, example_weights)
    solution = solve(problem, cost.C, lesson.recipe.worst_fraction, _TOLERANCE, lesson.seed)
    return Fit(solution.weights.astype(np.float32), solution.gap, solution.selected)


def with_bias(features: np.ndarray) -> np.ndarray:
    return np.column_stack([features, np.full(len(features), BIAS, np.float32)])


def with_intercept(slopes: np.ndarray, solved: np.ndarray) -> np.ndarray:
    """Weights for `predict`: the slopes, then the intercept that the solver's weights `solved` imply."""
    return np.append(slopes, solved[-1] * BIAS).astype(np.float32)
