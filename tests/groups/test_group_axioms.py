"""The axioms, stated once and run on every group. Groups of integers must meet them exactly."""

import pickle

import numpy as np
import pytest
from scipy import stats
from symmetries import FINITE, seeded

from equisvm import groups
from equisvm.errors import EquisvmError

EVERY = [
    *FINITE,
    groups.Integers(),
    groups.Translations(),
    groups.SO2(),
    groups.Similarities(),
    groups.SO3(),
    groups.GL(1),
    groups.GL(4),
    groups.Lighting(),
    groups.Symmetric(50),
    groups.Cyclic(10**12),
    groups.from_permutations([np.roll(np.arange(15), 1), [1, 2, 0, *range(3, 15)]]),
    groups.Product(groups.SO3(), groups.Dihedral(5), groups.Integers()),
]
every_group = pytest.mark.parametrize("group", EVERY, ids=repr)
every_finite_group = pytest.mark.parametrize("group", FINITE, ids=repr)


def assert_same(group, a, b):
    b = np.broadcast_to(b, a.shape)
    if group.order is not None or group == groups.Integers():
        assert a.dtype.kind == "i"
        np.testing.assert_array_equal(a, b)
    elif group == groups.SO2():
        np.testing.assert_allclose((a - b + 180) % 360, 180, atol=1e-10)
    else:
        np.testing.assert_allclose(a, b, atol=1e-10)


@every_group
@seeded
def test_the_identity_changes_nothing(group, rng):
    a = group.sample(20, rng)
    assert_same(group, group.compose(group.identity, a), a)
    assert_same(group, group.compose(a, group.identity), a)


@every_group
@seeded
def test_an_inverse_undoes_from_either_side(group, rng):
    a = group.sample(20, rng)
    assert_same(group, group.compose(a, group.inverse(a)), group.identity)
    assert_same(group, group.compose(group.inverse(a), a), group.identity)


@every_group
@seeded
def test_composition_is_closed_and_associative(group, rng):
    a, b, c = (group.sample(20, rng) for _ in range(3))
    left = group.check(group.compose(group.compose(a, b), c))
    assert_same(group, left, group.compose(a, group.compose(b, c)))


@every_group
@seeded
def test_the_inverse_of_a_product_reverses_it(group, rng):
    a, b = group.sample(20, rng), group.sample(20, rng)
    assert_same(group, group.inverse(group.compose(a, b)), group.compose(group.inverse(b), group.inverse(a)))


@every_group
def test_batches_broadcast_and_agree_with_single_elements(group):
    a, b = group.sample(3, 0), group.sample(4, 1)
    products = group.compose(a[:, None], b)
    assert products.shape == (3, 4, *group.element_shape)
    assert_same(group, group.compose(a[2], b[1].tolist()), products[2, 1])
    assert_same(group, group.inverse(a[1]), group.inverse(a)[1])
    assert group.inverse(group.sample(0)).shape == (0, *group.element_shape)


@every_group
def test_a_seed_fixes_the_sample(group):
    np.testing.assert_array_equal(group.sample(5, 3), group.sample(5, random_state=3))
    assert group.sample(random_state=np.random.RandomState(0)).shape == group.element_shape
    assert group.order == 1 or (group.sample(20, 3) != group.sample(20, 4)).any()


@every_group
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_local_moves_stay_in_the_group(group, scale):
    a = group.sample(30, 0)
    moved = group.check(group.nearby(a, scale, np.random.default_rng(0)))
    assert moved.shape == a.shape
    assert (group.order or 3) <= 2 or (moved != a).any()


@every_group
def test_a_group_survives_pickling(group):
    copy = pickle.loads(pickle.dumps(group))
    assert (copy, hash(copy)) == (group, hash(group))
    assert EVERY.count(group) == 1


@every_group
@pytest.mark.parametrize("bad", ["a", None, [[1], [1, 2]]])
def test_what_is_not_an_array_of_numbers_is_refused(group, bad):
    with pytest.raises(EquisvmError, match="expected"):
        group.inverse(bad)
    with pytest.raises(EquisvmError, match="NaN"):
        group.inverse(group.identity * np.nan)


@every_finite_group
def test_the_elements_are_distinct_closed_and_numbered(group):
    elements = group.elements()
    assert len(np.unique(elements, axis=0)) == len(elements) == group.order
    np.testing.assert_array_equal(group.index(elements), np.arange(group.order))
    products = group.compose(elements[:, None], elements)
    np.testing.assert_array_equal(elements[group.index(products)], products)


@every_finite_group
def test_a_finite_group_samples_uniformly(group):
    counts = np.bincount(group.index(group.sample(200 * group.order, 0)), minlength=group.order)
    assert group.order == 1 or stats.chisquare(counts).pvalue > 1e-3
