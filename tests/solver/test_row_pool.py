import numpy as np
import pytest
from scipy import sparse

from equisvm.solver.row_pool import SparsePool


@pytest.mark.parametrize("density", [0, 0.1, 0.9])
def test_sparse_rows_outlive_the_adding_and_dropping_of_others(density):
    rng, pool, held = np.random.default_rng(0), SparsePool(12, np.dtype(float)), {}
    for _ in range(30):
        for count in rng.integers(0, 6, size=2):
            rows = rng.normal(size=(count, 12)) * (rng.random((count, 12)) < density)
            held.update(zip(pool.add(sparse.csr_array(rows)), rows, strict=True))
        keys = rng.choice(np.array(list(held), dtype=int), len(held))
        held = {key: held[key] for key in keys}
        table, places = pool.hold(keys)
        stored = sparse.csr_array(
            (table.values, table.columns, table.starts), shape=(len(held), 12)
        ).toarray()
        np.testing.assert_array_equal(stored[places], np.reshape([held[key] for key in keys], (-1, 12)))
