"""An interior-point method for the dual over some held planes, where the ascent crawls.

The ascent's number of steps grows with C, and this one's does not. Each of its steps factorises a matrix, so
it is kept for when the ascent has spent as much.
"""

import numpy as np

from .planes import NO_TEMPLATE, run_starts
from .rows import GramRows, Rows, SparseRows

MOST_PLANES = 1500
_MOST_STEPS, _PRECISION, _TO_THE_EDGE = 40, 1e-10, 0.995


def cost(planes: int, length: int) -> float:
    """In the ascent's multiplications, which take about ten times as long as those of a matrix product."""
    return planes**2 * (length + 20 * (planes / 3 + 400)) / 10 + 3e7


def best_duals(planes: np.ndarray, rows: Rows, caps: np.ndarray, budgets: np.ndarray) -> np.ndarray:
    """Those that are best while all other planes keep theirs. The violations must be up to date.

    `caps` bounds the sum over each plane's copy, and `budgets` that over its example.
    """
    from scipy import linalg, sparse  # Training a detector seldom comes here, and starts sooner without.

    def sums(field: str) -> tuple[sparse.csr_array, np.ndarray]:
        starts, count = run_starts(planes[field]), len(planes)
        return sparse.csr_array((np.ones(count), np.arange(count), np.append(starts, count))), starts

    (copies, of_copy), (examples, of_example) = sums("copy"), sums("example")
    limits = sparse.vstack([-sparse.eye_array(len(planes)), copies, examples], format="csr")
    bounds = np.concatenate([np.zeros(len(planes)), caps[of_copy], budgets[of_example]])
    gram = _gram(planes, rows)
    gains = planes["violation"] + gram @ planes["dual"]

    # Mehrotra's predictor and corrector, from a point well inside.
    duals = (
        np.minimum(caps / (copies.T @ copies.sum(axis=1)), budgets / (examples.T @ examples.sum(axis=1))) / 2
    )
    slacks = bounds - limits @ duals
    prices = np.full(len(bounds), np.abs(gains - gram @ duals).mean() + 1e-9)
    for _ in range(_MOST_STEPS):
        slope, mean = gains - gram @ duals, slacks @ prices / len(bounds)
        if slacks @ prices < _PRECISION * (abs(gains @ duals) + 1e-9):
            break
        system = gram.copy()
        barrier = (limits.T @ sparse.diags_array(prices / slacks) @ limits).tocoo()
        system[barrier.row, barrier.col] += barrier.data
        try:
            factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:  # Rounding has the last word.
            break
        wanted = np.zeros(len(bounds))
        for _ in ("predictor", "corrector"):
            step = linalg.cho_solve(factor, slope - limits.T @ (wanted / slacks), check_finite=False)
            freed = -(limits @ step)
            raised = (wanted - prices * freed) / slacks - prices
            length = _TO_THE_EDGE / max(-(freed / slacks).min(), -(raised / prices).min(), _TO_THE_EDGE)
            reached = (slacks + length * freed) @ (prices + length * raised) / len(bounds)
            wanted = mean * (reached / mean) ** 3 - freed * raised
        duals, slacks, prices = duals + length * step, slacks + length * freed, prices + length * raised
    # No dual of an interior point is quite zero.
    return np.where(duals * (np.diag(gram) + 1e-3 / caps) > 1e-6 * prices[: len(planes)], duals, 0)


def _gram(planes: np.ndarray, rows: Rows) -> np.ndarray:
    templates = np.zeros((len(planes), max(planes["plus"].max(), planes["minus"].max()) + 1))
    templates[np.arange(len(planes)), planes["plus"]] = planes["scale"]
    rivalled = np.flatnonzero(planes["minus"] != NO_TEMPLATE)
    templates[rivalled, planes["minus"][rivalled]] = -planes["scale"][rivalled]
    return _products(rows, planes["row"]) * (templates @ templates.T)


def _products(rows: Rows, places: np.ndarray) -> np.ndarray:
    from scipy import sparse

    if isinstance(rows, GramRows):
        return rows.products[np.ix_(places, places)]
    if isinstance(rows, SparseRows):
        parts = rows.values, rows.columns.astype(np.int64), rows.starts.astype(np.int64)
        table = sparse.csr_array(parts, (len(rows.starts) - 1, len(rows.scratch)))[places]
        table = table[:, np.unique(table.indices)].astype(float)
        if table.nnz < np.prod(table.shape) / 30:
            return (table @ table.T).toarray()
        own = table.toarray()
    else:
        own = rows[places].astype(float)
    return own @ own.T
