import tracemalloc
import warnings

import numpy as np
import pytest
from drawn_shapes import bars, letters
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.svm import LinearSVC

from equisvm import HOG, CollapseWarning, EquivariantSVC, actions, groups
from equisvm import transforms as T

pytestmark = pytest.mark.filterwarnings("error::equisvm.CollapseWarning")

QUARTERS = [0, 90, 180, 270]
ANY_ANGLE = np.arange(360)
RINGS = np.array([[1.0, 0], [0, 2], [-3, 0]]), np.arange(3)


def table(n_classes, count=150):
    return make_classification(count, 8, n_informative=5, n_classes=n_classes, random_state=0)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
def test_it_agrees_with_linear_svc(n_classes, fit_intercept, class_weight):
    X, y = table(n_classes)
    X, y = X[(y > 0) | (X[:, 0] > 0)], y[(y > 0) | (X[:, 0] > 0)]
    settings = {"C": 0.5, "fit_intercept": fit_intercept, "class_weight": class_weight, "random_state": 0}
    loss = {"loss": "hinge"} if n_classes == 2 else {"multi_class": "crammer_singer"}
    peer = LinearSVC(**loss, **settings, tol=1e-7, max_iter=10**6).fit(X, y)
    model = EquivariantSVC(kernel="linear", **settings, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=5e-3)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=5e-3)
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=3e-2)


def test_a_worst_fraction_of_one_is_augmentation():
    X, y = table(3, count=60)
    nudges = T.from_functions([lambda X: X, lambda X: X + 0.5, lambda X: 0.7 * X])
    augmented = np.vstack([nudges.copy(number, X) for number in range(3)])
    peer = LinearSVC(multi_class="crammer_singer", C=1, tol=1e-7).fit(augmented, np.tile(y, 3))
    model = EquivariantSVC(nudges, kernel="linear", worst_fraction=1, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=5e-3)


def test_a_sample_weight_of_two_is_a_repeated_row():
    X, y = table(3, count=40)
    counts = np.arange(40) % 3
    model = EquivariantSVC(gamma=0.1, tol=1e-7, random_state=0)
    weighted, repeated = clone(model).fit(X, y, counts), model.fit(X.repeat(counts, 0), y.repeat(counts))
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_upright_letters_teach_every_angle(kernel):
    test = letters(200, seed=1, degrees=ANY_ANGLE)
    model = EquivariantSVC(T.rotations(steps=24), HOG(cell=4), kernel=kernel, C=10, random_state=0)
    assert model.fit(*letters(8, seed=0)).score(*test) > 0.9
    assert model.set_params(transforms=None).fit(*letters(8, seed=0)).score(*test) < 0.7


def test_slots_keep_a_long_shape_sharp_where_one_template_blurs_it():
    """Letters would not do: a slot is the dominant orientation, and a cross has none."""
    X, y = bars(20, seed=0, degrees=[0])
    test = bars(300, seed=1, degrees=ANY_ANGLE)
    model = EquivariantSVC(T.rotations(steps=24), HOG(cell=4), kernel="slot", C=10, tol=0.05, random_state=0)
    assert model.fit(X, y).score(*test) > 0.9
    with warnings.catch_warnings(action="ignore", category=CollapseWarning):
        assert model.set_params(kernel="linear").fit(X, y).score(*test) < 0.7


def test_a_continuous_range_holds_at_every_angle():
    circle = T.rotations(steps=720, on=actions.Points())
    model = EquivariantSVC(T.rotations(on=actions.Points()), gamma=1.0, C=1000, random_state=0).fit(*RINGS)
    for point, label in zip(*RINGS, strict=True):
        scores = model.decision_function(circle.copy(np.arange(720), np.tile(point, (720, 1))))
        assert (scores[:, label] - np.delete(scores, label, axis=1).max(axis=1)).min() > 0.99


def test_a_fine_grid_does_not_cost_a_pass_for_each_selected_copy():
    circle = T.rotations(steps=400, on=actions.Points())
    model = EquivariantSVC(circle, gamma=8.0, C=100, tol=0.05, random_state=0).fit(*RINGS)
    assert model.n_iter_ <= 8


