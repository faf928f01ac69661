"""A search must find what a closed form, a fine grid or a full list finds."""

import numpy as np
import pytest

from equisvm import actions, groups
from equisvm import transforms as T
from equisvm.transforms.search import maximise

POINTS = actions.Points()


def best_products(transforms, x, target, **options):
    def score(codes):
        return (transforms.apply(codes, x) * target).reshape(len(x), -1).sum(axis=1)

    codes, values = maximise(transforms, score, len(x), np.random.default_rng(0), **options)
    np.testing.assert_allclose(score(codes), values)
    return values


@pytest.mark.parametrize("limit", [30, 180])
def test_a_range_is_searched_between_its_grid_points_and_never_left(limit):
    radians = np.random.default_rng(1).uniform(-np.pi, np.pi, 200)
    x = np.c_[np.cos(radians), np.sin(radians)]
    best = np.cos(np.maximum(np.abs(radians) - np.radians(limit), 0))
    found = best_products(T.rotations(limit, on=POINTS), x, [1, 0])
    assert (found <= best + 1e-12).all()
    np.testing.assert_allclose(found, best, atol=1e-4)


def test_a_range_times_a_list_reaches_a_fine_grid():
    x, target = np.random.default_rng(1).normal(size=(2, 100, 3, 2))
    grid = best_products(T.mirrors(on=POINTS) * T.rotations(40, steps=400, on=POINTS), x, target)
    found = best_products(T.mirrors(on=POINTS) * T.rotations(40, on=POINTS), x, target)
    np.testing.assert_allclose(found, grid, atol=5e-3)


def test_rotations_of_space_are_searched():
    x = np.random.default_rng(1).normal(size=(50, 3))
    found = best_products(T.from_group(groups.SO3(), on=POINTS), x, [0, 0, 1], moves=120)
    np.testing.assert_allclose(found, np.linalg.norm(x, axis=1), rtol=2e-3)


def test_swaps_nearly_sort_fifty_columns():
    x, target = np.random.default_rng(1).normal(size=(2, 20, 50))
    found = best_products(T.from_group(groups.Symmetric(50), on=actions.Columns()), x, target, moves=1500)
    assert (found > 0.95 * (np.sort(x) * np.sort(target)).sum(axis=1)).all()


def test_a_search_of_poker_hands_mostly_finds_the_best_of_the_list():
    rng = np.random.default_rng(1)
    hands, target = rng.integers(1, [5, 14] * 5, (50, 10)), rng.normal(size=10)
    group = groups.Product(groups.Symmetric(5), groups.Symmetric(4))
    action = actions.Together(actions.Columns(block=2), actions.Values([1, 2, 3, 4], columns=range(0, 10, 2)))
    listed = best_products(T.from_group(group, on=action), hands, target)
    found = best_products(T.from_group(group, on=action, search=True), hands, target, moves=400)
    assert np.isclose(found, listed).mean() > 0.75  # One climb with no fresh start finds about half.


def test_a_warm_start_is_kept_if_nothing_beats_it():
    transforms = T.rotations(on=POINTS)
    assert best_products(transforms, [[0, 1]], [1, 0], starts=1, moves=0, warm=np.array([[0.75]])) == 1
