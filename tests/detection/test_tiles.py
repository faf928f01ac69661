import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from equisvm.detection.geometry.tiles import cut_into_tiles, owners

layouts = given(st.integers(1, 900), st.integers(1, 900), st.integers(60, 400), st.integers(0, 80))
quickly = settings(derandomize=True, deadline=None, max_examples=60)


@quickly
@layouts
def test_every_point_has_one_tile_that_sees_a_margin_around_it(width, height, side, margin):
    points = np.random.default_rng(0).uniform(0, (width, height), (200, 2))
    tiles = cut_into_tiles(width, height, side, margin)
    for index, tile in enumerate(tiles):
        owned = tile.depth(points) > 0
        assert (owned == (owners(tiles, points) == index)).all()
        assert (np.maximum(points[owned] - margin, 0) >= tile.bounds[:2]).all()
        assert (np.minimum(points[owned] + margin, (width, height)) <= tile.bounds[2:]).all()
        assert max(tile.window[2:]) <= side + 2 * margin + 1
    assert set(owners(tiles, points)) <= set(range(len(tiles)))


@quickly
@layouts
def test_a_quarter_turn_takes_tiles_to_tiles(width, height, side, margin):
    windows = [tile.bounds for tile in cut_into_tiles(width, height, side, margin)]
    turned = {(height - bottom, left, height - top, right) for left, top, right, bottom in windows}
    assert turned == {tuple(tile.bounds) for tile in cut_into_tiles(height, width, side, margin)}
