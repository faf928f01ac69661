"""Run the solver with an estimator's settings, and leave its report on the estimator."""

import time
from typing import Any

import numpy as np

from equisvm.solver import Problem, Solution, solve


def train(
    estimator: Any,
    problem: Problem,
    worst_fraction: float,
    rng: np.random.Generator,
    is_exact: bool = True,
    C: float | None = None,
) -> Solution:
    """`is_exact` says that the oracle is sure to find the worst copies and outputs."""
    started = time.perf_counter()

    def report(solution: Solution) -> None:
        print(
            f"[{type(estimator).__name__}] pass {solution.passes}: objective {solution.objective:.6g}, "
            f"gap {solution.gap:.2g}{'' if is_exact else ' over the copies searched'}, "
            f"{len(solution.support)} constraints, {time.perf_counter() - started:.1f} s",
            flush=True,
        )

    solution = solve(
        problem,
        float(C or estimator.C),
        worst_fraction,
        estimator.tol,
        seed=int(rng.integers(2**31)),
        max_passes=estimator.max_iter,
        report=report if estimator.verbose else None,
    )
    estimator.objective_, estimator.gap_, estimator.n_iter_ = (
        solution.objective,
        solution.gap,
        solution.passes,
    )
    estimator.gap_is_exact_ = is_exact
    return solution
