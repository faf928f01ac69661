import cvxpy as cp
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from equisvm import EquivariantSVR, actions, groups
from equisvm import transforms as T

TOGETHER = actions.Together(actions.Points(), actions.Vertices())
LIKE = groups.from_permutations([[0, 2, 1, 3], [0, 2, 3, 1]])


def molecules(count, atoms=4, seed=0):
    """Clouds near one shape, with an energy and a dipole in which only the first atom is special."""
    shape = np.random.default_rng(0).normal(size=(atoms, 3))
    X = shape + np.random.default_rng(seed + 1).normal(0, 0.1, (count, atoms, 3))
    gaps = np.linalg.norm(X[:, 1:] - X[:, :1], axis=2, keepdims=True)
    return X, np.exp(-gaps).sum(axis=(1, 2)), (np.exp(-gaps) * X[:, 1:]).sum(axis=1)


def moved(group, X, vectors):
    elements = group.sample(len(X), 1)
    return TOGETHER.of(group).apply(elements, X), np.einsum("nij,nj->ni", group.split(elements)[0], vectors)


@pytest.mark.parametrize(
    "like, atoms", [(LIKE, 4), (groups.from_permutations([[0, 2, 1, *range(3, 9)], [0, *range(2, 9), 1]]), 9)]
)
def test_energies_and_dipoles_are_learned_and_move_exactly(like, atoms):
    group = groups.Product(groups.SO3(), like)
    (X, energy, dipole), (test, test_energy, test_dipole) = molecules(80, atoms), molecules(20, atoms, seed=1)
    scalar = EquivariantSVR(T.from_group(group, TOGETHER), random_state=0).fit(X, energy)
    vector = EquivariantSVR(scalar.transforms, on_outputs=actions.Points(), random_state=0).fit(X, dipole)
    assert scalar.score(test, test_energy) > 0.97 and vector.score(test, test_dipole) > 0.97
    others, turned = moved(group, test, vector.predict(test))
    assert scalar.predict(others) == pytest.approx(scalar.predict(test), abs=1e-6 * energy.std())
    assert vector.predict(others) == pytest.approx(turned, abs=1e-6 * dipole.std())


def test_rotations_alone_do_not_make_it_blind_to_handedness():
    X = np.random.default_rng(0).normal(size=(150, 3, 3))
    model = EquivariantSVR(T.from_group(groups.SO3(), actions.Points())).fit(X[:100], np.linalg.det(X[:100]))
    assert model.score(X[100:], np.linalg.det(X[100:])) > 0.95


def test_clouds_may_differ_in_size():
    rng = np.random.default_rng(0)
    clouds = [rng.normal(size=(rng.integers(3, 8), 3)) for _ in range(120)]
    y = np.array([np.square(cloud).sum() for cloud in clouds])
    model = EquivariantSVR(T.from_group(groups.SO3(), actions.Points())).fit(clouds[:90], y[:90])
    assert model.score(clouds[90:], y[90:]) > 0.95
    assert model.predict([clouds[0][::-1, [1, 2, 0]]]) == pytest.approx(
        model.predict(clouds[:2])[:1], rel=1e-6
    )


def test_a_direction_turns_exactly_with_its_image():
    rng, places = np.random.default_rng(0), np.arange(12) - 5.5
    angles = np.r_[rng.uniform(0, np.pi / 2, 20), rng.uniform(0, 2 * np.pi, 20)]
    y = np.column_stack([np.cos(angles), np.sin(angles)])
    X = np.exp(-((places - 3 * y[:, :1, None]) ** 2 + (places[:, None] - 3 * y[:, 1:, None]) ** 2) / 6)
    model = EquivariantSVR(T.rotations(steps=4), on_outputs=actions.Points()).fit(X[:20], y[:20])
    assert model.method_ == "copies" and model.score(X[20:], y[20:]) > 0.99
    noise = rng.random((3, 12, 12))
    assert model.predict(np.rot90(noise, -1, (1, 2))) == pytest.approx(
        model.predict(noise) @ [[0, 1], [-1, 0]], abs=1e-6
    )


def test_the_squared_loss_is_kernel_ridge_regression():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = np.sin(X).sum(axis=1)
    peer = KernelRidge(alpha=1 / 20, kernel="rbf", gamma=0.5 / X.var(axis=0).sum()).fit(X, y - y.mean())
    assert EquivariantSVR(C=20, gamma=0.5).fit(X, y).predict(X / 2) == pytest.approx(
        peer.predict(X / 2) + y.mean(), abs=0.01
    )


@pytest.mark.parametrize("worst_fraction", [0, 1])
def test_the_insensitive_loss_has_the_objective_of_the_quadratic_program(worst_fraction):
    rng, turns = np.random.default_rng(0), T.rotations(degrees=30, steps=3, on=actions.Points())
    X, y = rng.normal(size=(2, 12, 2))
    model = EquivariantSVR(turns, on_outputs=actions.Points(), kernel="linear", C=3, epsilon=0.2, tol=1e-5)
    model.set_params(worst_fraction=worst_fraction).fit(X, y)
    inputs, outputs = (np.array([turns.copy(k, own) for k in range(3)]) for own in (X, y))
    inputs, outputs = inputs - model._route.mean, outputs - outputs.mean(axis=(0, 1))
    w = cp.Variable((3, 2))
    errors = [
        cp.max(cp.abs(np.c_[a, np.ones(12)] @ w - b), axis=1) for a, b in zip(inputs, outputs, strict=True)
    ]
    hinges = cp.pos(cp.vstack(errors) - 0.2)
    loss = cp.sum(hinges) / 3 if worst_fraction else cp.sum(cp.max(hinges, axis=0))
    assert model.objective_ == pytest.approx(
        cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 3 * loss)).solve(), rel=1e-3
    )
