"""Rows of bytes times a matrix in integers, against numpy."""

import numpy as np
import pytest

from equisvm.features.integer_layer import IntegerLayer


@pytest.mark.parametrize(("count", "inputs", "outputs"), [(1, 3, 1), (37, 64, 16), (200, 464, 63)])
def test_it_is_exact_in_its_own_weights_and_near_the_floats(count, inputs, outputs):
    rng = np.random.default_rng(0)
    matrix = rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32)
    biases, rows = rng.normal(0, 20, outputs).astype(np.float32), rng.integers(256, size=(count, inputs))
    layer = IntegerLayer.of(matrix, biases)
    exact = (rows @ layer.weights.astype(int) + layer.biases) * layer.steps
    np.testing.assert_allclose(layer.floats(rows.astype(np.uint8)), exact, rtol=1e-5)
    assert np.abs(layer.bytes(rows.astype(np.uint8)) - exact.clip(0, 255)).max() < 0.501
    assert np.abs(exact - (rows @ matrix + biases)).mean() < 0.02 * np.abs(rows @ matrix).mean()


def test_the_largest_products_do_not_saturate():
    """Without VNNI, pairs of products are summed in 16 bits."""
    layer = IntegerLayer.of(np.tile(np.float32([1, -1]), (64, 1)), np.zeros(2, np.float32))
    assert 2 * 255 * int(np.abs(layer.weights).max()) < 2**15
    np.testing.assert_allclose(layer.floats(np.full((5, 64), 255, np.uint8)), [[16320, -16320]] * 5, 1e-5)
