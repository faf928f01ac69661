import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from equisvm._vectors import LANES, load, load_or_zero, store, total, where_less


@numba.njit
def read(array, at, lanes):
    store(lanes, 0, load_or_zero(array, at))


@numba.njit
def mixed(first, second, lanes):
    x, y = load(first, 0), load(second, 0)
    store(lanes, 0, where_less(x, y, abs(x - 2 * y), max(x, 0.5) / (min(y, 0) - 1)))
    return total(x)


@pytest.mark.parametrize("size", [1, 15, 16, 40])
def test_lanes_outside_an_array_are_zero(size):
    surroundings, lanes = np.arange(1, size + 81, dtype=np.float32), np.empty(LANES, np.float32)
    inside = surroundings[40:-40]
    for at in range(-20, size + 20):
        read(inside, at, lanes)
        np.testing.assert_array_equal(lanes, np.pad(inside, 40)[40 + at :][:LANES])


def test_arithmetic_agrees_with_numpy():
    x, y, lanes = np.random.default_rng(0).normal(size=(3, LANES)).astype(np.float32)
    assert mixed(x, y, lanes) == pytest.approx(x.sum(), abs=1e-5)
    expected = np.where(x < y, abs(x - 2 * y), np.maximum(x, 0.5) / (np.minimum(y, 0) - 1))
    np.testing.assert_allclose(lanes, expected, rtol=1e-5)


def test_the_features_hold_on_a_processor_with_the_narrowest_registers(tmp_path):
    tests = Path(__file__).parent / "features" / "test_dense_features.py"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    done = subprocess.run(command, env=os.environ | plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
