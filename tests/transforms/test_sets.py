import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from symmetries import blobs

from equisvm import actions, groups
from equisvm import transforms as T
from equisvm.errors import EquisvmError

similarities = groups.Similarities()
SWAP = {"left": "right", "right": "left"}
IMAGES = np.random.default_rng(0).random((5, 12, 12))
LISTED = [
    T.rotations(degrees=(-15, 15), steps=3) * T.shifts(pixels=1),
    T.scalings(factors=1.25, steps=3) * T.contrasts(factors=2, steps=2) * T.mirrors(),
    T.from_functions([np.negative, np.sqrt]) * T.from_group(groups.Dihedral(3)),
    (T.mirrors() * T.brightnesses(levels=1, steps=2)).weighted([1, 2, 3, 4]),
    T.mirrors().acting_on_labels(lambda g: SWAP if g[0, 0] < 0 else {}).weighted(lambda g: 2 + g[0, 0]),
]
SEARCHED = [
    T.rotations(),
    T.mirrors() * T.shifts(pixels=1.5, continuous=True) * T.scalings(factors=(0.9, 1.2)),
    T.from_group(groups.Symmetric(12), on=actions.Columns()),
    T.from_group(groups.Dihedral(4), search=True).weighted(np.sum),
]


def angles(transforms):
    return similarities.parameters(transforms.elements).degrees.round(9).tolist()


def test_a_grid_includes_its_ends_and_a_circle_counts_them_once():
    assert angles(T.rotations(degrees=(-15, 15), steps=3)) == angles(T.rotations(15, 3)) == [-15, 0, 15]
    assert angles(T.rotations(steps=4)) == [0, 90, 180, -90]
    assert angles(T.rotations(degrees=(-180, 180), steps=4)) == [180, -90, 0, 90]
    assert angles(T.rotations(degrees=(10, 30), steps=1)) == [20]
    assert similarities.parameters(T.scalings(factors=2, steps=3).elements).scale.tolist() == [0.5, 1, 2]
    shifts = T.shifts(pixels=3).elements[:, :2, 2].tolist()
    assert shifts == [[x, y] for y in range(-3, 4) for x in range(-3, 4)]


def test_a_product_applies_its_right_factor_first():
    product = T.rotations(steps=4, on=actions.Points()) * T.shifts(pixels=1, on=actions.Points())
    assert len(product) == 36
    np.testing.assert_array_equal(product.copy(1 * 9 + 5, [[2, 0]]), [[0, 3]])
    np.testing.assert_array_equal(product.elements[1 * 9 + 5] @ [2, 0, 1], [0, 3, 1])


def test_moves_of_the_plane_resample_once_and_enclose_once():
    there_and_back = T.rotations((-45, -45), steps=1) * T.from_group(groups.Cyclic(8)).weighted(np.ones(8))
    np.testing.assert_array_equal(there_and_back.copy(1, IMAGES), IMAGES)
    box = there_and_back.apply(there_and_back.codes[1], [[0, 0, 4, 2]], on=actions.Boxes())
    np.testing.assert_allclose(box, [[0, 0, 4, 2]], atol=1e-12)


def test_the_same_elements_move_outputs_and_lighting_does_not():
    transforms = T.contrasts((2, 2), steps=1) * T.rotations(steps=4)
    moved = transforms.apply(transforms.codes[1], [[8, 6, 0, 3]], on=actions.Poses(centre=(6, 6)))
    np.testing.assert_array_equal(moved, [[6, 8, 90, 3]])
    np.testing.assert_array_equal(transforms.copy(0, IMAGES), 2 * IMAGES)


@pytest.mark.parametrize("transforms", LISTED, ids=repr)
def test_a_copy_for_each_example_is_the_same_as_one_at_a_time(transforms):
    numbers = np.random.default_rng(0).integers(len(transforms), size=len(IMAGES))
    apart = [transforms.copy(number, IMAGES)[place] for place, number in enumerate(numbers)]
    np.testing.assert_allclose(transforms.copy(numbers, IMAGES), apart, atol=1e-12)
    assert len(transforms.elements) == len(transforms.weights) == len(transforms)
    np.testing.assert_array_equal(transforms.number_of(transforms.codes), range(len(transforms)))


@pytest.mark.parametrize("transforms", LISTED + SEARCHED, ids=repr)
def test_a_set_is_a_value_that_scikit_learn_can_copy(transforms):
    assert pickle.loads(pickle.dumps(transforms)) == clone(transforms, safe=False) == transforms
    assert hash(clone(transforms, safe=False)) == hash(transforms)
    assert (LISTED + SEARCHED).count(transforms) == 1
    assert [*ParameterGrid({"transforms": [None, transforms]})][1]["transforms"] is transforms
    assert transforms


