"""Constraint generation: the outer loop."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .problem import Problem, worst_counts
from .working_set import Search, WorkingSet

# The first batch has at most this many examples, and about this many planes at most.
_FIRST_EXAMPLES, _FIRST_PLANES = 256, 2048
_MOST_REVIEWS = 3
_MOST_NEAR_PASSES = 8


@dataclass(frozen=True)
class Solution:
    #: Templates by features, or a vector where there is one template.
    weights: np.ndarray
    #: The primal value at `weights`.
    objective: float
    #: (primal − dual) / primal.
    gap: float
    #: The planes with a non-zero dual variable.
    support: np.ndarray
    #: How often the oracle searched all examples.
    passes: int

    @property
    def selected(self) -> np.ndarray:
        """The copies with a non-zero dual variable."""
        return np.unique(self.support["copy"])


def solve(
    problem: Problem,
    C: float,
    worst_fraction: float = 0.0,
    tol: float = 1e-2,
    seed: int = 0,
    max_passes: int = 200,
    report: Callable[[Solution], None] | None = None,
    start: np.ndarray | None = None,
) -> Solution:
    """Minimise ½‖w‖² + C Σ_i ξ_i, where ξ_i is the mean violation of the worst copies of example i.

    It stops when a search of all examples shows a relative duality gap of at most `tol`, or with a warning
    after `max_passes` such searches. `report` is called after each. `start` is a warm start: planes of this
    problem with their dual variables, such as the `support` of a solution from before a change.
    """
    rng = np.random.default_rng(seed)
    working_set = WorkingSet(problem, C, worst_counts(problem.n_copies, worst_fraction), rng)
    examples = np.flatnonzero(problem.example_weights > 0)
    if start is None or not len(start):
        _warm_up(working_set, rng.permutation(examples))
    else:
        working_set.resume(start)
        _improve(working_set, gap=2.0)
    passes = 0
    while True:
        search = working_set.generate(examples)
        passes += 1
        solution = _solution(working_set, search, passes)
        if report is not None:
            report(solution)
        if solution.gap <= tol:
            return solution
        if passes >= max_passes:
            _warn_of_stopping_short(solution, tol)
            return solution
        _improve(working_set, solution.gap)
        if len(search.near) < len(examples) / 2:
            _settle(working_set, search.near, max(tol / 2, solution.gap / 30))


def _warm_up(working_set: WorkingSet, examples: np.ndarray) -> None:
    """Meet the examples in growing batches. At w = 0 all are violated, but few are after the first batch."""
    start, stop = 0, int(np.clip(_FIRST_PLANES / working_set.n_worst.mean(), 2, _FIRST_EXAMPLES))
    while start < len(examples):
        working_set.generate(np.sort(examples[start:stop]))
        _improve(working_set, gap=2.0)
        start, stop = stop, 3 * stop


def _settle(working_set: WorkingSet, examples: np.ndarray, tol: float) -> None:
    """Generate constraints among the examples near the margin alone, which is cheaper than a whole pass."""
    for _ in range(_MOST_NEAR_PASSES):
        search = working_set.generate(examples)
        gap = _relative_gap(working_set, search)
        if gap <= tol:
            return
        _improve(working_set, gap)
        examples = search.near


def _improve(working_set: WorkingSet, gap: float) -> None:
    """Bring the relative gap over the held copies well below `gap`."""
    if not working_set.problem.shares_rows:
        # The ascent measures its gap against the dual, which is far below the primal at first.
        working_set.optimise(gap / (1 - gap) / 4 if gap < 0.8 else 1.0)
        return
    # Ascent against one rival class leaves the others free to rise, so it starts coarsely and looks again.
    working_set.optimise(1.5 * gap)
    for _ in range(_MOST_REVIEWS):
        left = working_set.review().gap / max(working_set.dual_objective, 1e-300)
        if left <= gap / 2:
            return
        working_set.optimise(max(gap / 4, left / 10))


def _relative_gap(working_set: WorkingSet, search: Search) -> float:
    return search.gap / (working_set.dual_objective + search.gap) if search.gap > 0 else 0.0


def _solution(working_set: WorkingSet, search: Search, passes: int) -> Solution:
    weights, planes = working_set.weights.copy(), working_set.planes
    return Solution(
        weights=weights[0] if len(weights) == 1 else weights,
        objective=working_set.dual_objective + search.gap,
        gap=_relative_gap(working_set, search),
        support=planes.compress(planes["dual"] > 0),
        passes=passes,
    )


def _warn_of_stopping_short(solution: Solution, tol: float) -> None:
    from sklearn.exceptions import ConvergenceWarning  # It takes a second to import, so only when needed.

    warnings.warn(
        f"The solver stopped after {solution.passes} passes with a relative duality gap of "
        f"{solution.gap:.2g}, above tol={tol:g}. Scale the features, lower C, or allow more passes.",
        ConvergenceWarning,
        stacklevel=3,
    )
