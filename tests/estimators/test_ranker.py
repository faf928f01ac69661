import numpy as np
import pytest
from drawn_shapes import letters
from sklearn.metrics import roc_auc_score

from equisvm import CollapseWarning, InvariantRanker, actions, equal_error_rate
from equisvm import transforms as T
from equisvm.estimators._ranking import swapped_pairs


def walks(seed):
    """Ten tracks of twenty frames, then clutter."""
    rng = np.random.default_rng(seed)
    people = 1 + 0.3 * rng.normal(size=(10, 1, 6)) + 0.4 * rng.normal(size=(10, 20, 6))
    X = np.vstack([people.reshape(-1, 6), rng.normal(-0.3, 0.8, (300, 6))])
    return X, np.repeat([1, 0], [200, 300]), np.append(np.repeat(np.arange(10), 20), np.full(300, -1))


def test_swapped_pairs_are_those_of_a_count_over_all_pairs():
    rng = np.random.default_rng(0)
    scores, is_positive = rng.integers(-6, 6, 50) / 2, rng.random(50) < 0.3
    is_swapped = (scores[:, None] - scores < 1) & is_positive[:, None] & ~is_positive
    np.testing.assert_array_equal(swapped_pairs(scores, is_positive), is_swapped.sum(0) + is_swapped.sum(1))


def test_the_supremum_ranks_well_from_a_few_crops():
    X, y, tracks = walks(0)
    ranker = InvariantRanker(worst_fraction=0, tol=1e-4, random_state=0).fit(X, y, tracks)
    rows = ranker.selected_[:, 0]
    assert ranker.score(*walks(1)[:2]) > 0.99
    assert len(rows) < len(y) / 4
    assert set(y[rows]) == {0, 1}


def test_the_score_is_the_auc_and_zero_is_the_equal_error_point():
    X, y, tracks = walks(0)
    X = X[:, :1]
    ranker = InvariantRanker(worst_fraction=1).fit(X, y, tracks)
    predicted = ranker.predict(X)
    assert ranker.score(X, y) == roc_auc_score(y, X[:, 0])
    assert np.mean(predicted[y == 0] == 1) == pytest.approx(np.mean(predicted[y == 1] == 0), abs=0.01)


@pytest.mark.parametrize("steps", [5, None])
def test_jitter_teaches_angles_that_were_not_seen(steps):
    X, y = letters(10, seed=0, names="LX")
    test = letters(100, seed=1, degrees=np.arange(-40, 41), names="LX")
    jittered = InvariantRanker(
        T.rotations(degrees=40, steps=steps), worst_fraction=0, tol=0.1, random_state=0
    )
    assert jittered.fit(X, y).score(*test) > 0.98
    assert InvariantRanker().fit(X, y).score(*test) < 0.9


def test_pairs_are_never_formed():
    """They would take 80 GB."""
    y = np.arange(200_000) % 2
    X = np.random.default_rng(0).normal(size=(200_000, 2)) + y[:, None]
    assert InvariantRanker(C=0.01, tol=0.1).fit(X, y).score(X, y) > 0.83


def test_overlapping_classes_warn_of_collapse():
    with pytest.warns(CollapseWarning):
        InvariantRanker(T.rotations(steps=4, on=actions.Points())).fit([[1.0, 0], [-1, 0]], [0, 1])


def test_weights_and_three_classes_are_refused():
    X, y, _ = walks(0)
    with pytest.raises(ValueError, match="no weights"):
        InvariantRanker(T.from_functions([np.positive]).weighted([0.5])).fit(X, y)
    with pytest.raises(ValueError, match="3 classes"):
        InvariantRanker().fit(X, np.arange(500) % 3)


@pytest.mark.parametrize(
    ("y", "scores", "rate"),
    [
        ([0, 0, 1, 1], [1, 2, 3, 4], 0),
        ([0, 0, 1, 1], [4, 3, 2, 1], 1),
        ([0, 0, 1, 1], [1, 1, 1, 1], 0.5),
        (list("nnnnyyyy"), [1, 2, 3, 6, 4, 7, 8, 9], 0.25),
        ([0, 0, 0, 1], [1, 2, 4, 3], 1 / 3),
    ],
)
def test_the_equal_error_rate(y, scores, rate):
    assert equal_error_rate(y, scores) == pytest.approx(rate)
