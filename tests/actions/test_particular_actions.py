import numpy as np
import pytest
from scipy import ndimage
from symmetries import CUBE, blobs, seeded

from equisvm import actions, boxes, groups
from equisvm.errors import EquisvmError

element = groups.Similarities().element


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64, np.int64, bool])
@pytest.mark.parametrize("shape", [(6, 6), (41, 41, 3)])
def test_quarter_turns_mirrors_and_whole_shifts_are_exact(dtype, shape):
    image = np.random.default_rng(0).uniform(0, 255 if dtype is not bool else 2, shape).astype(dtype)
    turned = actions.Images().apply(element(degrees=90), image)
    np.testing.assert_array_equal(turned, np.rot90(image, -1))  # Clockwise.
    assert turned.dtype == dtype or dtype in (np.int64, bool)
    np.testing.assert_array_equal(actions.Images().apply(element(mirror=True), image), image[:, ::-1])
    np.testing.assert_array_equal(
        actions.Images().apply(element(shift=(2, 1)), image)[1:, 2:], image[:-1, :-2]
    )


@pytest.mark.parametrize(
    ("border", "mode"),
    [("edge", "nearest"), ("constant", "grid-constant"), ("wrap", "grid-wrap"), ("reflect", "reflect")],
)
@seeded
def test_resampling_agrees_with_scipy(border, mode, rng):
    image, fill = rng.random((31, 44)), 0.7 * (border == "constant")
    viewpoint = groups.Similarities().sample(random_state=rng) + np.outer([0, 0, 0.002], [1, -1, 0])
    rows, columns = np.indices(image.shape)
    x, y, depth = np.linalg.solve(viewpoint, [columns.ravel() - 21.5, rows.ravel() - 15, np.ones(image.size)])
    expected = ndimage.map_coordinates(
        image, [y / depth + 15, x / depth + 21.5], order=1, mode=mode, cval=fill
    )
    moved = actions.Images(border=border, fill=fill).apply(viewpoint, image)
    np.testing.assert_allclose(moved.ravel(), expected, atol=1e-8)


def test_bytes_are_rounded_and_channels_move_alike():
    image = np.random.default_rng(0).integers(256, size=(20, 20, 3), dtype=np.uint8)
    planes = actions.Images().apply(element(degrees=33), np.moveaxis(image, 2, 0).astype(float))
    assert (
        np.abs(actions.Images().apply(element(degrees=33), image) - np.moveaxis(planes, 0, 2)).max() < 0.501
    )


@pytest.mark.parametrize("border", ["edge", "constant", "wrap", "reflect"])
def test_a_horizon_across_the_image_gives_finite_pixels(border):
    moved = actions.Images(border=border).apply([[1, 0, 0], [0, 1, 0], [0.5, 0, 1]], np.ones((9, 9)))
    assert 0 <= moved.min() <= moved.max() <= 1 + 1e-9


@pytest.mark.parametrize("centre", [None, (30, 35)])
def test_a_point_follows_its_image(centre):
    def centroid(image):
        return np.array(ndimage.center_of_mass(image))[::-1] + 0.5

    image, g = blobs(64, np.random.default_rng(0), reach=0.12), element(40, 0.8, (3, -2), mirror=True)
    expected = actions.Points(centre or (32, 32)).apply(g, centroid(image))
    np.testing.assert_allclose(centroid(actions.Images(centre).apply(g, image)), expected, atol=0.02)


@seeded
def test_oriented_boxes_and_poses_move_as_their_points(rng):
    g, box = groups.Similarities().sample(random_state=rng), boxes.normalised(rng.uniform(1, 99, 5))
    corners = actions.Points().apply(g, boxes.corners(box))
    found = boxes.corners(actions.OrientedBoxes().apply(g, box))
    assert np.abs(found[:, None] - corners).max(axis=2).min(axis=0).max() < 1e-9

    def tip(pose):
        return pose[:2] + pose[3] * np.array([np.cos(np.radians(pose[2])), np.sin(np.radians(pose[2]))])

    pose = rng.uniform(1, 359, 4)
    np.testing.assert_allclose(tip(actions.Poses().apply(g, pose)), actions.Points().apply(g, tip(pose)))


def test_signals_are_reversed_and_then_rolled():
    signal = np.arange(12)
    np.testing.assert_array_equal(actions.Signals().apply(-5, signal), np.roll(signal, -5))
    moved = actions.Signals().of(groups.Dihedral(4)).apply([1, 1], signal)
    np.testing.assert_array_equal(moved, np.roll(signal[::-1], 3))
    assert actions.Signals().of(groups.SO2()).apply(45, signal)[3] == 1.5


def test_blocks_and_values_go_where_the_permutation_says():
    assert actions.Columns([1, 2, 3, 4, 5, 6], block=2).apply([1, 2, 0], list("abcdefg")).tolist() == list(
        "afgbcde"
    )
    assert actions.Values([1, 2, 3], columns=[0, 1]).apply([1, 2, 0], [[3, 9, 3]]).tolist() == [[1, 9, 3]]
    assert actions.Values(["up", "down"]).apply([1, 0], ["up"]).tolist() == ["down"]


