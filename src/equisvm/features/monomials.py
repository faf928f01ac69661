"""The polynomial kernel's own features, which are sparse where the rows are."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import factorial
from sklearn.preprocessing import PolynomialFeatures

_MOST_TERMS, _MOST_USED = 20_000, 300


class Monomials:
    """Their inner product is (γ ⟨x, z⟩ + coef0) ^ degree."""

    def __init__(self, sample: np.ndarray, gamma: float, degree: int, coef0: float) -> None:
        self._expansion = PolynomialFeatures(degree).fit(sample[:1])
        powers = self._expansion.powers_
        own = powers.sum(axis=1)
        ways = math.factorial(degree) / factorial(powers).prod(axis=1) / factorial(degree - own)
        self.factors = np.sqrt(ways * gamma**own * coef0 ** (degree - own)).astype(sample.dtype)
        self.width = len(self.factors)

    @staticmethod
    def suit(sample: np.ndarray, degree: int) -> bool:
        """scikit-learn expands sparse rows quickly up to degree 3."""
        terms, used = (
            math.comb(count + degree, degree)
            for count in (sample.shape[1], np.count_nonzero(sample, axis=1).max())
        )
        return degree <= 3 and terms <= _MOST_TERMS and used <= min(_MOST_USED, terms / 4)

    def sparse(self, rows: np.ndarray) -> Any:
        if not len(rows):
            return sparse.csr_matrix((0, self.width), dtype=rows.dtype)
        terms = self._expansion.transform(sparse.csr_matrix(rows))
        terms.data *= self.factors[terms.indices]
        return terms

    def summarise(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def similarities(self, summaries: np.ndarray) -> np.ndarray:
        """What stands in for those to landmarks."""
        return self.sparse(summaries).toarray()
