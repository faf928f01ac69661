import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import linalg, signal
from symmetries import FINITE, NOT_COMMUTING, seeded

from equisvm import actions, convolve
from equisvm.errors import EquisvmError
from equisvm.groups import SO2, Cyclic, Dihedral, Integers, Product, Symmetric

PERIODS = [(2,) * 6, (9, 2, 1, 3), (3, 4, 3, 5), (10, 9)]
GROUPS = FINITE + [Product(*map(Cyclic, periods)) for periods in PERIODS]


def by_definition(f, g, group):
    """Σ_v f(xv⁻¹) g(v), looking elements up in their list."""
    elements = group.elements()
    place = {element.tobytes(): number for number, element in enumerate(elements)}
    quotients = (group.compose(x, group.inverse(elements)) for x in elements)
    return np.array([f[[place[element.tobytes()] for element in row]] @ g for row in quotients])


@pytest.mark.parametrize("group", GROUPS, ids=repr)
def test_it_is_the_sum_for_real_complex_whole_and_sparse_functions(group):
    f, g, h = np.random.default_rng(0).normal(size=(3, group.order))
    for pair in [(f, g), (f + 1j * h, g), (f, g * (g > 0.5)), (f * (f > 0.5), g), (f, 0 * g)]:
        np.testing.assert_allclose(convolve(*pair, group), by_definition(*pair, group), atol=1e-10)
    f, g = np.int16([99 * f, 99 * g])
    np.testing.assert_array_equal(convolve(f, g, group), by_definition(f.astype(int), g, group))


@seeded
def test_any_product_of_cycles_agrees_with_numpy_s_fft(rng):
    for count in range(1, 7):
        periods = rng.choice([1, 2, 2, 3, 4, 4, 5, 8, 9], count).tolist()
        f, g = rng.normal(size=(2, *periods))
        expected = np.fft.ifftn(np.fft.fftn(f) * np.fft.fftn(g)).real.ravel()
        found = convolve(f.ravel(), g.ravel(), Product(*map(Cyclic, periods)))
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("group", [Cyclic(6), Dihedral(5), Symmetric(3), Integers()], ids=repr)
@pytest.mark.parametrize("batch", [1, 9])
def test_batches_broadcast_and_channels_are_summed(group, batch):
    rng, order = np.random.default_rng(0), group.order or 5
    f, g = rng.normal(size=(batch, 3, order)), rng.normal(size=(2, 3, order))
    each = np.array([[[convolve(*pair, group) for pair in zip(x, k, strict=True)] for k in g] for x in f])
    np.testing.assert_allclose(convolve(f[:, None], g, group), each, atol=1e-12)
    np.testing.assert_allclose(convolve(f, g, group, channels=True), each.sum(axis=2), atol=1e-12)
    assert convolve(np.float32(f), np.float32(g[0]), group).dtype == np.float32
    assert convolve(f[:0], g, group, channels=True).shape == (0, 2, each.shape[-1])


@seeded
def test_on_the_integers_it_is_the_ordinary_convolution(rng):
    f, g = rng.integers(-9, 9, rng.integers(1, 50)), rng.integers(-9, 9, rng.integers(1, 50))
    np.testing.assert_array_equal(convolve(f, g, Integers()), np.convolve(f, g))


def test_a_large_product_of_cycles_needs_no_table():
    f, g = np.random.default_rng(0).normal(size=(512, 512)), np.zeros((512, 512))
    g[np.ix_([-1, 0, 1], [-1, 0, 1])] = kernel = np.arange(9).reshape(3, 3)
    tracemalloc.start()
    result = convolve(f.ravel(), g.ravel(), Product(Cyclic(512), Cyclic(512)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * f.nbytes
    np.testing.assert_allclose(result, signal.convolve2d(f, kernel, "same", "wrap").ravel(), atol=1e-10)


@pytest.mark.parametrize("group", NOT_COMMUTING, ids=repr)
def test_the_equivariant_maps_are_exactly_the_convolutions(group):
    """Solve A·P_g = P_g·A for every g, with P_g made from the group's products alone."""
    elements, eye = group.elements().reshape(group.order, -1), np.eye(group.order)
    constraints = []
    for g in group.elements():
        moved = group.compose(g, group.elements()).reshape(elements.shape)
        shift = (elements[:, None] == moved).all(axis=2).astype(float)
        constraints.append(np.kron(eye, shift.T) - np.kron(shift, eye))
    stacked = np.vstack(constraints)
    null_space = linalg.null_space(stacked.T @ stacked)
    assert null_space.shape[1] == group.order

    convolutions = np.transpose([convolve(eye, impulse, group).T.ravel() for impulse in eye])
    assert np.linalg.matrix_rank(convolutions) == group.order
    np.testing.assert_allclose(null_space @ (null_space.T @ convolutions), convolutions, atol=1e-10)
    # With the filter on the wrong side the maps are others, so the order of the sum is under test.
    wrong_side = np.transpose([convolve(impulse, eye, group).T.ravel() for impulse in eye])
    assert np.abs(stacked @ wrong_side).max() > 0.5


@pytest.mark.parametrize("group", NOT_COMMUTING, ids=repr)
@seeded
def test_it_commutes_with_the_action_on_functions(group, rng):
    (f, g), u, action = rng.normal(size=(2, group.order)), group.sample(4, rng), actions.Functions().of(group)
    moved_first = convolve(action.apply(u, f), g, group)
    np.testing.assert_allclose(moved_first, action.apply(u, convolve(f, g, group)), atol=1e-12)


@pytest.mark.parametrize(
    ("f", "g", "group", "message"),
    [
        (np.ones(5), np.ones(6), Cyclic(6), "one value for each element of Cyclic"),
        (np.ones((2, 3)), np.ones((4, 3)), Cyclic(3), "broadcast"),
        ([1, np.nan], [1, 0], Cyclic(2), "finite"),
        ([1], [1], SO2(), "is infinite"),
        ([], [1], Integers(), "some values"),
        (*itertools.repeat(np.ones(362880), 2), Symmetric(9), "fewer non-zero values"),
    ],
)
def test_a_mistake_is_told_what_was_expected(f, g, group, message):
    with pytest.raises(EquisvmError, match=message):
        convolve(f, g, group)