def test_values_of_mixed_types_keep_their_types():
    assert actions.Values([1, "ace"]).apply([1, 0], [1, "ace", 7]).tolist() == ["ace", 1, 7]


@seeded
def test_values_on_vertices_and_edges_move_together(rng):
    adjacency, p = rng.random((3, 6, 6)), groups.Symmetric(6).sample(3, rng)
    moved = actions.Edges().apply(p, adjacency)
    assert moved[0, p[0, 1], p[0, 4]] == adjacency[0, 1, 4]
    np.testing.assert_allclose(moved.sum(axis=2), actions.Vertices().apply(p, adjacency.sum(axis=2)))
    edges = np.argwhere(~np.eye(6, dtype=bool))
    listed = actions.Edges(edges, directed=True).apply(p, adjacency[:, *edges.T])
    np.testing.assert_array_equal(listed, moved[:, *edges.T])


def test_an_element_moves_an_impulse_on_the_group_by_left_multiplication():
    group = groups.Symmetric(3)
    u, v = group.elements()[[1, 3]]
    moved = actions.Functions().of(group).apply(v, np.eye(6)[group.index(u)])
    assert moved.argmax() == group.index(group.compose(v, u)) != group.index(group.compose(u, v))


@pytest.mark.parametrize(
    ("group", "action", "x", "copies"),
    [
        (CUBE, actions.Points(), [1, 0, 0], 6),
        (CUBE, actions.Points(), [1, 1, 1], 8),
        (CUBE, actions.Points(), [1, 2, 3], 24),
        (groups.Dihedral(6), actions.Points(), [0.5, 0.75**0.5], 6),
        (groups.Dihedral(4), actions.Images(), np.eye(5), 2),
        (groups.Cyclic(12), actions.OrientedBoxes(), [0, 0, 4, 2, 0], 6),
        (groups.Cyclic(12), actions.OrientedBoxes(), [0, 0, 2, 2, 0], 3),
        (groups.Symmetric(6), actions.Columns(), list("banana"), 60),
        (groups.Symmetric(4), actions.Trivial(), [1.0], 1),
    ],
)
def test_orbit_and_stabiliser_multiply_to_the_order(group, action, x, copies):
    orbit = actions.orbit(group, action, x)
    assert len(orbit) == len(np.unique(orbit, axis=0)) == copies
    assert len(actions.stabiliser(group, action, x)) * copies == group.order


SHEAR = [[1, 1], [0, 1]]
MISTAKES = {
    "not singular": lambda: actions.Images().apply(np.zeros((3, 3)), np.ones((4, 4))),
    "NaN": lambda: actions.Points().apply(np.full((3, 3), np.nan), [1, 2]),
    r"action\.of\(group\)": lambda: actions.Points().apply(30, [1, 2]),
    "does not move points in 2": lambda: actions.Points().of(groups.SO3()).apply(np.eye(3), [1, 2]),
    "does not permute": lambda: actions.Columns().of(groups.SO2()).apply(0, [1, 2]),
    "one for each example": lambda: actions.Points().apply(element([1, 2, 3]), np.ones((2, 2))),
    "Expected images": lambda: actions.Images().apply(np.eye(3), np.ones(5)),
    "border to be one of": lambda: actions.Images(border="zero"),
    "can hold": lambda: actions.Images(border="constant", fill=-1).apply(SHEAR, np.ones((2, 2), np.uint8)),
    "rows of": lambda: actions.Boxes().apply(np.eye(3), np.ones((2, 5))),
    "only by similarities": lambda: actions.Poses().apply(SHEAR, np.ones(4)),
    "Expected 5 columns": lambda: actions.Columns().of(groups.Cyclic(5)).apply(1, np.ones((2, 10))),
    "each column once": lambda: actions.Columns([[0, 1], [1, 2]]),
    "at least 8 columns": lambda: actions.Columns([0, 7]).apply([1, 0], np.ones((2, 3))),
    "entries like 'a'": lambda: actions.Values(["a", "b"]).apply([1, 0], [1, 2]),
    "symmetry of the graph": lambda: actions.Edges([(0, 1), (1, 2)]).apply([1, 0, 2], [5, 6]),
    "Cyclic, Dihedral or SO2": lambda: actions.Signals().of(groups.SO3()),
    "a Product of 2": lambda: actions.Together(actions.Points(), actions.Points()).of(groups.SO2()),
    "for each element of": lambda: actions.Functions().of(groups.Cyclic(3)).apply(1, np.ones(4)),
    r"Write Signals\(\).of\(Cyclic\(4\)\)": lambda: actions.Signals(groups.Cyclic(4)),
    "fill to be one number": lambda: actions.Images(border="constant", fill=(255, 0, 0)),
    "need an image_shape": lambda: actions.orbit(groups.Dihedral(4), actions.Images(), np.ones(64)),
    "finite group": lambda: actions.orbit(groups.SO2(), actions.Points(), [1, 0]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_told_what_was_expected(message):
    with pytest.raises(EquisvmError, match=message):
        MISTAKES[message]()
