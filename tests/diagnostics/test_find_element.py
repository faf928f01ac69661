import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation
from symmetries import CUBE, blobs, seeded

from equisvm import actions, groups
from equisvm import transforms as T
from equisvm.diagnostics import find_element
from equisvm.errors import EquisvmError

POINTS = actions.Points()
element = groups.Similarities().element


@pytest.mark.parametrize(
    ("group", "action", "shape"),
    [
        (groups.Dihedral(4), actions.Images(), (6, 6, 3)),
        (CUBE, POINTS, (3,)),
        (groups.Translations(), POINTS, (2,)),
        (groups.SO2(), actions.Points(centre=(1, 2)), (5, 2)),
        (groups.Similarities(), POINTS, (5, 2)),
        (groups.SO3(), POINTS, (5, 3)),
        (groups.GL(3), POINTS, (5, 3)),
        (groups.Lighting(), actions.Intensities(), (5, 5)),
        (groups.Integers(), actions.Signals(), (2, 40)),
        (groups.Dihedral(10_000), actions.Signals(), (10_000,)),
        (groups.Cyclic(6000), actions.Signals(axis=1), (12_000, 2)),
        (groups.Symmetric(50), actions.Columns(block=2), (100,)),
        (groups.Symmetric(50), actions.Vertices(), (50, 3)),
        (groups.Symmetric(20), actions.Edges(), (20, 20)),
    ],
    ids=repr,
)
@seeded
def test_the_element_that_was_applied_is_found(group, action, shape, rng):
    first, g = rng.normal(size=shape), group.sample(random_state=rng)
    match = find_element(first, action.of(group).apply(g, first[None])[0], T.from_group(group, on=action))
    np.testing.assert_allclose(match.element, g, atol=1e-8)
    assert match.error < 1e-8


@seeded
def test_a_homography_is_found_from_four_points(rng):
    corners = np.array([[0, 0], [600, 0], [600, 400], [0, 400]])
    seen = corners + rng.uniform(-80, 80, (4, 2))
    assert find_element(corners, seen, T.from_group(groups.GL(3), on=POINTS)).error < 1e-6


def test_what_is_left_over_is_the_least_possible():
    first, second = np.random.default_rng(0).normal(size=(2, 9, 3))
    match = find_element(first, second, T.from_group(groups.SO3(), on=POINTS))
    assert match.error == pytest.approx(Rotation.align_vectors(second, first)[1])
    np.testing.assert_allclose(match.moved + match.residual, second)
    assert 0.5 < match.unexplained < 1


def test_ranges_are_searched_on_images():
    image = blobs(32, np.random.default_rng(0))
    seen = 1.3 * actions.Images().apply(element(degrees=71.3, mirror=True), image)
    match = find_element(image, seen, T.contrasts(2) * T.rotations() * T.mirrors())
    assert match.unexplained < 0.005


@pytest.mark.parametrize(
    ("group", "g"),
    [
        (groups.Translations(), [7.5, -11.25]),
        (groups.Similarities(), element(degrees=217, scale=1.3, shift=(4, -6), mirror=True)),
        (groups.GL(2), [[0.3, -1.1], [0.9, 0.1]]),
        (
            groups.GL(3),
            element(degrees=100, shift=(3, 2)) + np.array([[0, 0.1, 0], [0, 0, 0], [2e-3, -1e-3, 0]]),
        ),
    ],
    ids=lambda value: repr(value) if isinstance(value, groups.Group) else "",
)
def test_two_views_of_a_texture_are_registered(group, g):
    scene = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(160, 160)), 3)
    # Both are cut from a larger scene, so each shows parts that the other does not.
    first, second = (view[48:112, 44:116] for view in (scene, actions.Images().of(group).apply(g, scene)))
    found = find_element(first, second, T.from_group(group)).element
    probes = np.array([[-15, -15], [15, -15], [15, 15], [-15, 15]])
    np.testing.assert_allclose(
        POINTS.of(group).apply(found, probes), POINTS.of(group).apply(g, probes), atol=0.3
    )


def test_another_picture_is_not_explained_and_a_blank_one_does_no_harm():
    first, second = (ndimage.gaussian_filter(x, 1) for x in np.random.default_rng(0).normal(size=(2, 32, 32)))
    similarities = T.from_group(groups.Similarities())
    assert find_element(first, second, similarities).unexplained > 0.6
    assert find_element(np.zeros((8, 8)), np.zeros((8, 8)), similarities).error == 0


def test_observations_must_be_alike_in_shape_and_finite():
    with pytest.raises(EquisvmError, match="of one shape"):
        find_element(np.ones((4, 4)), np.ones((4, 5)), T.mirrors())
    with pytest.raises(EquisvmError, match="no NaN"):
        find_element([1, np.nan], [1, 2], T.mirrors(on=POINTS))
