"""Ranking by the area under the ROC curve, stated to the solver as one block."""

from collections.abc import Iterator

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.solver import Problem
from equisvm.solver.planes import new_planes, worst_of_each
from equisvm.solver.problem import worst_counts
from equisvm.solver.row_pool import RowPool
from equisvm.transforms.search import maximise

from ._copies import Copies, Templates
from ._members import ListedMembers, SearchedMembers
from ._tracks import Tracks

_BATCHES_PER_TASK = 4


class Ranking(Problem):
    """ξ is the mean, over pairs of a positive and a negative track, of the hinge of their difference in
    score, times the number of tracks. A track's score is the mean of its worst copies.

    A plane is one choice of worst copies and of swapped pairs, and each search yields one.
    """

    # One plane comes from each pass, so one that is idle now is often wanted again.
    patience = 30

    def __init__(
        self,
        copies: Copies,
        tracks: Tracks,
        is_positive: np.ndarray,
        worst_fraction: float,
        rng: np.random.Generator,
    ) -> None:
        self.copies, self.tracks, self.rng = copies, tracks, rng
        self.signs = np.where(is_positive, 1, -1)
        self.n_worst = worst_counts(tracks.lengths * copies.members.count, worst_fraction)
        self.shape, self.dtype = (1, copies.embedding.width), copies.embedding.dtype
        self.n_copies, self.example_weights = np.ones(1, np.int64), np.ones(1)
        self.pool = RowPool(self.shape[1], self.dtype)
        n_rows = _BATCHES_PER_TASK * copies.embedding.batch_size // copies.members.count
        self.batches = tracks.batches(np.arange(len(tracks)), n_rows)
        #: For each held plane, the copies in it and their coefficients.
        self.terms: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.n_planes = 0

    def templates(self, weights: np.ndarray) -> Templates:
        return Templates(np.atleast_2d(weights), np.zeros(1), per_slot=1)

    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterator[np.ndarray]:
        numbers, owners, scores = self._worst_copies(self.templates(weights))
        self.track_scores = np.bincount(owners, scores) / self.n_worst
        swaps = swapped_pairs(self.track_scores, self.signs > 0)
        n_positive = np.count_nonzero(self.signs > 0)
        per_pair = len(self.tracks) / (n_positive * (len(self.tracks) - n_positive))
        coefficients = (per_pair * swaps * self.signs / self.n_worst)[owners]
        self.n_planes += 1
        self.terms[self.n_planes] = numbers[coefficients != 0], coefficients[coefficients != 0]
        loss = per_pair * swaps.sum() / 2
        yield new_planes(examples, 0, loss=loss, lead=coefficients @ scores, key=self.n_planes)

    def rows_of(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.terms = {key: self.terms[key] for key in planes["key"].tolist()}
        return self.pool.hold(
            planes["key"], lambda keys: (self._vector(*self.terms[key])[None] for key in keys)
        )

    def selected(self, support: np.ndarray) -> np.ndarray:
        """The copies that have weight in some planes."""
        return np.unique(np.concatenate([self.terms[key][0] for key in support["key"]]))

    def _vector(self, numbers: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        def partial_sum(batch: slice) -> np.ndarray:
            return coefficients[batch].astype(self.dtype) @ self.copies.vectors(numbers[batch])

        return sum(self.copies.in_batches(partial_sum, len(numbers)), np.zeros(self.shape[1]))

    def _worst_copies(self, templates: Templates) -> tuple[np.ndarray, ...]:
        """The number, the track and the score of the worst copies of each track."""
        members, parts = self.copies.members, []
        if isinstance(members, ListedMembers):
            found = map_in_threads(
                lambda rows: self._try_all(members, templates, rows), self.batches, self.copies.n_jobs
            )
        else:
            found = (self._search(members, templates, rows) for rows in self.batches)
        for numbers, owners, scores in found:
            worst = worst_of_each(owners, -self.signs[owners] * scores, self.n_worst)
            parts.append((numbers[worst], owners[worst], scores[worst]))
        return tuple(np.concatenate(column) for column in zip(*parts, strict=True))

    def _try_all(
        self, members: ListedMembers, templates: Templates, rows: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        numbers = members.numbers(rows)
        return (
            numbers,
            self.tracks.owners[numbers // members.count],
            self.copies.scores(numbers, templates)[0][:, 0],
        )

    def _search(
        self, members: SearchedMembers, templates: Templates, rows: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        owners = self.tracks.owners[rows]

        def badness(codes: np.ndarray) -> np.ndarray:
            return -self.signs[owners] * templates.scores(*self.copies.embed(rows, codes))[:, 0]

        codes, worst = maximise(members.transforms, badness, len(rows), self.rng, warm=members.latest[rows])
        return members.record(rows, codes), owners, -self.signs[owners] * worst


def swapped_pairs(scores: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """For each track, how many of its pairs have the positive lead by less than 1. No pair is formed."""
    lowered, negatives = scores[is_positive] - 1, scores[~is_positive]
    counts = np.empty(len(scores), np.int64)
    counts[is_positive] = len(negatives) - np.searchsorted(np.sort(negatives), lowered, side="right")
    counts[~is_positive] = np.searchsorted(np.sort(lowered), negatives, side="left")
    return counts
