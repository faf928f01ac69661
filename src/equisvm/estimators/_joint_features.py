"""A problem that is given by its joint features, stated to the solver with explicit planes."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from equisvm._compiled import compiled
from equisvm._threads import libraries_on_one_thread, map_in_threads
from equisvm.errors import EquisvmError
from equisvm.solver import Problem, Solution
from equisvm.solver.planes import new_planes, worst_of_each
from equisvm.solver.row_pool import SparsePool
from equisvm.solver.rows import SparseRows
from equisvm.transforms.search import maximise

from ._embedding import float_type
from ._members import IDENTITY, ListedMembers, Members, SearchedMembers, choose_members, selection
from ._training import train
from ._validation import checked_sample_weight, generator

#: (codes, X, Y) to the batches t·X and t·Y, with one code for each example.
Mover = Callable[[np.ndarray, Any, Any], tuple[Any, Any]]

_NUMBERS_PER_BATCH = 200_000
# The first example, which sizes the batches, may be far sparser than the rest.
_LEAST_STORED = 100
_RUN = 64


class Task(Protocol):
    def joint_feature(self, X: Any, Y: Any) -> Any: ...

    def loss(self, Y: Any, Y_predicted: Any) -> Any: ...

    def predict(self, X: Any, w: np.ndarray) -> Any: ...

    def most_violated(self, X: Any, Y: Any, w: np.ndarray) -> Any: ...


def take(batch: Any, indices: np.ndarray) -> Any:
    if isinstance(batch, list | tuple):
        return [batch[index] for index in indices]
    return getattr(batch, "iloc", batch)[indices]


def count(batch: Any) -> int:
    return batch.shape[0] if hasattr(batch, "shape") else len(batch)


class JointFeatures(Problem):
    """A plane's vector Ψ(right) − Ψ(worst) is stored sparse, since most of two outputs' features agree."""

    # A dropped plane costs a call of the user's inference to find again.
    patience = 5

    def __init__(
        self,
        task: Task,
        X: Any,
        Y: Any,
        members: Members,
        move: Mover,
        example_weights: np.ndarray,
        rescaling: str,
        n_jobs: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.task, self.X, self.Y, self.members, self.move = task, X, Y, members, move
        self.example_weights, self.rescaling, self.n_jobs, self.rng = example_weights, rescaling, n_jobs, rng
        first = np.zeros(1, np.int64)
        code = members.codes[:1] if isinstance(members, ListedMembers) else members.latest[:1]
        inputs, outputs = self._copies(first, code)
        features = self._features(inputs, outputs)
        if checked_losses(task, outputs, outputs).any():
            raise EquisvmError("loss(Y, Y) must be 0: the right output costs nothing.")
        self.shape, self.dtype = (1, features.shape[1]), float_type(features)
        self.n_copies = np.full(count(X), members.count)
        stored = max(_LEAST_STORED, features.size)  # The size of a sparse array counts its entries.
        self.batch_size = getattr(task, "batch_size", max(1, _NUMBERS_PER_BATCH // (stored * members.count)))
        self.pool = SparsePool(self.shape[1], self.dtype)

    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterator[np.ndarray]:
        w = weights[0].copy()
        w.flags.writeable = False
        size = self.batch_size
        batches = [examples[start : start + size] for start in range(0, len(examples), size)]
        tasks = zip(batches, self.rng.spawn(len(batches)), strict=True)
        for planes, vectors, codes in map_in_threads(lambda task: self._search(w, *task), tasks, self.n_jobs):
            if isinstance(self.members, SearchedMembers):
                planes["copy"] = self.members.record(planes["example"], codes)
            if self.members.count > 1:
                worst = worst_of_each(planes["example"], planes["violation"], n_worst)
                planes, vectors = planes.take(worst), vectors[worst]
            planes["key"] = self.pool.add(vectors)
            yield planes

    def rows_of(self, planes: np.ndarray) -> tuple[SparseRows, np.ndarray]:
        return self.pool.hold(planes["key"])

    def _search(
        self, w: np.ndarray, examples: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        if isinstance(self.members, ListedMembers):
            numbers = self.members.numbers(examples)
            rows, codes = self.members.decode(numbers)
            planes, vectors = self._try(w, rows, codes)
            planes["copy"] = numbers
            return planes, vectors, codes

        def badness(codes: np.ndarray) -> np.ndarray:
            planes, _ = self._try(w, examples, np.broadcast_to(codes, (len(examples), codes.shape[-1])))
            return planes["violation"]

        warm = self.members.latest[examples]
        codes, _ = maximise(self.members.transforms, badness, len(examples), rng, warm=warm)
        return *self._try(w, examples, codes), codes

    def _try(self, w: np.ndarray, rows: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """The worst plane of each copy, and its vector Ψ(right) − Ψ(worst)."""
        copy_weights = self.members.transforms.weight(codes)
        distinct = np.unique(copy_weights)
        if len(distinct) == 1:
            losses, vectors = self._worst_outputs(w, rows, codes, distinct[0])
        else:
            alike = [np.flatnonzero(copy_weights == weight) for weight in distinct]
            parts = [self._worst_outputs(w, rows[at], codes[at], copy_weights[at[0]]) for at in alike]
            back = np.argsort(np.concatenate(alike))
            losses = np.concatenate([part[0] for part in parts])[back]
            vectors = sparse.vstack([part[1] for part in parts], format="csr")[back]
        leads = vectors @ w
        if not np.isfinite(leads).all():
            raise EquisvmError("joint_feature gave NaN or infinity.")
        return new_planes(rows, 0, loss=copy_weights * losses, lead=leads, rescaling=self.rescaling), vectors

    def _worst_outputs(
        self, w: np.ndarray, rows: np.ndarray, codes: np.ndarray, weight: float
    ) -> tuple[np.ndarray, sparse.csr_array]:
        inputs, outputs = self._copies(rows, codes)
        if self.rescaling == "slack":
            worst = self.task.most_violated_slack(inputs, outputs, w)  # type: ignore[attr-defined]
        elif weight == 0:
            worst = self.task.predict(inputs, w)
        else:  # W·Δ + ⟨w, Ψ⟩ and Δ + ⟨w/W, Ψ⟩ peak at the same output, so the task need not know of W.
            worst = self.task.most_violated(inputs, outputs, w / float(weight))
        if worst is None or count(worst) != len(rows):
            raise EquisvmError(f"most_violated must return one output for each of its {len(rows)} inputs.")
        vectors = _difference(self._features(inputs, outputs), self._features(inputs, worst), self.dtype)
        return checked_losses(self.task, outputs, worst), vectors

    def _copies(self, rows: np.ndarray, codes: np.ndarray) -> tuple[Any, Any]:
        inputs, outputs = take(self.X, rows), take(self.Y, rows)
        return (inputs, outputs) if self.members.transforms is IDENTITY else self.move(codes, inputs, outputs)

    def _features(self, inputs: Any, outputs: Any) -> Any:
        features = self.task.joint_feature(inputs, outputs)
        features = sparse.csr_array(features) if sparse.issparse(features) else np.asarray(features)
        width = self.shape[1] if hasattr(self, "shape") else None
        if features.ndim != 2 or count(features) != count(inputs) or width not in (None, features.shape[1]):
            expected = f"({count(inputs)}, {width or 'features'})"
            raise EquisvmError(
                f"joint_feature must return an array {expected}, but returned {features.shape}."
            )
        return features


def _difference(right: Any, worst: Any, dtype: np.dtype) -> sparse.csr_array:
    if sparse.issparse(right) or sparse.issparse(worst):
        return sparse.csr_array(right, dtype=dtype) - sparse.csr_array(worst, dtype=dtype)
    right, worst = np.ascontiguousarray(right, dtype), np.ascontiguousarray(worst, dtype)
    values, columns = np.empty(right.size, dtype), np.empty(right.size, np.int32)
    starts = np.zeros(len(right) + 1, np.int32)
    _differing_entries(right, worst, values, columns, starts)
    return sparse.csr_array((values[: starts[-1]], columns[: starts[-1]], starts), shape=right.shape)


@compiled
def _differing_entries(
    right: np.ndarray, worst: np.ndarray, values: np.ndarray, columns: np.ndarray, starts: np.ndarray
) -> None:
    """The values, columns and row starts of right − worst. Runs that agree are skipped whole."""
    (n_rows, width), end = right.shape, np.uint64(0)
    for row in range(n_rows):
        for first in range(0, width, _RUN):
            start, stop, differing = np.uint64(first), np.uint64(min(first + _RUN, width)), 0
            for column in range(start, stop):
                differing += right[row, column] - worst[row, column] != 0  # True of two infinities too.
            for column in range(start, stop if differing else start):
                values[end], columns[end] = right[row, column] - worst[row, column], column
                end += np.uint64(values[end] != 0)
        starts[row + 1] = end


def checked_losses(task: Task, Y: Any, Y_predicted: Any) -> np.ndarray:
    losses = np.asarray(task.loss(Y, Y_predicted), dtype=np.float64)
    if losses.shape != (count(Y),):
        raise EquisvmError(f"loss must return an array ({count(Y)},), but returned {losses.shape}.")
    if not np.all((losses >= 0) & (losses < np.inf)):
        raise EquisvmError("loss must return finite numbers of at least 0.")
    return losses


def train_task(
    estimator: Any,
    task: Task,
    X: Any,
    Y: Any,
    move: Mover,
    sample_weight: Any,
    rescaling: str = "margin",
    is_exact: bool = True,
) -> Solution:
    """Train with an estimator's settings, and leave the report and ``selected_`` on it."""
    n_examples, rng = count(X), generator(estimator.random_state)
    members = choose_members(estimator.transforms, estimator.worst_fraction, n_examples, rng)
    weights = checked_sample_weight(sample_weight, n_examples)
    problem = JointFeatures(task, X, Y, members, move, weights, rescaling, estimator.n_jobs, rng)
    with libraries_on_one_thread():
        solution = train(
            estimator, problem, estimator.worst_fraction, rng, is_exact and members.transforms.is_listed
        )
    pairs = selection(members, solution.selected, np.arange(n_examples), np.zeros(n_examples, int))
    estimator.selected_ = np.unique(pairs, axis=0)
    return solution
