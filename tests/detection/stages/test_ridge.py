import numpy as np
import pytest
from sklearn.linear_model import Ridge

from equisvm.detection.training.ridge import equivariant_ridge, ridge_by_fold

PENALTY = 0.5
# The identity, and a mirror that reverses the features and negates the first target.
PERMUTATIONS = np.array([np.arange(30), np.arange(30)[::-1]])
RESPONSES = np.array([np.eye(2), np.diag([-1, 1])])


def problem():
    rng = np.random.default_rng(0)
    features = rng.normal(1, 1, (80, 30)).astype(np.float32)
    return features, features @ rng.normal(size=(30, 2)) / 5 + rng.normal(size=(80, 2))


def strength(features):
    return PENALTY * len(features) * features.var(axis=0).mean()


@pytest.mark.parametrize("scale", [1, 1e-24])
def test_equivariant_ridge_is_ridge_on_every_copy(scale):
    features, targets = problem()
    copies = np.concatenate([features[:, order] for order in PERMUTATIONS])
    peer = Ridge(strength(copies)).fit(copies, np.concatenate(targets @ RESPONSES))
    weights = equivariant_ridge(features, scale * targets, PERMUTATIONS, RESPONSES, PENALTY)
    np.testing.assert_allclose(weights / scale, np.vstack([peer.coef_.T, peer.intercept_]), atol=2e-3)


def test_targets_of_zero_give_weights_of_zero():
    features, targets = problem()
    assert not equivariant_ridge(features, 0 * targets, PERMUTATIONS, RESPONSES, PENALTY).any()


def test_each_fold_learns_from_its_own_rows():
    features, targets = problem()
    used = np.arange(80) % 3 != np.arange(3)[:, None]
    for own, weights in zip(used, ridge_by_fold(features, targets, used, PENALTY), strict=True):
        peer = Ridge(strength(features), fit_intercept=False)
        peer.fit((features - features.mean(axis=0))[own], (targets - targets.mean(axis=0))[own])
        np.testing.assert_allclose(weights[:-1], peer.coef_.T, atol=2e-3)
