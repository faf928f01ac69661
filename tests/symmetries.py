"""Groups and pictures that the tests of the symmetry toolkit share."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from equisvm import groups


def seeded(test):
    """Run a test on several generators, passed as `rng`."""
    generators = st.integers(0, 2**32).map(np.random.default_rng)
    return settings(derandomize=True, deadline=None, max_examples=5, database=None)(
        given(rng=generators)(test)
    )


def quaternion_table():
    i, j = np.diag([1j, -1j]), np.array([[0, 1], [-1, 0]])
    # The identity is not first, so that nothing can assume that it is.
    units = np.array([sign * unit for unit in (i, np.eye(2), j, i @ j) for sign in (1, -1)])
    products = units[:, None] @ units
    return np.abs(products[:, :, None] - units).sum(axis=(3, 4)).argmin(axis=2)


QUATERNIONS = groups.from_table(quaternion_table())
ALTERNATING_4 = groups.from_permutations([[1, 2, 0, 3], [0, 2, 3, 1]])
CUBE = groups.from_matrices([[[0, -1, 0], [1, 0, 0], [0, 0, 1]], [[0, 0, 1], [1, 0, 0], [0, 1, 0]]])
NOT_COMMUTING = [
    groups.Dihedral(3),
    groups.Dihedral(4),
    groups.Symmetric(3),
    QUATERNIONS,
    ALTERNATING_4,
    groups.Product(groups.Cyclic(2), groups.Symmetric(3)),
]
FINITE = [
    *NOT_COMMUTING,
    CUBE,
    groups.Cyclic(1),
    groups.Cyclic(7),
    groups.Dihedral(1),
    groups.Dihedral(2),
    groups.Symmetric(1),
    groups.Symmetric(4),
    groups.from_permutations([[0, 1]]),
    groups.Product(groups.Cyclic(3), groups.Product(groups.Cyclic(2), groups.Cyclic(4))),
]


def blobs(side, rng, reach=0.2, width=0.06):
    """A smooth picture with no symmetry, that fades out well inside its border. Its peak is 1."""
    y, x = np.mgrid[:side, :side] / (side - 1) - 0.5
    picture = sum(
        height * np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * width**2))
        for height, cx, cy in zip(rng.uniform(0.3, 1, 6), *rng.uniform(-reach, reach, (2, 6)), strict=True)
    )
    return picture / picture.max()
