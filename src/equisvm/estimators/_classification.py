"""Classification of the worst copies, stated to the solver."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.solver import Problem, Solution
from equisvm.solver.planes import new_planes, worst_of_each
from equisvm.solver.row_pool import RowPool
from equisvm.solver.rows import Rows
from equisvm.transforms.search import maximise

from ._copies import Copies, Templates
from ._members import ListedMembers, SearchedMembers
from ._tracks import Tracks

# One task of a thread is this many of the embedding's batches, and at most this many copies.
_BATCHES_PER_TASK = 4
_MOST_COPIES_PER_TASK = 20_000
# With more copies than this, an example's worst few are near neighbours, and teach no more than one does.
MANY_COPIES = 64


#: From the numbers of copies to their scores and slots.
Scorer = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Classification(Problem):
    """The hinge for two classes, with one template a slot, and Crammer–Singer's loss for more."""

    def __init__(
        self,
        copies: Copies,
        tracks: Tracks,
        labels: np.ndarray,
        classes: np.ndarray,
        example_weights: np.ndarray,
        rescaling: str,
        fit_intercept: bool,
        rng: np.random.Generator,
    ) -> None:
        self.copies, self.tracks, self.labels, self.classes = copies, tracks, labels, classes
        self.rescaling, self.fit_intercept, self.rng = rescaling, fit_intercept, rng
        embedding = self.embedding = copies.embedding
        self.members = copies.members
        self.per_slot = 1 if len(classes) == 2 else len(classes)
        self.shape = (embedding.n_slots * self.per_slot, embedding.width + fit_intercept)
        self.dtype, self.shares_rows = embedding.dtype, self.per_slot > 1
        self.n_copies = tracks.lengths * copies.members.count
        self.example_weights = example_weights
        self.whitening = embedding.whitening
        self.pool = RowPool(self.shape[1], self.dtype)
        if isinstance(copies.members, ListedMembers):
            self.losses, self.label_table = self._effects(copies.members.codes)
        self.n_stretches = math.isqrt(copies.members.count) if copies.members.count > MANY_COPIES else 0
        self.spare_copies += self.n_stretches

    def solved(self, solution: Solution) -> Templates:
        templates = self.templates(solution.weights)
        self.embedding.whitening = None
        return templates

    def templates(self, weights: np.ndarray) -> Templates:
        weights = np.atleast_2d(weights)
        coefficients = weights[:, : self.copies.embedding.width]
        if self.whitening is not None:
            coefficients = coefficients @ self.whitening.T
        intercepts = weights[:, -1] if self.fit_intercept else np.zeros(len(weights), self.dtype)
        return Templates(np.ascontiguousarray(coefficients), intercepts.copy(), self.per_slot)

    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterator[np.ndarray]:
        members, batch_size = self.members, self.embedding.batch_size
        if isinstance(members, SearchedMembers):
            return self._search(members, self.templates(weights), self.tracks.batches(examples, batch_size))
        score = self._scorer(weights)
        n_copies = min(_BATCHES_PER_TASK * batch_size, _MOST_COPIES_PER_TASK)
        batches = self.tracks.batches(examples, n_copies // members.count)
        n_needed = n_worst - self.spare_copies
        return map_in_threads(
            lambda rows: self._varied(self._try_all(members, score, rows), n_needed),
            batches,
            self.copies.n_jobs,
        )

    def rows_of(self, planes: np.ndarray) -> tuple[Rows, np.ndarray]:
        def make(numbers: np.ndarray) -> Iterator[np.ndarray]:
            return self.copies.in_batches(lambda batch: self._feature_rows(numbers[batch]), len(numbers))

        return self.pool.hold(planes["copy"], make)

    def worst_outputs(self, weights: np.ndarray, planes: np.ndarray, rows: Any) -> np.ndarray:
        slots, labels = np.divmod(planes["plus"].astype(np.int64), self.per_slot)
        templates = Templates(weights, np.zeros(len(weights)), self.per_slot)
        scores = templates.scores(rows, slots, planes["row"].astype(np.int64))
        worst = self._planes(planes["example"], labels, planes["offset"], scores, slots)
        worst["copy"] = planes["copy"]
        return worst

    def _feature_rows(self, numbers: np.ndarray) -> np.ndarray:
        vectors = self.copies.vectors(numbers)
        rows = np.ones((len(numbers), self.shape[1]), self.dtype)
        rows[:, : vectors.shape[1]] = vectors if self.whitening is None else vectors @ self.whitening
        return rows

    def _scorer(self, weights: np.ndarray) -> Scorer:
        return partial(self.copies.scores, templates=self.templates(weights))

    def _try_all(self, members: ListedMembers, score: Scorer, rows: np.ndarray) -> np.ndarray:
        numbers = members.numbers(rows)
        rows, which = np.divmod(numbers, members.count)
        labels = self.label_table[which, self.labels[rows]]
        planes = self._planes(self.tracks.owners[rows], labels, self.losses[which], *score(numbers))
        planes["copy"] = numbers
        return planes

    def _varied(self, planes: np.ndarray, n_worst: np.ndarray) -> np.ndarray:
        """The worst copies of each example, and the worst in each stretch of the set of transforms."""
        if not self.n_stretches:
            return planes
        stretches = planes["copy"] * self.n_stretches // self.copies.members.count
        stretches = np.unique(stretches, return_inverse=True)[1]
        varied = worst_of_each(stretches, planes["violation"], np.ones(len(planes), np.int64))
        return planes.take(np.union1d(worst_of_each(planes["example"], planes["violation"], n_worst), varied))

    def _search(
        self, members: SearchedMembers, templates: Templates, batches: list[np.ndarray]
    ) -> Iterator[np.ndarray]:
        def climb(task: tuple[np.ndarray, np.random.Generator]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            rows, rng = task
            codes, _ = maximise(
                members.transforms,
                lambda codes: self._try(templates, rows, codes)["violation"],
                len(rows),
                rng,
                warm=members.latest[rows],
            )
            return rows, codes, self._try(templates, rows, codes)

        tasks = zip(batches, self.rng.spawn(len(batches)), strict=True)
        for rows, codes, planes in map_in_threads(climb, tasks, self.copies.n_jobs):
            planes["copy"] = members.record(rows, codes)
            yield planes

    def _try(self, templates: Templates, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The planes of some rows under one code, or under one code each."""
        losses, label_table = self._effects(np.atleast_2d(codes))
        vectors, slots = self.copies.embed(rows, codes)
        labels = label_table[np.arange(len(label_table)), self.labels[rows]]
        return self._planes(self.tracks.owners[rows], labels, losses, templates.scores(vectors, slots), slots)

    def _effects(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """W(t) for each code, and the class that it turns each class into."""
        transforms = self.copies.members.transforms
        if transforms.moves_labels:
            return transforms.weight(codes), transforms.label_table(codes, self.classes)
        return transforms.weight(codes), np.tile(np.arange(len(self.classes)), (len(codes), 1))

    def _planes(
        self,
        examples: np.ndarray,
        labels: np.ndarray,
        losses: np.ndarray,
        scores: np.ndarray,
        slots: np.ndarray,
    ) -> np.ndarray:
        """Each copy against its best wrong class. The caller fills in the copies' numbers."""
        first = slots * self.per_slot
        if self.per_slot == 1:
            sign = 2 * labels - 1
            lead = sign * scores[:, 0]
            return new_planes(
                examples, 0, loss=losses, lead=lead, rescaling=self.rescaling, sign=sign, plus=first
            )
        each = np.arange(len(scores))
        right = scores[each, labels]
        scores[each, labels] = -np.inf
        rivals = scores.argmax(axis=1)
        lead = right - scores[each, rivals]
        return new_planes(
            examples,
            0,
            loss=losses,
            lead=lead,
            rescaling=self.rescaling,
            plus=first + labels,
            minus=first + rivals,
        )
