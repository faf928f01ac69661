import numpy as np
import pytest
from scipy import sparse
from symmetries import NOT_COMMUTING

from equisvm import convolve
from equisvm.convolution import NotEquivariantError, find_filter, nearest_equivariant
from equisvm.errors import EquisvmError
from equisvm.groups import Cyclic, Dihedral, Integers

every_group = pytest.mark.parametrize("group", [*NOT_COMMUTING, Cyclic(5)], ids=repr)


def matrix_of(g, group):
    return convolve(np.eye(group.order), g, group).T


@every_group
def test_the_filter_comes_back_from_a_matrix_or_a_function(group):
    g = np.random.default_rng(0).normal(size=group.order)
    matrix = matrix_of(g, group)
    for form in (matrix, matrix.astype(np.float32), sparse.csr_array(matrix), lambda f: matrix @ f):
        np.testing.assert_allclose(find_filter(form, group), g, atol=1e-6)


def test_a_filter_with_channels_comes_back():
    group, g = Dihedral(3), np.random.default_rng(0).normal(size=(2, 3, 6))
    matrix = convolve(np.eye(18).reshape(18, 3, 6), g, group, channels=True).reshape(18, 12).T
    for form in (matrix, nearest_equivariant(matrix, group, channels=3)):
        np.testing.assert_allclose(find_filter(form, group, channels=3), g)


@every_group
def test_the_nearest_map_is_the_least_squares_convolution(group):
    matrix = np.random.default_rng(0).normal(size=(group.order, group.order))
    basis = np.transpose([matrix_of(impulse, group).ravel() for impulse in np.eye(group.order)])
    expected, (squared_misfit,), _, _ = np.linalg.lstsq(basis, matrix.ravel())
    nearest = nearest_equivariant(matrix, group)
    np.testing.assert_allclose(nearest.filter, expected)
    assert nearest.distance == pytest.approx(squared_misfit**0.5 / np.linalg.norm(matrix))
    with pytest.raises(NotEquivariantError, match=f"{100 * nearest.distance:.3g}%") as raised:
        find_filter(matrix, group)
    assert raised.value.distance == nearest.distance


def test_a_large_map_is_probed():
    group = Cyclic(20_000)
    found = find_filter(lambda f: np.roll(f, 2) - f, group)
    assert (found[:3].tolist(), np.abs(found).sum()) == ([-1, 0, 1], 2)
    gains = 1 + 0.1 * np.random.default_rng(0).normal(size=group.order)
    with pytest.raises(NotEquivariantError) as raised:
        find_filter(lambda f: gains * f, group)
    assert raised.value.distance == pytest.approx(gains.std() / np.mean(gains**2) ** 0.5, rel=0.05)


def test_a_filter_on_the_integers_comes_back():
    assert find_filter(lambda f: np.convolve(f, [1, -2, 5]), Integers()).tolist() == [1, -2, 5]
    with pytest.raises(NotEquivariantError):
        find_filter(np.flip, Integers())


@pytest.mark.parametrize(
    ("linear_map", "message"),
    [
        (np.abs, "Expected a linear map"),
        (lambda f: f + 1, "Expected a linear map"),
        (np.diff, r"return shape \(4,\)"),
        (np.eye(5), r"matrix \(4, 4\)"),
        (np.ones((8, 4)), r"matrix \(4, 4\)"),
    ],
)
def test_what_is_no_linear_map_of_functions_is_refused(linear_map, message):
    with pytest.raises(EquisvmError, match=message):
        find_filter(linear_map, Cyclic(4))