@pytest.mark.parametrize("transforms", [*LISTED[:2], *LISTED[3:4], *SEARCHED[:3]], ids=repr)
def test_the_repr_builds_the_set_again(transforms):
    assert eval(repr(transforms), {**vars(groups), **vars(actions), **vars(T)}) == transforms


@pytest.mark.parametrize("transforms", [*LISTED[:2], *SEARCHED], ids=repr)
def test_the_first_start_is_nearest_to_the_identity(transforms):
    starts = transforms.start(40, np.random.default_rng(0))
    assert starts.shape == (40, transforms.code_size)
    image = blobs(12, np.random.default_rng(0))[None]
    first = transforms.apply(starts[0], image)
    np.testing.assert_allclose(first / first.max(), image)


def test_weights_multiply_and_may_depend_on_the_element():
    turns = T.rotations(60, steps=3).weighted(lambda g: g[0, 0])
    np.testing.assert_allclose((T.mirrors().weighted([1, 4]) * turns).weights, [0.5, 1, 0.5, 2, 4, 2])
    continuous = T.rotations(60).weighted(lambda g: g[0, 0])
    codes = continuous.start(9, np.random.default_rng(0))
    np.testing.assert_array_equal(continuous.weight(codes), continuous.element(codes)[:, 0, 0])


def test_labels_change_in_the_order_of_the_product():
    mirrors = T.mirrors().acting_on_labels([{}, SWAP])
    turns = T.rotations(steps=2).acting_on_labels([{}, {"left": "up"}])
    product = turns * mirrors
    labels = np.array(["left", "right", "up"])
    assert product.move_labels(product.codes[3], labels).tolist() == ["right", "up", "up"]
    assert product.move_labels(product.codes[:3], labels).tolist() == ["left", "left", "up"]
    assert mirrors.label_table(mirrors.codes, labels).tolist() == [[0, 1, 2], [1, 0, 2]]


def test_changed_labels_are_neither_cut_short_nor_turned_into_text():
    mirrors = T.mirrors().acting_on_labels([{"left": "right", 6: 900}, {6: "nine"}])
    assert mirrors.move_labels(mirrors.codes[0], ["left"]).tolist() == ["right"]
    assert mirrors.move_labels(mirrors.codes[0], np.uint8([6, 1])).tolist() == [900, 1]
    assert mirrors.move_labels(mirrors.codes[1], [6, 1]).tolist() == ["nine", 1]


def test_functions_add_no_identity_and_cannot_spoil_their_input():
    def double_in_place(batch):
        batch *= 2
        return batch

    rows = np.ones((2, 3))
    transforms = T.from_functions([double_in_place])
    assert (len(transforms), transforms.copy(0, rows).sum(), rows.sum()) == (1, 12, 6)


def test_only_a_small_group_is_listed():
    assert len(T.from_group(groups.Symmetric(7), on=actions.Columns())) == 5040
    with pytest.raises(TypeError, match="searched"):
        len(T.from_group(groups.Symmetric(8), on=actions.Columns()))


MISTAKES = {
    "low ≤ high": lambda: T.rotations(degrees=(10, -10)),
    "at most 360": lambda: T.rotations(degrees=200),
    "steps to be a whole number": lambda: T.rotations(steps=0),
    "factors above 0": lambda: T.scalings(factors=(0, 2)),
    "f ≥ 1": lambda: T.scalings(factors=0.1),
    "does not move images": lambda: T.from_group(groups.Symmetric(10**7)),
    "may be one colour image": lambda: T.mirrors().copy(1, np.ones((20, 12, 3))),
    r"use copy\(number, X\)": lambda: T.rotations().apply(30, IMAGES),
    "whole pixels": lambda: T.shifts(pixels=0.5),
    "Call it": lambda: T.mirrors(on=actions.Points),
    "on the plane": lambda: T.rotations(on=actions.Signals()),
    "is empty": lambda: T.from_functions([]),
    "a batch to a batch": lambda: T.from_functions([np.sum]).copy(0, IMAGES),
    "too many to list": lambda: T.from_group(groups.Symmetric(50), on=actions.Columns(), search=False),
    "Use fewer steps": lambda: (T.shifts(1000) * T.shifts(1000)).elements,
    "Expected 2 weights": lambda: T.mirrors().weighted([1]),
    "not negative": lambda: T.mirrors().weighted([1, -1]),
    "function of the element": lambda: T.rotations().weighted([1]),
    "list of 2 dictionaries": lambda: T.mirrors().acting_on_labels(SWAP),
    "a label to 'right'": lambda: LISTED[4].label_table(LISTED[4].codes, ["left", "up"]),
    "from 0 to 1": lambda: T.mirrors().copy(2, IMAGES),
    r"on=actions\.Points": lambda: T.mirrors().copy(1, np.ones((3, 2))),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_told_what_was_expected(message):
    with pytest.raises(EquisvmError, match=message):
        MISTAKES[message]()
