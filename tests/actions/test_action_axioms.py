"""The axioms e·x = x and (gh)·x = g·(h·x), stated once and run on every action."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from symmetries import ALTERNATING_4, CUBE, NOT_COMMUTING, QUATERNIONS, blobs, seeded

from equisvm import actions, boxes
from equisvm.groups import (
    GL,
    SO2,
    SO3,
    Cyclic,
    Dihedral,
    Integers,
    Lighting,
    Product,
    Similarities,
    Symmetric,
    Translations,
)

COUNT = 6
EXACT, ROUNDING = 0, 1e-8
# Of the peak, for a picture whose blobs have a deviation of 3.8 pixels and stay inside its border.
RESAMPLED = 0.03


class Case(NamedTuple):
    action: actions.Action
    data: Callable
    tolerance: float
    sample: Callable | None = None

    def elements(self, rng):
        return self.sample(rng) if self.sample else self.action.group.sample(COUNT, rng)


def normal(*shape):
    return lambda rng: rng.normal(size=(COUNT, *shape))


def whole(*shape, high=5, dtype=int):
    return lambda rng: rng.integers(high, size=(COUNT, *shape)).astype(dtype)


def pictures(rng):
    return np.array([blobs(64, rng, reach=0.1) for _ in range(COUNT)])


def waves(rng):
    return np.sin(np.arange(50) * 2 * np.pi / 50 + rng.uniform(0, 7, (COUNT, 1)))


def poses(rng):
    return rng.uniform(1, 359, (COUNT, 4))


def oriented(rng):
    return boxes.normalised(rng.uniform(1, 179, (COUNT, 3, 5)))


def upright(rng):
    return boxes.enclosing(rng.integers(50, size=(COUNT, 3, 2)))


def whole_shifts(rng):
    return rng.integers(-9, 9, (COUNT, 2))


def mild_similarities(rng):
    scales, mirrors = rng.uniform(0.9, 1.1, COUNT), rng.random(COUNT) < 0.5
    return Similarities().element(rng.uniform(0, 360, COUNT), scales, rng.normal(size=(COUNT, 2)), mirrors)


def mild_viewpoints(rng):
    return np.eye(3) + rng.uniform(-1, 1, (COUNT, 3, 3)) * [[0.1, 0.1, 1], [0.1, 0.1, 1], [0.003, 0.003, 0]]


RING = [(0, 1), (2, 1), (2, 3), (3, 4), (0, 4)]
HANDS = actions.Together(actions.Columns(block=2), actions.Values([1, 2, 3, 4], columns=[0, 2, 4, 6, 8]))
CASES = [
    Case(actions.Points().of(Dihedral(4)), whole(3, 2), EXACT),
    Case(actions.Points().of(CUBE), whole(3), EXACT),
    Case(actions.Points().of(Symmetric(3)), whole(3), EXACT),
    *(
        Case(actions.Points(centre=(1, 2)).of(group), normal(4, 2), ROUNDING)
        for group in (Cyclic(5), Dihedral(7), Translations(), SO2(), Similarities(), GL(2))
    ),
    Case(actions.Points().of(GL(3)), normal(2), ROUNDING, mild_viewpoints),
    Case(actions.Points().of(GL(3)), normal(5, 3), ROUNDING),
    Case(actions.Points().of(SO3()), normal(5, 3), ROUNDING),
    Case(actions.Images().of(Dihedral(4)), normal(7, 7), EXACT),
    Case(actions.Images().of(Dihedral(4)), whole(40, 40, 3, high=256, dtype=np.uint8), EXACT),
    Case(actions.Images().of(Dihedral(2)), normal(5, 8, 2), EXACT),
    Case(actions.Images(border="wrap").of(Translations()), normal(5, 8), EXACT, whole_shifts),
    *(
        Case(actions.Images().of(group), pictures, RESAMPLED)
        for group in (SO2(), Dihedral(5), Translations())
    ),
    Case(actions.Images().of(Similarities()), pictures, RESAMPLED, mild_similarities),
    Case(actions.Images().of(GL(3)), pictures, RESAMPLED, mild_viewpoints),
    Case(actions.Intensities().of(Lighting()), normal(4, 4, 3), ROUNDING),
    Case(actions.Boxes(centre=(25, 25)).of(Dihedral(4)), upright, EXACT),
    Case(actions.Boxes().of(Translations()), upright, ROUNDING),
    Case(actions.OrientedBoxes(centre=(3, 4)).of(Similarities()), oriented, ROUNDING),
    Case(actions.Poses(centre=(3, 4)).of(Similarities()), poses, ROUNDING),
    *(
        Case(actions.Signals().of(group), normal(2, 12), EXACT)
        for group in (Integers(), Cyclic(4), Dihedral(12))
    ),
    Case(actions.Signals(axis=1).of(Dihedral(3)), whole(6, 2), EXACT),
    *(Case(actions.Signals().of(group), waves, 0.01) for group in (SO2(), Dihedral(7))),
    Case(actions.Columns().of(Symmetric(50)), normal(50), EXACT),
    Case(actions.Columns().of(QUATERNIONS), normal(8), EXACT),
    Case(actions.Columns([[0, 7], [5, 2], [3, 4], [8, 1]]).of(ALTERNATING_4), normal(10), EXACT),
    Case(actions.Values(["1", "2", "3"]).of(Dihedral(3)), whole(4, dtype="U1"), EXACT),
    Case(HANDS.of(Product(Symmetric(5), Symmetric(4))), whole(10), EXACT),
    Case(actions.Vertices().of(Symmetric(5)), normal(5, 3), EXACT),
    Case(actions.Edges().of(Symmetric(5)), normal(5, 5, 2), EXACT),
    Case(actions.Edges(RING).of(Dihedral(5)), normal(5), EXACT),
    *(Case(actions.Functions().of(group), normal(2, group.order), EXACT) for group in NOT_COMMUTING),
    Case(actions.Trivial().of(SO3()), normal(3), EXACT),
]
every_action = pytest.mark.parametrize("case", CASES, ids=lambda case: repr(case.action))


def assert_close(found, expected, tolerance):
    assert found.shape == expected.shape
    if tolerance == EXACT:
        np.testing.assert_array_equal(found, expected)
    else:
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@every_action
@seeded
def test_the_identity_moves_nothing(case, rng):
    x = case.data(rng)
    assert_close(case.action.apply(case.action.group.identity, x), x, min(case.tolerance, ROUNDING))


@every_action
@seeded
def test_a_product_acts_as_its_factors_in_turn(case, rng):
    action, x, g, h = case.action, case.data(rng), case.elements(rng), case.elements(rng)
    at_once = action.apply(action.group.compose(g, h), x)
    assert_close(action.apply(g, action.apply(h, x)), at_once, case.tolerance)


@every_action
def test_an_element_for_each_example_is_the_same_as_one_at_a_time(case):
    rng = np.random.default_rng(0)
    x, g = case.data(rng), case.elements(rng)
    before = x.copy()
    together = case.action.apply(g, x)
    apart = np.array([case.action.apply(g[place], x)[place] for place in range(COUNT)])
    assert_close(together, apart, min(case.tolerance, ROUNDING))
    np.testing.assert_array_equal(x, before)
    assert isinstance(case.action, actions.Trivial) or (together != x).any()
    assert case.action.apply(g[0], x[:0]).shape == x[:0].shape


@seeded
def test_an_upright_box_moves_as_its_corners_and_is_enclosed_last(rng):
    group, x = Similarities(), upright(rng)
    g, h = group.sample(COUNT, rng), group.sample(COUNT, rng)
    corners = actions.Points().apply(g, actions.Boxes().corners(h, x))
    assert_close(actions.Boxes().apply(group.compose(g, h), x), boxes.enclosing(corners), ROUNDING)
