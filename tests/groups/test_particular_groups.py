import math

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation
from symmetries import CUBE, quaternion_table, seeded
from sympy.combinatorics import Permutation, PermutationGroup, named_groups
from sympy.combinatorics.generators import rubik_cube_generators
from sympy.combinatorics.group_constructs import DirectProduct

from equisvm import groups
from equisvm.errors import EquisvmError


def as_sympy(group, element):
    return Permutation(group.permutation(element).tolist())


def assert_agrees_with_sympy(group, theirs):
    assert group.order == theirs.order()
    for a, b in zip(group.sample(10, 0), group.sample(10, 1), strict=True):
        assert theirs.contains(as_sympy(group, a))
        # sympy's p * q does p first.
        assert as_sympy(group, group.compose(a, b)) == as_sympy(group, b) * as_sympy(group, a)
        assert as_sympy(group, group.inverse(a)) == ~as_sympy(group, a)


@pytest.mark.parametrize(
    ("group", "theirs"),
    [
        (groups.Cyclic(9), named_groups.CyclicGroup(9)),
        (groups.Dihedral(5), named_groups.DihedralGroup(5)),
        (groups.Dihedral(6), named_groups.DihedralGroup(6)),
        (groups.Symmetric(12), named_groups.SymmetricGroup(12)),
        (
            groups.Product(groups.Symmetric(5), groups.Dihedral(4)),
            DirectProduct(named_groups.SymmetricGroup(5), named_groups.DihedralGroup(4)),
        ),
    ],
)
def test_named_groups_agree_with_sympy(group, theirs):
    assert_agrees_with_sympy(group, theirs)


def test_generated_groups_agree_with_sympy():
    rng = np.random.default_rng(0)
    for _ in range(40):
        generators = np.tile(np.arange(9), (rng.integers(1, 4), 1))
        for generator in generators:
            moved = rng.choice(9, rng.integers(2, 7), replace=False)
            generator[moved] = rng.permutation(moved)
        group = groups.from_permutations(generators)
        theirs = PermutationGroup([Permutation(generator.tolist()) for generator in generators])
        assert_agrees_with_sympy(group, theirs)


def test_huge_groups_work_without_being_listed():
    cube = groups.from_permutations([move.array_form for move in rubik_cube_generators()])
    assert cube.order == 43_252_003_274_489_856_000
    with pytest.raises(EquisvmError, match="product of the generators"):
        cube.check([1, 0, *range(2, cube.degree)])
    assert groups.Symmetric(50).order == math.factorial(50)
    for group in (cube, groups.Symmetric(50), groups.Symmetric(10**7), groups.Cyclic(10**10)):
        with pytest.raises(EquisvmError, match="too many to list"):
            group.elements()


def test_matrices_generate_the_rotations_of_the_solids():
    icosahedral = Rotation.create_group("I").as_matrix()
    group = groups.from_matrices(icosahedral[[7, 20, 45]].astype(np.float32))
    assert (CUBE.order, group.order) == (24, 60)
    ours = group.matrix(group.elements(), 3)[:, :3, :3]
    assert np.abs(ours[:, None] - icosahedral).max(axis=(2, 3)).min(axis=0).max() < 1e-5


def test_a_table_is_kept_as_given():
    group = groups.from_table(quaternion_table().tolist())
    np.testing.assert_array_equal(group.compose(*np.indices((8, 8))), quaternion_table())
    assert group.identity == 2


def test_rotations_are_sampled_uniformly():
    assert stats.kstest(groups.SO2().sample(2000, 0), stats.uniform(0, 360).cdf).pvalue > 1e-3
    angles = Rotation.from_matrix(groups.SO3().sample(2000, 0)).magnitude()
    assert stats.kstest(angles, lambda angle: (angle - np.sin(angle)) / np.pi).pvalue > 1e-3


@seeded
def test_a_similarity_gives_back_its_parameters(rng):
    given = rng.uniform(-180, 180, 9), rng.uniform(0.1, 9, 9), rng.normal(size=(9, 2)), rng.random(9) < 0.5
    group = groups.Similarities()
    for found, expected in zip(group.parameters(group.element(*given)), given, strict=True):
        np.testing.assert_allclose(found, expected)


