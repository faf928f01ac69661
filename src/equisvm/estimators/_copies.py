"""The vectors of the transformed copies, made in batches and cached up to a limit."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from equisvm._threads import map_in_threads
from equisvm.solver.kernels import score_rows

from ._embedding import Embedding, Kernel, as_floats
from ._members import IDENTITY, ListedMembers, Members, sample_copies

# Features and slots are fitted on at least this many copies.
_LEAST_SAMPLE = 2000


class Templates(NamedTuple):
    """Weights that score a vector directly, in the order (slot, output)."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    per_slot: int

    def scores(self, vectors: np.ndarray, slots: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
        """The scores (n, per_slot) of vectors[places], each under the templates of its slot."""
        first = slots * self.per_slot
        scores = np.empty((len(slots), self.per_slot))
        score_rows(
            vectors, np.arange(len(slots)) if places is None else places, first, self.coefficients, scores
        )
        return scores + self.intercepts.reshape(-1, self.per_slot)[slots]


def moved(members: Members, X: np.ndarray, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    inputs = as_floats(X[rows])
    return inputs if members.transforms is IDENTITY else members.transforms.apply(codes, inputs)


def fit_embedding(
    features: Any,
    kernel: Kernel,
    n_landmarks: int,
    members: Members,
    X: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    rng: np.random.Generator,
) -> Embedding:
    """Fit on copies and not on the examples alone, or three examples would give three landmarks."""
    if features is None and kernel.name == "linear":
        count = 1
    elif members.transforms is IDENTITY and hasattr(features, "fit"):
        count = len(rows)  # As a Pipeline would.
    else:
        count = max(n_landmarks, _LEAST_SAMPLE)
    chosen, codes, numbers = sample_copies(members, rows, count, rng)
    is_listed = isinstance(members, ListedMembers)
    is_whole = is_listed and len(chosen) == len(rows) * members.count
    labels = members.transforms.move_labels(codes, y[chosen])
    embedding = Embedding(
        features, kernel, moved(members, X, chosen, codes), labels, is_listed, is_whole, n_landmarks, rng
    )
    embedding.seen = numbers[embedding.seen[0]], *embedding.seen[1:]
    return embedding


class Copies:
    """The cache holds the copies with the lowest numbers, since every pass needs all of them alike.

    It holds their vectors if all fit, and otherwise their summaries if those are shorter.
    """

    def __init__(
        self, X: np.ndarray, members: Members, embedding: Embedding, cache_mb: float, n_jobs: int | None
    ) -> None:
        self.X, self.members, self.embedding, self.n_jobs = X, members, embedding, n_jobs
        total = len(X) * members.count if isinstance(members, ListedMembers) else 0

        def capacity(width: int) -> int:
            return min(total, int(cache_mb * 2**20) // (width * embedding.dtype.itemsize + 8))

        (numbers, summaries, slots), embedding.seen = embedding.seen, ()
        self._holds_summaries = capacity(embedding.summary_width) > capacity(embedding.width)
        are_own_vectors = members.transforms is IDENTITY and embedding.is_identity
        if are_own_vectors and X.dtype == embedding.dtype and X.flags.c_contiguous:
            self._cache, self._slots = X.reshape(len(X), -1), np.zeros(len(X), np.int64)
            return
        width = embedding.summary_width if self._holds_summaries else embedding.width
        self._cache = np.empty((capacity(width), width), embedding.dtype)
        self._slots = np.full(len(self._cache), -1)  # −1 until the copy is made.
        for own in self._batches(np.flatnonzero((numbers >= 0) & (numbers < len(self._slots)))):
            self._cache[numbers[own]] = (
                summaries[own] if self._holds_summaries else embedding.expand(summaries[own])
            )
            self._slots[numbers[own]] = slots[own]

    def embed(self, rows: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.embedding(moved(self.members, self.X, rows, codes))

    def scores(self, numbers: np.ndarray, templates: Templates) -> tuple[np.ndarray, np.ndarray]:
        """The scores and the slots of some copies."""
        scores, slots = np.empty((len(numbers), templates.per_slot)), np.empty(len(numbers), np.int64)
        for where, table, places, own_slots in self._parts(numbers):
            scores[where], slots[where] = templates.scores(table, own_slots, places), own_slots
        return scores, slots

    def vectors(self, numbers: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(numbers), self.embedding.width), self.embedding.dtype)
        for where, table, places, _ in self._parts(numbers):
            vectors[where] = table[places]
        return vectors

    def in_batches(self, function: Any, count: int) -> Iterator[Any]:
        """Map a function over slices of 0..count that are each worth a thread."""
        return map_in_threads(function, gen_batches(count, self.embedding.batch_size), self.n_jobs)

    def _parts(self, numbers: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield which of the copies come next, a table, their places in it, and their slots."""
        fits = numbers < len(self._slots)
        is_cached = fits.copy()
        is_cached[fits] = self._slots[numbers[fits]] >= 0
        cached = np.flatnonzero(is_cached)
        if self._holds_summaries:
            for where in self._batches(cached):
                vectors = self.embedding.expand(self._cache[numbers[where]])
                yield where, vectors, np.arange(len(where)), self._slots[numbers[where]]
        elif len(cached):
            yield cached, self._cache, numbers[cached], self._slots[numbers[cached]]
        for where in self._batches(np.flatnonzero(~is_cached)):
            inputs = moved(self.members, self.X, *self.members.decode(numbers[where]))
            summaries, slots = self.embedding.summarise(inputs)
            vectors, kept = self.embedding.expand(summaries), fits[where]
            self._cache[numbers[where][kept]] = (summaries if self._holds_summaries else vectors)[kept]
            self._slots[numbers[where][kept]] = slots[kept]
            yield where, vectors, np.arange(len(where)), slots

    def _batches(self, indices: np.ndarray) -> list[np.ndarray]:
        size = self.embedding.batch_size
        return [indices[start : start + size] for start in range(0, len(indices), size)]
