import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import Normalizer

from equisvm import actions, groups
from equisvm import transforms as T
from equisvm.diagnostics import equivariance_error, invariance_error
from equisvm.errors import EquisvmError

POINTS = actions.Points()
X = np.array([[1.0, 0], [-3, 4], [-2, 0], [1, 1]])
MIRRORS = T.mirrors(on=POINTS)
SIDES = np.array(["right", "left", "left", "right"])


def test_the_worst_element_and_example_are_named():
    report = invariance_error(lambda x: x[:, 0], X, T.rotations(steps=4, on=POINTS))
    assert (report.worst, report.example, report.errors.tolist(), report.mean) == (7, 1, [2, 7, 4, 2], 3.75)
    assert groups.Similarities().parameters(report.element).degrees == -90


def test_a_continuous_range_is_searched():
    report = invariance_error(lambda x: x[:, 0], X, T.rotations(on=POINTS))
    np.testing.assert_allclose(report.errors, np.abs(X[:, 0]) + np.hypot(*X.T), atol=1e-4)
    assert invariance_error(lambda x: np.hypot(*x.T), X, T.rotations(on=POINTS)).worst < 1e-12


def test_the_output_moves_by_its_own_action():
    clouds, turns = np.random.default_rng(0).normal(size=(4, 6, 3)), T.from_group(groups.SO3(), on=POINTS)
    assert equivariance_error(lambda x: x.mean(axis=1), clouds, turns, POINTS).worst < 1e-12
    assert equivariance_error(lambda x: x.max(axis=1), clouds, turns, POINTS).worst > 1
    assert equivariance_error(Normalizer().fit(X), X, T.rotations(on=POINTS), POINTS).worst < 1e-12


def test_angles_are_compared_the_short_way_round():
    def pose(x):
        return np.c_[x, np.degrees(np.arctan2(x[:, 1], x[:, 0])), np.ones(len(x))]

    assert equivariance_error(pose, X, T.rotations(steps=12, on=POINTS), actions.Poses()).worst < 1e-9


def test_functions_on_the_input_pair_with_functions_on_the_output():
    doubling = T.from_functions([lambda x: 2 * x])
    assert equivariance_error(np.square, X, doubling, T.from_functions([lambda y: 4 * y])).worst == 0
    assert equivariance_error(np.square, X, doubling, doubling).worst > 1


@pytest.mark.parametrize(("left", "right"), [("left", "right"), (10, 20)])
def test_a_classifier_counts_its_changed_labels(left, right):
    table = pd.DataFrame(X, columns=["x", "y"])
    model = LogisticRegression(fit_intercept=False, C=100).fit(table, np.where(SIDES == "left", left, right))
    swapping = MIRRORS.acting_on_labels([{}, {left: right, right: left}])
    assert invariance_error(model, table, swapping).mean == 1
    assert equivariance_error(model, table, swapping).worst == 0


def test_nan_is_the_worst_error_and_a_distance_can_be_given():
    assert invariance_error(lambda x: np.where(x > 0, x, np.nan), X, MIRRORS).worst == np.inf
    report = invariance_error(np.asarray, X, MIRRORS, distance=lambda a, b: np.abs(a - b).sum(axis=1) / 2)
    assert report.worst == 3


def test_flattened_images_are_moved_as_images_and_handed_over_as_rows():
    report = invariance_error(lambda rows: rows[:, 0], [[1, 5, 0, 0, 0, 0]], T.mirrors(), image_shape=(3, 2))
    assert report.worst == 4
    rows = np.arange(12).reshape(2, 6)
    assert equivariance_error(np.square, rows, T.mirrors(), actions.Images(), image_shape=(3, 2)).worst == 0


MISTAKES = {
    "one output for each": lambda: invariance_error(np.transpose, X, MIRRORS),
    "a model with predict": lambda: invariance_error("model", X, MIRRORS),
    "from_group": lambda: invariance_error(np.abs, X, groups.SO2()),
    "returns scores": lambda: equivariance_error(np.abs, X, MIRRORS.acting_on_labels([{}, {0: 1}])),
    "equally long": lambda: equivariance_error(np.abs, X, MIRRORS, T.from_functions([np.abs])),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_told_what_was_expected(message):
    with pytest.raises(EquisvmError, match=message):
        MISTAKES[message]()
