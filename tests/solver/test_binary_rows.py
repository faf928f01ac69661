import subprocess
import sys

import numpy as np
import pytest
from quadratic_program import least_objective
from sklearn.exceptions import ConvergenceWarning

from equisvm.solver import BinaryRows, solve


def scattered_copies(n_examples=12, n_features=5, seed=0):
    """Overlapping classes. Examples have 1 to 7 copies, and their rows come in no order."""
    rng = np.random.default_rng(seed)
    examples = rng.permutation(np.repeat(np.arange(n_examples), rng.integers(1, 8, n_examples)))
    signs = np.where(examples % 2, 1, -1)
    rows = rng.normal(size=(n_examples, n_features))[examples] + 0.7 * signs[:, None]
    return (rows + 0.5 * rng.normal(size=rows.shape)).astype(np.float32), signs, examples


def primal(weights, rows, signs, examples, C, worst_fraction):
    hinges = np.maximum(0, 1 - signs * (rows.astype(float) @ weights))
    total = 0.0
    for example in np.unique(examples):
        own = np.sort(hinges[examples == example])[::-1]
        total += own[: max(1, int(np.ceil(worst_fraction * len(own))))].mean()
    return weights @ weights / 2 + C * total


@pytest.mark.parametrize("worst_fraction", [0.0, 0.4, 1.0])
@pytest.mark.parametrize("rescaling", ["margin", "slack"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("C", [0.1, 10.0])
def test_the_objective_is_clarabels(worst_fraction, rescaling, weighted, C):
    rows, signs, examples = scattered_copies()
    rng = np.random.default_rng(1)
    copy_weights = rng.choice([0, 0.3, 1, 2], len(rows)) if weighted else np.ones(len(rows))
    example_weights = rng.choice([0, 0.5, 1, 3], 12) if weighted else None
    written_out = [
        [[(copy_weights[row], signs[row] * rows[row])] for row in np.flatnonzero(examples == example)]
        for example in range(12)
    ]
    problem = BinaryRows(rows, signs, examples, copy_weights, example_weights, rescaling)
    solution = solve(problem, C, worst_fraction, tol=1e-4)
    expected = least_objective(written_out, C, worst_fraction, rescaling, example_weights)
    assert solution.objective == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("worst_fraction", [0.0, 0.5, 1.0])
def test_the_report_is_true_of_the_weights(worst_fraction):
    data = scattered_copies(n_examples=900, n_features=20)
    loose = solve(BinaryRows(*data), 1.0, worst_fraction, tol=0.05)
    tight = solve(BinaryRows(*data), 1.0, worst_fraction, tol=1e-4)
    assert loose.objective == pytest.approx(primal(loose.weights, *data, 1.0, worst_fraction), rel=1e-5)
    assert loose.objective * (1 - loose.gap) <= tight.objective <= loose.objective * (1 + 1e-4)
    assert loose.gap <= 0.05


def test_the_selected_rows_alone_give_the_same_solution():
    rows, signs, examples = scattered_copies(n_examples=100)
    whole = solve(BinaryRows(rows, signs, examples), C=1.0, tol=1e-5)
    kept = whole.selected
    part = solve(BinaryRows(rows[kept], signs[kept], examples[kept]), C=1.0, tol=1e-5)
    assert len(kept) < len(rows) / 4
    np.testing.assert_allclose(part.weights, whole.weights, atol=0.02)


def test_the_seed_fixes_the_weights():
    problem = BinaryRows(*scattered_copies(n_examples=400))
    np.testing.assert_array_equal(solve(problem, 1.0, seed=3).weights, solve(problem, 1.0, seed=3).weights)


@pytest.mark.parametrize("fill", [0.0, 1.0])
def test_rows_that_cannot_be_told_apart_give_zero_weights(fill):
    problem = BinaryRows(np.full((6, 3), fill, np.float32), [1, 1, 1, -1, -1, -1], [0, 0, 0, 1, 1, 1])
    solution = solve(problem, C=2.0, worst_fraction=0.5, tol=1e-4)
    assert solution.objective == pytest.approx(4.0, rel=1e-3)
    np.testing.assert_allclose(solution.weights, 0, atol=1e-2)


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        solution = solve(BinaryRows(*scattered_copies()), C=10.0, tol=1e-6, max_passes=1)
    assert solution.gap > 1e-6


def test_importing_the_solver_leaves_scikit_learn_alone():
    code = "import sys, equisvm.solver; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
