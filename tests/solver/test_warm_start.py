"""Several classes on rows in memory, and going on from an earlier solution."""

import numpy as np
import pytest
from quadratic_program import in_template, least_objective

from equisvm.solver import MulticlassRows, solve

CLASSES, COPIES = 3, 4


def copies_of(count):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(40) % CLASSES, COPIES)
    rows = np.eye(CLASSES, 6)[labels] + rng.normal(0, 0.7, (len(labels), 6))
    return rows[: count * COPIES], labels[: count * COPIES]


def problem_of(rows, labels, weights):
    return MulticlassRows(rows, labels, CLASSES, np.arange(len(rows)) // COPIES, weights)


def optimum(rows, labels, weights, worst_fraction):
    def outputs(row, label):
        return [
            (rival != label, in_template(row, label, CLASSES) - in_template(row, rival, CLASSES))
            for rival in range(CLASSES)
        ]

    copies = list(map(outputs, rows, labels))
    examples = [copies[first : first + COPIES] for first in range(0, len(copies), COPIES)]
    return least_objective(examples, 2, worst_fraction, example_weights=weights)


@pytest.mark.parametrize("worst_fraction", [0, 0.5, 1])
def test_a_warm_start_reaches_the_optimum_after_any_change(worst_fraction):
    """Examples are added, one is relabelled, one is left out and one weighs less than it did."""
    rows, labels = copies_of(14)
    first = solve(problem_of(rows, labels, np.ones(14)), 2, worst_fraction, tol=1e-5)
    assert first.objective == pytest.approx(optimum(rows, labels, np.ones(14), worst_fraction), rel=1e-4)

    (rows, labels), weights = copies_of(18), np.array([1, 0, 0.2, *[1] * 15])
    labels[:COPIES] = 2
    changed = problem_of(rows, labels, weights)
    start = changed.renumbered(first.support, first.support["copy"])
    again = solve(changed, 2, worst_fraction, tol=1e-5, start=start)
    assert again.objective == pytest.approx(optimum(rows, labels, weights, worst_fraction), rel=1e-4)


def test_a_warm_start_from_the_solution_needs_one_search():
    problem = problem_of(*copies_of(40), np.ones(40))
    cold = solve(problem, 2, 0.5, tol=1e-3)
    assert solve(problem, 2, 0.5, tol=1e-3, start=cold.support).passes == 1 < cold.passes
