import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from equisvm.detection.tiles import cut_into_tiles

layouts = given(st.integers(1, 900), st.integers(1, 900), st.integers(60, 400), st.integers(0, 80))
quickly = settings(derandomize=True, deadline=None, max_examples=60)


@quickly
@layouts
def test_every_point_has_one_tile_that_sees_a_margin_around_it(width, height, side, margin):
    points = np.random.default_rng(0).uniform(0, (width, height), (200, 2))
    owners = np.zeros(len(points), dtype=int)
    for tile in cut_into_tiles(width, height, side, margin):
        owned = tile.depth(points) > 0
        owners += owned
        assert (np.maximum(points[owned] - margin, 0) >= tile.window[:2]).all()
        assert (np.minimum(points[owned] + margin, (width, height)) <= tile.window[2:]).all()
        assert max(np.subtract(tile.window[2:], tile.window[:2])) <= side + 2 * margin + 1
    assert (owners == 1).all()


@quickly
@layouts
def test_a_quarter_turn_takes_tiles_to_tiles(width, height, side, margin):
    windows = [tile.window for tile in cut_into_tiles(width, height, side, margin)]
    turned = {(height - bottom, left, height - top, right) for left, top, right, bottom in windows}
    assert turned == {tile.window for tile in cut_into_tiles(height, width, side, margin)}
