import itertools

import numpy as np
import pytest
from drawn_shapes import words
from scipy import sparse
from sklearn.datasets import make_blobs
from user_problems import Multiclass

from equisvm import ChainSVM, EquivariantSVC, StructuredSVM, actions, groups
from equisvm import transforms as T


class SparseMulticlass(Multiclass):
    def joint_feature(self, X, Y):
        return sparse.coo_matrix(super().joint_feature(X, Y))


class Peak:
    """Which of 8 places holds a peak. Each has its own template, so equivariance must be taught."""

    def joint_feature(self, X, Y):
        return (Y[:, :, None] * X[:, None, :]).reshape(len(X), -1)

    def loss(self, Y, Y_predicted):
        return (Y_predicted != Y).any(axis=1)

    def predict(self, X, w):
        return np.eye(8)[(X @ w.reshape(8, 8).T).argmax(axis=1)]

    def most_violated(self, X, Y, w):
        return np.eye(8)[(X @ w.reshape(8, 8).T - Y).argmax(axis=1)]


def blobs():
    return make_blobs(80, 5, centers=4, cluster_std=4, random_state=0)


@pytest.mark.parametrize("problem", [Multiclass(4), SparseMulticlass(4)])
def test_a_multiclass_problem_gives_the_classifier(problem):
    X, y = blobs()
    classifier = EquivariantSVC(kernel="linear", fit_intercept=False, tol=1e-6).fit(X, y)
    model = StructuredSVM(problem, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(model.coef_, classifier.coef_.ravel(), atol=5e-3)
    assert model.score(X, y) == pytest.approx(classifier.score(X, y) - 1)


SHIFTS = T.from_group(groups.Cyclic(8), on=actions.Signals())


@pytest.mark.parametrize(
    ("transforms", "on_outputs"),
    [
        (SHIFTS, actions.Signals()),
        (SHIFTS, T.from_functions([lambda Y, step=step: np.roll(Y, step, axis=1) for step in range(8)])),
        (T.from_group(groups.Symmetric(8), on=actions.Columns()), actions.Columns()),
    ],
)
def test_outputs_move_with_inputs(transforms, on_outputs):
    model = StructuredSVM(Peak(), transforms, on_outputs=on_outputs, C=10, tol=0.05, random_state=0)
    model.fit(np.eye(8)[:1], np.eye(8)[:1])
    np.testing.assert_array_equal(model.predict(np.eye(8)), np.eye(8))


def test_the_methods_get_whole_batches():
    sizes = []

    class Counting(Multiclass):
        def most_violated(self, X, Y, w):
            sizes.append(len(X))
            return super().most_violated(X, Y, w)

    model = StructuredSVM(Counting(4)).fit(*blobs())
    assert sizes.count(80) > model.n_iter_
    assert 1 not in sizes


@pytest.mark.parametrize(
    ("method", "wrong", "cause"),
    [
        ("loss", None, "lacks loss"),
        ("loss", lambda Y, other: 1.0, r"loss must return an array \(1,\)"),
        ("loss", lambda Y, other: np.ones(len(Y)), "costs nothing"),
        ("loss", lambda Y, other: -1.0 * (other != Y), "at least 0"),
        ("joint_feature", lambda X, Y: X.ravel(), "joint_feature must return"),
        ("joint_feature", lambda X, Y: np.full((len(X), 20), np.nan), "NaN"),
        ("joint_feature", lambda X, Y: np.full((len(X), 20), np.inf), "infinity"),
        ("most_violated", lambda X, Y, w: Y[:1], "one output for each"),
    ],
)
def test_a_fault_in_the_problem_is_named(method, wrong, cause):
    problem = Multiclass(4)
    setattr(problem, method, wrong)
    with pytest.raises(ValueError, match=cause):
        StructuredSVM(problem).fit(*blobs())


def test_slack_rescaling_asks_for_its_own_inference():
    with pytest.raises(ValueError, match="lacks most_violated_slack"):
        StructuredSVM(Multiclass(4), rescaling="slack").fit(*blobs())


def test_the_chain_predicts_the_best_of_all_labellings():
    model = ChainSVM(C=0.05).fit(*words(10, seed=0))
    sequences = [np.random.default_rng(length).normal(0, 3, (length, 3)) for length in (1, 2, 5, 6)]
    for rows, predicted in zip(sequences, model.predict(sequences), strict=True):
        paths = np.array(list(itertools.product(range(3), repeat=len(rows))))
        scores = (rows @ model.coef_.T + model.intercept_)[np.arange(len(rows)), paths].sum(axis=1)
        scores += model.transitions_[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        np.testing.assert_array_equal(predicted, model.classes_[paths[scores.argmax()]])


def test_the_chain_beats_labelling_each_position_alone():
    (X, y), (X_test, y_test) = words(60, seed=0), words(60, seed=1)
    alone = EquivariantSVC(kernel="linear").fit(np.vstack(X), np.concatenate(y))
    assert alone.score(np.vstack(X_test), np.concatenate(y_test)) < 0.85
    assert ChainSVM().fit(X, ["".join(word) for word in y]).score(X_test, y_test) > 0.95


def test_the_chains_labels_can_move():
    flips = T.from_functions([np.positive, np.negative]).acting_on_labels([{}, {"up": "down", "down": "up"}])
    model = ChainSVM(flips).fit([[[1.0], [2.0]]], [["up", "up"]])
    assert [list(word) for word in model.predict([[[-1.0], [-3.0]], [[2.0]]])] == [["down", "down"], ["up"]]


def test_an_empty_sequence_gets_no_labels():
    model = ChainSVM().fit(*words(10, seed=0))
    assert [len(word) for word in model.predict([np.zeros((0, 3)), np.zeros((2, 3))])] == [0, 2]


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([], [], "no sequences"),
        ([np.zeros(3)], [[0, 1, 0]], "list of"),
        ([np.zeros((2, 3)), np.zeros((2, 4))], [[0, 1], [0, 1]], "sequence 1"),
        ([np.zeros((2, 3))], [[0, 1, 0]], "2 positions"),
        ([np.zeros((2, 3))], [[1, 1]], "one class"),
    ],
)
def test_a_slip_in_the_sequences_is_named(X, y, cause):
    with pytest.raises(ValueError, match=cause):
        ChainSVM().fit(X, y)
