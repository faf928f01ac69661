"""Classification where the kernel needs no Nyström map."""

from typing import Any

import numpy as np

from equisvm.features.nystroem import Landmarks, check_in_range
from equisvm.solver import Solution
from equisvm.solver.planes import NO_TEMPLATE
from equisvm.solver.rows import GramRows, Rows, SparseRows

from ._classification import MANY_COPIES, Classification, Scorer
from ._copies import Templates
from ._embedding import Embedding
from ._members import ListedMembers


def classification_for(embedding: Embedding) -> type[Classification]:
    if embedding.monomials is not None:
        return SparseClassification
    return ExactClassification if embedding.is_exact else Classification


class ExactClassification(Classification):
    """Where every copy is a landmark, the solver works on the kernel's values, and needs no map."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert isinstance(self.members, ListedMembers)
        self.numbers = self.members.numbers(np.flatnonzero(self.example_weights[self.tracks.owners]))
        self.gram = GramRows(self.copies.vectors(self.numbers))
        check_in_range(self.gram.products, self.dtype)
        self.gram.products[:] += self.fit_intercept
        self.shape, self.shares_rows = (self.per_slot, len(self.numbers)), False
        self.dtype = np.dtype(float)  # A score is a sum over thousands of planes.
        self.spare_copies = MANY_COPIES  # A held plane costs next to nothing.
        self.n_stretches = self.n_stretches and MANY_COPIES - 2

    def rows_of(self, planes: np.ndarray) -> tuple[Rows, np.ndarray]:
        return self.gram, np.searchsorted(self.numbers, planes["copy"])

    def solved(self, solution: Solution) -> Templates:
        """Only the selected copies stay as landmarks."""
        planes, embedding = solution.support, self.embedding
        kept, columns = np.unique(np.append(planes["row"], 0), return_inverse=True)
        coefficients, amounts = np.zeros((self.per_slot + 1, len(kept))), planes["dual"] * planes["scale"]
        np.add.at(coefficients, (planes["plus"], columns[:-1]), amounts)
        np.add.at(coefficients, (planes["minus"], columns[:-1]), -amounts)
        coefficients = coefficients[:NO_TEMPLATE]
        assert isinstance(embedding.landmarks, Landmarks)
        embedding.landmarks.keep(kept)
        intercepts = coefficients.sum(axis=1) * self.fit_intercept
        return Templates(coefficients.astype(embedding.dtype), intercepts, self.per_slot)

    def _scorer(self, weights: np.ndarray) -> Scorer:
        return lambda numbers: (weights.T[np.searchsorted(self.numbers, numbers)].astype(float), 0 * numbers)


class SparseClassification(Classification):
    """A polynomial kernel on sparse features, such as one-hot ones, has few terms that are not zero."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert self.embedding.monomials is not None
        self.monomials = self.embedding.monomials
        self.shape = self.per_slot, self.monomials.width
        # The constant term and the intercept are one feature.
        self.monomials.factors[0] = np.hypot(self.monomials.factors[0], self.fit_intercept)

    def rows_of(self, planes: np.ndarray) -> tuple[Rows, np.ndarray]:
        numbers, places = np.unique(planes["copy"], return_inverse=True)
        terms = self.monomials.sparse(self.copies.vectors(numbers))
        starts, columns = terms.indptr.astype(np.uint64), terms.indices.astype(np.uint32)
        return SparseRows(starts, columns, terms.data, np.zeros(self.shape[1], self.dtype)), places

    def worst_outputs(self, weights: np.ndarray, planes: np.ndarray, rows: Any) -> np.ndarray:
        scores, slots = self._scorer(weights)(planes["copy"])
        worst = self._planes(
            planes["example"], planes["plus"].astype(np.int64), planes["offset"], scores, slots
        )
        worst["copy"] = planes["copy"]
        return worst

    def solved(self, solution: Solution) -> Templates:
        self.embedding.landmarks = self.monomials
        self.embedding.batch_size = 256
        return Templates(np.atleast_2d(solution.weights), np.zeros(self.per_slot), self.per_slot)

    def _scorer(self, weights: np.ndarray) -> Scorer:
        columns = np.ascontiguousarray(weights.T)
        return lambda numbers: (
            (self.monomials.sparse(self.copies.vectors(numbers)) @ columns).astype(float),
            0 * numbers,
        )
