import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from symmetries import blobs

from equisvm import HOG, CanonicalPose, GroupPooling, actions, groups
from equisvm import transforms as T
from equisvm.diagnostics import invariance_error
from equisvm.errors import EquisvmError

SQUARE = T.from_group(groups.Dihedral(4))
IMAGES = np.random.default_rng(0).random((12, 8, 8))


@pytest.mark.parametrize("transformer", [GroupPooling, CanonicalPose])
def test_scikit_learn_s_contract_holds(transformer):
    check_estimator(transformer(T.from_functions([np.positive, np.negative])), on_skip=None)


@pytest.mark.parametrize(("pooling", "reduce"), [("mean", np.mean), ("max", np.max)])
def test_pooling_is_over_every_copy_and_so_is_invariant(pooling, reduce):
    model = GroupPooling(SQUARE, HOG(cell=4), pooling).fit(IMAGES)
    copies = [np.rot90(side, turns, (1, 2)) for side in (IMAGES, IMAGES[:, ::-1]) for turns in range(4)]
    expected = reduce([HOG(cell=4).fit_transform(copy) for copy in copies], axis=0)
    np.testing.assert_allclose(model.transform(IMAGES), expected, atol=1e-6)
    assert invariance_error(model, IMAGES, SQUARE).worst < 1e-6
    assert len(model.get_feature_names_out()) == expected.shape[1]


def test_pooling_over_a_circle_is_its_integral():
    points = np.random.default_rng(0).normal(size=(9, 2))
    pooled = GroupPooling(T.rotations(on=actions.Points()), np.square, random_state=0).fit_transform(points)
    np.testing.assert_allclose(pooled[:, 0], np.square(points).sum(axis=1) / 2)


def test_a_feature_is_cloned_and_fitted():
    rows, given = IMAGES[:, 0], PCA(3)
    model = GroupPooling(T.from_group(groups.Cyclic(8), on=actions.Signals()), given, "max").fit(rows)
    assert not hasattr(given, "components_")
    np.testing.assert_allclose(model.transform(np.roll(rows, 3, axis=1)), model.transform(rows))


@pytest.mark.parametrize("template", [None, np.ones((8, 8))])
def test_the_canonical_pose_is_one_of_the_copies_and_is_invariant(template):
    images = IMAGES.round()  # Ties are likely between images of zeros and ones.
    model = CanonicalPose(SQUARE, template).fit(images)
    assert invariance_error(model, images, SQUARE).worst == 0
    moved = actions.Images().of(groups.Dihedral(4)).apply(model.elements(images), images)
    np.testing.assert_array_equal(model.transform(images), moved)


@pytest.mark.parametrize(
    ("group", "action", "shape"),
    [
        (groups.SO3(), actions.Points(), (6, 3)),
        (groups.Similarities(), actions.Points(), (6, 2)),
        (groups.Symmetric(50), actions.Columns(), (50,)),
        (groups.Lighting(), actions.Intensities(), (5, 5)),
    ],
    ids=repr,
)
def test_groups_that_cannot_be_listed_have_canonical_poses_that_tell_examples_apart(group, action, shape):
    x = np.random.default_rng(0).normal(size=(12, *shape))
    model = CanonicalPose(T.from_group(group, on=action)).fit(x[:6])
    canonical = model.transform(x)
    np.testing.assert_allclose(
        model.transform(action.of(group).apply(group.sample(12, 0), x)), canonical, atol=1e-8
    )
    assert (
        np.abs(canonical[:, None] - canonical).reshape(12, 12, -1).max(axis=2)[np.triu_indices(12, 1)].min()
        > 0.01
    )


def test_a_turned_image_comes_back_to_nearly_the_same_pose():
    rng = np.random.default_rng(0)
    images = np.array([blobs(48, rng) for _ in range(6)])
    model = CanonicalPose(T.rotations(), random_state=0).fit(images)
    degrees = rng.uniform(0, 360, 6)
    turned = actions.Images().of(groups.SO2()).apply(degrees, images)
    before, after = (groups.Similarities().parameters(model.elements(x)).degrees for x in (images, turned))
    np.testing.assert_allclose((degrees + after - before + 180) % 360, 180, atol=3)


@pytest.mark.parametrize("transformer", [GroupPooling, CanonicalPose])
def test_a_grid_search_over_flat_images_prefers_the_true_symmetry(transformer):
    y = np.tile(np.arange(12), 2)
    rows = SQUARE.copy(np.repeat([0, 5], 12), IMAGES[y]).reshape(24, 64)
    pipeline = make_pipeline(transformer(image_shape=(8, 8)), KNeighborsClassifier(1))
    grid = {f"{pipeline.steps[0][0]}__transforms": [None, SQUARE]}
    search = GridSearchCV(pipeline, grid, cv=[(np.arange(12), np.arange(12, 24))]).fit(rows, y)
    assert (search.best_index_, search.best_score_) == (1, 1)


MISTAKES = {
    '"mean" or "max"': lambda: GroupPooling(SQUARE, pooling="sum").fit(IMAGES),
    "a set of transforms": lambda: GroupPooling(groups.Dihedral(4)).fit(IMAGES),
    r"\(7, 7\) does not fit": lambda: CanonicalPose(SQUARE, image_shape=(7, 7)).fit(IMAGES),
    "template of shape": lambda: CanonicalPose(SQUARE, np.ones(3)).fit(IMAGES),
    "examples of shape": lambda: GroupPooling(SQUARE).fit(IMAGES).transform(IMAGES[..., :5]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_told_what_was_expected(message):
    with pytest.raises(EquisvmError, match=message):
        MISTAKES[message]()
