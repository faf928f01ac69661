"""What someone who comes from `SVC` meets first."""

import warnings

import numpy as np
import pytest
from quadratic_program import least_objective
from sklearn.datasets import load_digits, make_circles
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from equisvm import HOG, CanonicalPose, EquisvmError, EquivariantSVC, StructuredSVM, actions, groups
from equisvm import transforms as T
from equisvm.errors import EquisvmWarning

IMAGES, DIGITS = load_digits().images, load_digits().target
CUBE = groups.from_matrices([[[0, -1, 0], [1, 0, 0], [0, 0, 1]], [[1, 0, 0], [0, 0, -1], [0, 1, 0]]])


def test_the_default_beats_svc_on_the_copies_and_a_weak_fit_warns():
    shifts, X, y, test = T.shifts(1), IMAGES[:60], DIGITS[:60], (IMAGES[900:], DIGITS[900:])
    copies = np.vstack([shifts.copy(k, X) for k in range(9)]).reshape(-1, 64)
    model = EquivariantSVC(shifts, random_state=0).fit(X, y)
    assert model.C_ == 9
    assert model.score(*test) > SVC().fit(copies, np.tile(y, 9)).score(test[0].reshape(-1, 64), test[1])
    with pytest.warns(UserWarning, match="Raise .*C"):
        EquivariantSVC(shifts, C=0.3).fit(X, y)


@pytest.mark.parametrize("C", [1e2, 1e4, 1e6])
def test_a_large_c_on_overlapping_classes_is_solved_in_a_few_passes(C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    signs = np.sign(X[:, 0] + rng.normal(size=200))
    model = EquivariantSVC(kernel="linear", C=C, max_iter=10).fit(X, signs)
    least = least_objective([[[(1, sign * np.append(x, 1))]] for x, sign in zip(X, signs, strict=True)], C)
    assert model.gap_ <= 1e-3 and model.objective_ == pytest.approx(least, rel=2e-3)


def test_probabilities_are_calibrated_and_agree_with_predictions():
    assert not hasattr(EquivariantSVC(), "predict_proba")
    model = EquivariantSVC(T.shifts(1), probability=True, random_state=0).fit(IMAGES[::20], DIGITS[::20])
    chances, predicted = model.predict_proba(IMAGES[1::2]), model.predict(IMAGES[1::2])
    assert (chances.argmax(axis=1) == predicted).all() and log_loss(DIGITS[1::2], chances) < 0.5
    assert chances.max(axis=1).mean() == pytest.approx((predicted == DIGITS[1::2]).mean(), abs=0.07)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "slot"])
def test_the_features_of_a_copy_are_computed_once(kernel):
    seen = []
    EquivariantSVC(T.mirrors(), lambda X: seen.append(len(X)) or X, kernel=kernel, C=10).fit(
        IMAGES[:50], DIGITS[:50] % 2
    )
    assert sum(seen) == 100


def test_clouds_may_differ_in_size():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    clouds = [rng.normal(size=(rng.integers(20, 40), 2)) * ((1, 1), (1.4, 0.3))[label] for label in y]
    model = EquivariantSVC(T.rotations(steps=8, on=actions.Points())).fit(clouds[:20], y[:20])
    assert model.score([cloud[:, ::-1] for cloud in clouds[20:]], y[20:]) > 0.9
    assert model.predict(clouds[:1]) == y[0]


def test_canonical_clouds_go_before_svc():
    rng, turns = np.random.default_rng(0), T.from_group(groups.SO3(), actions.Points())
    y = np.arange(40) % 2
    clouds = rng.normal(size=(2, 6, 3))[y] + rng.normal(0, 0.05, (40, 6, 3))
    clouds = actions.Points().apply(groups.SO3().sample(40, 0), clouds)
    assert (
        make_pipeline(CanonicalPose(turns, flatten=True), SVC()).fit(clouds[:6], y[:6]).score(clouds, y) == 1
    )


class OfAnyWidth:
    def joint_feature(self, X, Y):
        return X * (Y[:, None] - 0.5)

    def loss(self, Y, Y_predicted):
        return (Y_predicted != Y).astype(float)

    def predict(self, X, w):
        return (X @ w > 0).astype(int)

    def most_violated(self, X, Y, w):
        return (X @ w + 1 - 2 * Y > 0).astype(int)


@pytest.mark.parametrize("transforms", [None, T.rotations(steps=4, on=actions.Points())])
def test_a_structured_problem_takes_a_kernel(transforms):
    X, y = make_circles(60, noise=0.1, factor=0.4, random_state=0)
    ours = StructuredSVM(OfAnyWidth(), transforms, kernel="rbf", gamma=1.0, C=2).fit(X, y)
    peer = EquivariantSVC(transforms, gamma=1.0, C=2, fit_intercept=False).fit(X, y)
    assert ours.objective_ == pytest.approx(peer.objective_, rel=3e-3) and ours.score(X, y) == 0


def test_volumes_turn_as_the_points_in_them_do():
    volume, point = np.zeros((1, 6, 6, 6)), np.array([0.5, 1.5, 3.5])
    volume[0, 3, 1, 0] = 1
    for element in CUBE.elements():
        x, y, z = actions.Points(centre=(3, 3, 3)).of(CUBE).apply(element, point).astype(int)
        moved = actions.Volumes().of(CUBE).apply(element, volume)
        assert moved[0, z, y, x] == moved.sum() == 1


def test_a_volume_is_not_silently_taken_for_a_picture():
    volumes, y = np.random.default_rng(0).random((4, 12, 12, 12)), [0, 1, 0, 1]
    for group in (CUBE, groups.SO3()):
        with pytest.raises(EquisvmError, match="Volumes"):
            EquivariantSVC(T.from_group(group)).fit(volumes, y)
    with pytest.warns(EquisvmWarning, match="Volumes"):
        T.rotations(steps=4).copy(1, volumes)
    model = EquivariantSVC(T.from_group(CUBE, actions.Volumes())).fit(volumes, y)
    assert model.score(np.rot90(volumes, 1, (1, 3)), y) == 1


def test_channels_that_may_come_first_are_doubted_until_they_are_stated():
    images = np.random.default_rng(0).random((2, 3, 16, 16))
    for use in (lambda: T.rotations(steps=2).copy(1, images), lambda: HOG(cell=2).transform(images)):
        with pytest.warns(EquisvmWarning, match='channels="first"'):
            use()
    with warnings.catch_warnings(action="error"):
        first, last = (T.rotations(steps=2, on=actions.Images(channels=place)) for place in ("first", "last"))
        assert (first.copy(1, images) == images[..., ::-1, ::-1]).all()
        assert (last.copy(1, images) == images[:, ::-1, ::-1]).all()
        assert (HOG(channels="first").transform(images) == HOG().transform(np.moveaxis(images, 1, -1))).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_polynomial_on_one_hot_rows_is_exact_with_any_number_of_landmarks(n_classes):
    rng = np.random.default_rng(0)
    X, y = np.eye(8)[rng.integers(8, size=(50, 3))].reshape(50, -1), rng.integers(n_classes, size=50)
    exact, few = (
        EquivariantSVC(kernel="poly", degree=2, gamma=0.5, coef0=2, n_components=count, tol=1e-6).fit(X, y)
        for count in (50, 5)
    )
    assert few.objective_ == pytest.approx(exact.objective_, rel=1e-5)
    assert few.decision_function(X / 2) == pytest.approx(exact.decision_function(X / 2), abs=0.01)