def test_a_group_too_large_to_list_is_searched():
    """The class is the sign of the sum of 12 columns, but in training the first column gives it away."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12))
    X = X[np.abs(X.sum(axis=1)) > 1]
    y = X.sum(axis=1) > 0
    telling = np.sort(X[:20] * (2 * y[:20, None] - 1))[:, ::-1] * (2 * y[:20, None] - 1)
    orders = T.from_group(groups.Symmetric(12), on=actions.Columns())
    model = EquivariantSVC(orders, kernel="linear", C=10, tol=0.02, random_state=0).fit(telling, y[:20])
    assert model.score(X, y) > 0.97
    assert not model.gap_is_exact_
    np.testing.assert_allclose(
        np.sort(model.selected_copies(telling)), np.sort(telling[model.selected_rows_])
    )
    assert model.set_params(transforms=None).fit(telling, y[:20]).score(X, y) < 0.8


def test_a_mirrored_left_is_a_right_that_was_never_seen():
    X, _ = letters(6, seed=0, names="L")
    mirrors = T.mirrors().acting_on_labels([{}, {"left": "right", "right": "left"}])
    model = EquivariantSVC(mirrors, HOG(cell=4), random_state=0).fit(X, ["left"] * 6)
    fresh, _ = letters(5, seed=1, names="L")
    assert list(model.predict(fresh)) + list(model.predict(fresh[:, :, ::-1])) == ["left"] * 5 + ["right"] * 5


@pytest.mark.parametrize("names", ["LT", "LTX"])
def test_averaging_over_a_finite_group_is_exactly_invariant(names):
    X, y = letters(9, seed=0, names=names)
    model = EquivariantSVC(
        T.rotations(steps=4) * T.mirrors(), HOG(cell=4), average_copies=True, C=10, tol=0.1
    )
    noise = np.random.default_rng(0).random((5, 16, 16))
    scores = model.fit(X, y).decision_function(noise)
    np.testing.assert_allclose(model.decision_function(noise.transpose(0, 2, 1)), scores, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_averaging_is_exactly_equivariant_where_labels_move(n_classes):
    X, y = table(n_classes, count=30)
    flips = T.from_functions([np.positive, np.negative]).acting_on_labels([{}, {0: 1, 1: 0}])
    model = EquivariantSVC(flips, average_copies=True, C=10, tol=0.2, random_state=0).fit(X + 1, y)
    scores, flipped = model.decision_function(X), model.decision_function(-X)
    np.testing.assert_allclose(flipped, -scores if n_classes == 2 else scores[:, [1, 0, 2]], atol=1e-9)


def test_flat_rows_with_an_image_shape_are_the_images():
    X, y = letters(12, seed=0)
    model = EquivariantSVC(T.shifts(pixels=1), HOG(cell=4), random_state=0)
    flat = clone(model).set_params(image_shape=(16, 16)).fit(X.reshape(12, -1), y)
    np.testing.assert_array_equal(
        flat.decision_function(X.reshape(12, -1)), model.fit(X, y).decision_function(X)
    )


def test_colour_images_work():
    X, y = letters(8, seed=0)
    test, truth = letters(20, seed=1, degrees=QUARTERS)
    model = EquivariantSVC(T.rotations(steps=4), HOG(cell=4), random_state=0)
    assert model.fit(X[..., None] * [0, 1, 0.5], y).score(test[..., None] * [1, 0, 0], truth) == 1


def test_a_transformer_is_fitted_on_the_copies_and_left_unfitted():
    features = PCA(2)
    turns = T.rotations(steps=12, on=actions.Points())
    model = EquivariantSVC(turns, features, gamma=1.0, C=100).fit([[1.0, 0], [2, 0]], [0, 1])
    assert list(model.predict([[0, 1], [0, -2]])) == [0, 1]
    assert not hasattr(features, "components_")


def test_the_selected_copies_alone_give_the_same_model():
    X, y = letters(24, seed=0, degrees=[-10, 0, 10])
    model = EquivariantSVC(T.shifts(pixels=1), HOG(cell=4), kernel="linear", C=10, tol=1e-5).fit(X, y)
    examples, numbers = model.selected_.T
    copies = T.shifts(pixels=1).copy(numbers, X[examples])
    np.testing.assert_array_equal(model.selected_copies(X), copies)
    again = clone(model).set_params(transforms=None).fit(copies, y[examples], tracks=examples)
    assert len(copies) < 24 * 9 / 2
    assert again.objective_ == pytest.approx(model.objective_, rel=1e-4)


@pytest.mark.parametrize("cache_mb", [0, 0.05, 0.3])
def test_the_cache_does_not_change_the_model(cache_mb):
    X, y = letters(40, seed=0)
    model = EquivariantSVC(T.shifts(pixels=1), HOG(cell=8), tol=1e-5, random_state=0)
    small = clone(model).set_params(cache_mb=cache_mb).fit(X, y)
    np.testing.assert_allclose(small.decision_function(X), model.fit(X, y).decision_function(X), atol=1e-2)


@pytest.mark.parametrize("worst_fraction", [0.0, 1.0])
def test_memory_is_far_below_that_of_all_copies(worst_fraction):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    waves = np.sin(2 * np.pi * (np.arange(1000) / 1000 + rng.random((400, 1))))
    X = (waves + (2 * y[:, None] - 1) * rng.uniform(1, 5, (400, 1))).astype(np.float32)
    shifts = T.from_group(groups.Cyclic(200), on=actions.Signals())
    model = EquivariantSVC(
        shifts, kernel="linear", worst_fraction=worst_fraction, tol=0.1, cache_mb=4, n_jobs=1, random_state=0
    )
    model.fit(X[:4], y[:4])  # Compiling allocates too.
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * len(shifts) / 3


@pytest.mark.parametrize("steps", [None, 12])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_overlapping_classes_warn_of_collapse(steps, n_classes):
    X, y = np.array([[1.0, 0], [-1, 0], [0, 1]])[:n_classes], np.arange(n_classes)
    model = EquivariantSVC(T.rotations(steps=steps, on=actions.Points()), random_state=0)
    with pytest.warns(CollapseWarning, match="worst_fraction.*smaller range"):
        model.fit(X, y)


def test_a_small_C_is_not_a_collapse():
    with warnings.catch_warnings(action="error"):
        model = EquivariantSVC(T.shifts(pixels=1), HOG(cell=4), C=1e-3).fit(*letters(20, seed=0))
    assert model.score(*letters(20, seed=1)) == 1


@pytest.mark.parametrize(
    ("settings", "fit_options", "cause"),
    [
        ({"kernel": "sigmoid"}, {}, "kernel must be one of"),
        ({"features": HOG}, {}, "features must be"),
        ({"features": HOG()}, {}, "image_shape"),
        ({"features": lambda X: X[:1]}, {}, "one row an input"),
        ({"features": lambda X: X * np.nan}, {}, "NaN"),
        ({"image_shape": (3, 3)}, {}, "does not fit"),
        ({"transforms": T.rotations(degrees=5)}, {}, "image_shape"),
        ({"transforms": T.rotations(steps=4)}, {}, "image_shape"),
        ({"transforms": T.rotations(on=actions.Points()), "worst_fraction": 0.5}, {}, "continuous"),
        ({}, {"tracks": np.zeros(20, int)}, "different labels"),
        ({}, {"tracks": [1, 2]}, "one id for each"),
        ({}, {"tracks": np.full(20, np.nan)}, "-1 for no track"),
        ({}, {"sample_weight": -np.ones(20)}, "negative"),
    ],
)
def test_a_slip_is_named(settings, fit_options, cause):
    with pytest.raises(ValueError, match=cause):
        EquivariantSVC(**settings).fit(*table(2, count=20), **fit_options)


def test_images_of_another_size_are_refused():
    X, y = letters(8, seed=0)
    with pytest.raises(ValueError, match=r"\(16, 12\).*\(16, 16\)"):
        EquivariantSVC().fit(X, y).predict(X[:, :, :12])