def test_a_similarity_mirrors_then_turns_x_towards_y_then_shifts():
    element = groups.Similarities().element(degrees=90, scale=2, shift=(10, 20), mirror=True)
    np.testing.assert_array_equal(element @ [1, 0, 1], [10, 18, 1])


def test_a_product_splits_into_its_factors():
    group = groups.Product(groups.Cyclic(4), groups.SO3())
    turn, rotation = group.split(group.join([1, 3], np.eye(3)))
    assert turn.tolist() == [1, 3]
    assert (turn.dtype.kind, rotation.shape, group.order) == ("i", (2, 3, 3), None)


def test_a_badly_scaled_matrix_is_not_singular():
    shift = np.array([[1, 0, 1e9], [0, 1, 1e9], [0, 0, 1]])
    np.testing.assert_allclose(groups.GL(3).inverse(shift)[0], [1, 0, -1e9])
    np.testing.assert_allclose(groups.GL(2).inverse(1e-30 * np.eye(2)), 1e30 * np.eye(2))


# Every element has an inverse, and each row and column holds every element once.
NOT_ASSOCIATIVE = [[0, 1, 2, 3, 4], [1, 0, 3, 4, 2], [2, 4, 0, 1, 3], [3, 2, 4, 0, 1], [4, 3, 1, 2, 0]]
MISTAKES = {
    "not singular": lambda: groups.GL(2).inverse([[1, 2], [2, 4]]),
    "determinant 1": lambda: groups.SO3().inverse(np.diag([1, 1, -1])),
    "turns, scales": lambda: groups.Similarities().inverse(np.diag([1, 2, 1])),
    "positive scale": lambda: groups.Similarities().element(scale=0),
    "from 0 to 3, got 4": lambda: groups.Cyclic(4).compose(1, 4),
    "fractions": lambda: groups.Cyclic(4).inverse(0.5),
    "in some order, got": lambda: groups.Symmetric(3).inverse([1, 2, 3]),
    r"shape \(4,\)": lambda: groups.Symmetric(3).inverse(groups.Symmetric(4).identity),
    "mirror 0 or 1": lambda: groups.Dihedral(4).inverse([0, 2]),
    "element of Cyclic": lambda: groups.Product(groups.Cyclic(2), groups.SO2()).inverse([0.5, 0.5]),
    "broadcast": lambda: groups.Cyclic(4).compose([1, 2], [1, 2, 3]),
    "infinite": lambda: groups.SO2().elements(),
    "whole number": lambda: groups.Dihedral(0),
    r"at most 2\^62": lambda: groups.Cyclic(2**63 - 1),
    "random_state": lambda: groups.SO2().sample(3, random_state=-1),
    "numbers for degrees": lambda: groups.Similarities().element(degrees="90"),
    r"shapes \(2,\) and \(3,\)": lambda: groups.Product(groups.SO2(), groups.SO2()).join([0, 1], [0, 1, 2]),
    "over 1 GB": lambda: groups.from_permutations([np.roll(np.arange(2**20), 1)]).order,
    "Call it": lambda: groups.Product(groups.SO2),
    "square table": lambda: groups.from_table([[0, 1]]),
    "from 0 to 1, got 2": lambda: groups.from_table([[1, 2], [2, 1]]),
    "an identity": lambda: groups.from_table([[0, 2, 1], [2, 1, 0], [1, 0, 2]]),
    "element 1 to have an inverse": lambda: groups.from_table([[0, 1], [1, 1]]),
    "associative": lambda: groups.from_table(NOT_ASSOCIATIVE),
    "unequal lengths": lambda: groups.from_permutations([[1, 0], [0, 2, 1]]),
    "infinite group": lambda: groups.from_matrices([2 * np.eye(2)]),
    "generate an infinite": lambda: groups.from_matrices([[[1, 1], [0, 1]]]),
    "seven digits": lambda: groups.from_matrices([[[np.cos(1), -np.sin(1)], [np.sin(1), np.cos(1)]]]),
    "matrix that is not singular": lambda: groups.from_matrices([np.zeros((2, 2))]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_told_what_was_expected(message):
    with pytest.raises(EquisvmError, match=message):
        MISTAKES[message]()
