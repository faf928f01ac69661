"""Each learner reaches the objective that Clarabel finds when every constraint is written out."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from quadratic_program import in_template, least_objective
from scipy.linalg import sqrtm
from sklearn.metrics.pairwise import pairwise_kernels

from equisvm import ChainSVM, EquivariantSVC, InvariantRanker, StructuredSVM, actions
from equisvm import transforms as T

pytestmark = pytest.mark.filterwarnings("ignore::equisvm.CollapseWarning")

TURNS = T.rotations(degrees=40, steps=5, on=actions.Points())
COPY_WEIGHTS = np.array([0.3, 1.0, 2.0, 1.0, 0.0])
every_fraction = pytest.mark.parametrize("worst_fraction", [0.0, 0.5, 1.0])
every_rescaling = pytest.mark.parametrize("rescaling", ["margin", "slack"])
with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


def points(n_classes, count=9):
    rng = np.random.default_rng(0)
    y = np.arange(count) % n_classes
    angles = 2 * np.pi * y / n_classes
    return 1.5 * np.column_stack([np.cos(angles), np.sin(angles)]) + 0.6 * rng.normal(size=(count, 2)), y


def all_copies(X, transforms=TURNS):
    return np.stack([transforms.copy(number, X) for number in range(len(transforms))], axis=1)


def wrong_classes(row, label, n_classes, weight=1.0):
    if n_classes == 2:
        return [(weight, (2 * label - 1) * row)]
    right = in_template(row, label, n_classes)
    return [
        (weight, right - in_template(row, rival, n_classes)) for rival in range(n_classes) if rival != label
    ]


def assert_reached(model, expected):
    assert model.objective_ == pytest.approx(expected, rel=1e-3)
    assert model.objective_ * (1 - model.gap_) <= expected * (1 + 1e-6)


@every_fraction
@every_rescaling
@with_and_without_weights
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("moves_labels", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_the_classifier(worst_fraction, rescaling, weighted, n_classes, moves_labels, fit_intercept):
    X, y = points(n_classes)
    weights = COPY_WEIGHTS if weighted else np.ones(5)
    sample_weight = np.resize([1.0, 0.5, 3.0, 0.0], len(y)) if weighted else None
    changes = [{0: 1, 1: 0} if moves_labels else {}, {}, {}, {}, {}]
    rows = np.pad(all_copies(X), ((0, 0), (0, 0), (0, int(fit_intercept))), constant_values=1)
    written_out = [
        [wrong_classes(own[j], changes[j].get(label, label), n_classes, weights[j]) for j in range(5)]
        for own, label in zip(rows, y, strict=True)
    ]
    model = EquivariantSVC(
        TURNS.weighted(weights).acting_on_labels(changes),
        kernel="linear",
        C=2,
        worst_fraction=worst_fraction,
        rescaling=rescaling,
        fit_intercept=fit_intercept,
        random_state=0,
    ).fit(X, y, sample_weight)
    assert_reached(model, least_objective(written_out, 2, worst_fraction, rescaling, sample_weight))


@every_fraction
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_the_classifier_with_a_kernel(worst_fraction, n_classes, kernel):
    X, y = points(n_classes, count=6)
    settings = {"gamma": 0.7, "degree": 2, "coef0": 0.5}
    gram = pairwise_kernels(all_copies(X).reshape(-1, 2), metric=kernel, filter_params=True, **settings)
    rows = sqrtm(gram + 1 + 1e-9 * np.eye(len(gram))).real.reshape(len(X), 5, -1)
    written_out = [[wrong_classes(row, y[i], n_classes) for row in rows[i]] for i in range(len(y))]
    model = EquivariantSVC(
        TURNS, kernel=kernel, C=3, worst_fraction=worst_fraction, **settings, random_state=0
    )
    assert_reached(model.fit(X, y), least_objective(written_out, 3, worst_fraction))


@every_fraction
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_with_slots(worst_fraction, n_classes):
    """Two clusters far apart are the two slots."""
    X, y = points(n_classes, count=12)
    slots = np.arange(12) // 6
    X = np.column_stack([X, 20 * slots - 10])
    nudges = T.from_functions([lambda X, step=step: X + step for step in (0.0, 0.3, -0.3)])
    written_out = [
        [wrong_classes(in_template([*row, 1], slot, 2).ravel(), label, n_classes) for row in own]
        for own, label, slot in zip(all_copies(X, nudges), y, slots, strict=True)
    ]
    model = EquivariantSVC(nudges, kernel="slot", n_slots=2, worst_fraction=worst_fraction, random_state=0)
    assert_reached(model.fit(X, y), least_objective(written_out, 3, worst_fraction))


@pytest.mark.parametrize("worst_fraction", [0.0, 0.1, 1.0])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_with_so_many_copies_that_it_takes_varied_ones(worst_fraction, n_classes):
    X, y = points(n_classes, count=6)
    turns = T.rotations(degrees=50, steps=70, on=actions.Points())
    copies, tracks = all_copies(X, turns), np.arange(6) % n_classes
    written_out = [
        [wrong_classes(row, label, n_classes) for row in copies[y == label].reshape(-1, 2)]
        for label in range(n_classes)
    ]
    model = EquivariantSVC(
        turns, kernel="linear", C=5, worst_fraction=worst_fraction, fit_intercept=False, random_state=0
    )
    assert_reached(model.fit(X, y, tracks=tracks), least_objective(written_out, 5, worst_fraction))


@every_fraction
def test_the_classifier_with_tracks_and_transforms(worst_fraction):
    X, y = points(3, count=15)
    tracks = np.array([7, 1, 2, 7, 1, 2, 7, -1, -1, 4, -1, 2, 4, 5, 2])
    examples = [[0, 3, 6], [1, 4], [2, 5, 11, 14], [7], [8], [9, 12], [10], [13]]
    copies = all_copies(X)
    written_out = [[wrong_classes(row, y[i], 3) for i in rows for row in copies[i]] for rows in examples]
    model = EquivariantSVC(
        TURNS, kernel="linear", C=1, worst_fraction=worst_fraction, fit_intercept=False, random_state=0
    )
    assert_reached(model.fit(X, y, tracks=tracks), least_objective(written_out, 1, worst_fraction))


@every_rescaling
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_on_a_continuous_range(rescaling, n_classes):
    """The weight peaks inside the range, so neither the ends nor a coarse grid hold the worst copy."""
    X, y = points(n_classes, count=6)

    def weight(matrix):
        return 1 + np.exp(-((matrix[1, 0] - 0.23) ** 2) / 0.1)

    fine = T.rotations(degrees=40, steps=161, on=actions.Points()).weighted(weight)
    written_out = [
        [wrong_classes(row, label, n_classes, w) for row, w in zip(own, fine.weights, strict=True)]
        for own, label in zip(all_copies(X, fine), y, strict=True)
    ]
    turns = T.rotations(degrees=40, on=actions.Points()).weighted(weight)
    model = EquivariantSVC(
        turns, kernel="linear", C=1, rescaling=rescaling, fit_intercept=False, random_state=0
    )
    model.fit(X, y)
    assert model.objective_ == pytest.approx(least_objective(written_out, 1, 0, rescaling), rel=1e-3)
    assert not model.gap_is_exact_


class Grades:
    """Four ordered grades, where a miss costs its distance."""

    def joint_feature(self, X, Y):
        return (np.eye(4)[Y][:, :, None] * X[:, None, :]).reshape(len(X), -1)

    def loss(self, Y, Y_predicted):
        return np.abs(Y - Y_predicted)

    def predict(self, X, w):
        return (X @ w.reshape(4, -1).T).argmax(axis=1)

    def most_violated(self, X, Y, w):
        return (X @ w.reshape(4, -1).T + self.loss(Y[:, None], np.arange(4))).argmax(axis=1)

    def most_violated_slack(self, X, Y, w):
        scores = X @ w.reshape(4, -1).T
        excess = scores - scores[np.arange(len(Y)), Y][:, None]
        return (self.loss(Y[:, None], np.arange(4)) * (1 + excess)).argmax(axis=1)


@every_fraction
@every_rescaling
@with_and_without_weights
@pytest.mark.parametrize("moves_labels", [False, True])
def test_a_users_own_problem(worst_fraction, rescaling, weighted, moves_labels):
    X, y = points(4)
    weights = COPY_WEIGHTS if weighted else np.ones(5)
    sample_weight = np.resize([1.0, 0.5, 3.0, 0.0], len(y)) if weighted else None
    changes = [{0: 3, 1: 0, 2: 1, 3: 2} if moves_labels else {}, {}, {}, {}, {}]

    def outputs(row, label, weight):
        right = in_template(row, label, 4)
        return [(weight * abs(label - rival), right - in_template(row, rival, 4)) for rival in range(4)]

    written_out = [
        [outputs(own[j], changes[j].get(label, label), weights[j]) for j in range(5)]
        for own, label in zip(all_copies(X), y, strict=True)
    ]
    transforms = TURNS.weighted(weights).acting_on_labels(changes)
    model = StructuredSVM(
        Grades(), transforms, C=2, worst_fraction=worst_fraction, rescaling=rescaling, random_state=0
    ).fit(X, y, sample_weight)
    assert_reached(model, least_objective(written_out, 2, worst_fraction, rescaling, sample_weight))


@every_fraction
@with_and_without_weights
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_the_chain(worst_fraction, weighted, fit_intercept):
    X, y = (np.split(part, [1, 4, 6]) for part in points(3))
    weights = COPY_WEIGHTS if weighted else np.ones(5)

    def joint_feature(rows, labels):
        marks = np.eye(3)[list(labels)]
        return np.column_stack([marks.T @ rows, fit_intercept * marks.sum(axis=0), marks[:-1].T @ marks[1:]])

    def outputs(rows, labels, weight):
        return [
            (weight * np.sum(labels != other), joint_feature(rows, labels) - joint_feature(rows, other))
            for other in itertools.product(range(3), repeat=len(labels))
        ]

    written_out = [
        [outputs(TURNS.copy(j, rows), labels, weights[j]) for j in range(5)]
        for rows, labels in zip(X, y, strict=True)
    ]
    model = ChainSVM(
        TURNS.weighted(weights),
        worst_fraction=worst_fraction,
        fit_intercept=fit_intercept,
        tol=1e-3,
        random_state=0,
    )
    assert_reached(model.fit(X, y), least_objective(written_out, 1, worst_fraction))


@every_fraction
@pytest.mark.parametrize("has_tracks", [False, True])
@pytest.mark.parametrize("has_jitter", [False, True])
@pytest.mark.parametrize("C", [0.1, 5.0])
def test_the_ranker(worst_fraction, has_tracks, has_jitter, C):
    X, y = points(2, count=14)
    X = X * [0.5, 2]
    tracks = np.array([0, 1, 0, 1, 0, 1, 2, -1, 2, -1, -1, 1, 3, -1]) if has_tracks else np.full(14, -1)
    copies = all_copies(X) if has_jitter else X[:, None]
    owners = np.where(tracks < 0, 100 + np.arange(14), tracks)
    w = cp.Variable(2)
    badness = {0: [], 1: []}
    for owner in np.unique(owners):
        label, rows = y[owners == owner][0], copies[owners == owner].reshape(-1, 2)
        k = max(1, math.ceil(worst_fraction * len(rows)))
        badness[label].append(cp.sum_largest((1 - 2 * label) * rows @ w, k) / k)
    hinges = [cp.pos(1 + positive + negative) for positive in badness[1] for negative in badness[0]]
    total = cp.sum_squares(w) / 2 + C * len(np.unique(owners)) * sum(hinges) / len(hinges)
    model = InvariantRanker(
        TURNS if has_jitter else None, C=C, worst_fraction=worst_fraction, tol=1e-3, random_state=0
    )
    assert_reached(model.fit(X, y, tracks), cp.Problem(cp.Minimize(total)).solve(solver=cp.CLARABEL))
