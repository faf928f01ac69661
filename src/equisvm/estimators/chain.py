"""The structured SVM for labelling sequences."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from equisvm.actions.images import unflattened
from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._chains import ChainTask, Sequences
from ._embedding import as_floats
from ._joint_features import train_task
from ._members import IDENTITY, reachable_classes, spread_codes


class ChainSVM(BaseEstimator):
    r"""Labels each position of a sequence, from its own features and the labels next to it.

    It minimises :math:`\tfrac12\|w\|^2 + C \sum_i \xi_i` with margin rescaling. The loss of a sequence is its
    number of wrong labels.

    Parameters
    ----------
    transforms : TransformSet, optional
        A copy of a sequence has the same transform applied to each of its positions.
    image_shape : tuple, optional
        The shape of a position, for images that come as flat rows.
    C, worst_fraction, fit_intercept, tol, max_iter, n_jobs, random_state, verbose
        As in :class:`~equisvm.EquivariantSVC`.

    Attributes
    ----------
    classes_ : array (labels,)
    coef_, intercept_ : arrays (labels, features) and (labels,)
        The score of each label at one position.
    transitions_ : array (labels, labels)
        The score of the row's label followed by the column's.
    objective_, gap_, gap_is_exact_, selected_, n_iter_
        As in :class:`~equisvm.EquivariantSVC`.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        *,
        C: float = 1.0,
        worst_fraction: float = 0.0,
        fit_intercept: bool = True,
        image_shape: tuple[int, ...] | None = None,
        tol: float = 1e-2,
        max_iter: int = 500,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.transforms = transforms
        self.C = C
        self.worst_fraction = worst_fraction
        self.fit_intercept = fit_intercept
        self.image_shape = image_shape
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Iterable[ArrayLike], y: Iterable[ArrayLike], sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from lists of (length, features) and (length,) arrays. ``sample_weight`` is by sequence."""
        validation.check_solver_settings(self)
        validation.check_choice("fit_intercept", self.fit_intercept, (True, False))
        inputs = self._sequences(X)
        labels = _labels(y, inputs)
        if not inputs.lengths.all():
            raise EquisvmError(
                f"Sequence {inputs.lengths.argmin()} is empty, so there is nothing to learn from it."
            )
        transforms = self.transforms or IDENTITY
        self.classes_ = reachable_classes(
            labels, transforms, spread_codes(transforms, np.random.default_rng(0))
        )
        if len(self.classes_) < 2:
            raise EquisvmError("y has one class only. At least two classes are needed.")
        self._task = ChainTask(len(self.classes_), self.fit_intercept)
        outputs = inputs.holding(np.searchsorted(self.classes_, labels))
        self._weights = train_task(self, self._task, inputs, outputs, self._move, sample_weight).weights
        self.coef_, self.intercept_, self.transitions_ = self._task.parts(self._weights)
        self.n_features_in_ = inputs.values[0].size
        return self

    def predict(self, X: Iterable[ArrayLike]) -> list[np.ndarray]:
        """The best labels of each sequence, as a list of (length,) arrays."""
        return self._predicted(X).split()

    def score(self, X: Iterable[ArrayLike], y: Iterable[ArrayLike]) -> float:
        """The share of all positions that get the right label."""
        predicted = self._predicted(X)
        return float(np.mean(predicted.values == _labels(y, predicted)))

    def _predicted(self, X: Iterable[ArrayLike]) -> Sequences:
        check_is_fitted(self, "coef_")
        inputs = self._sequences(X)
        if (size := inputs.values[0].size) != self.n_features_in_:
            raise EquisvmError(
                f"A position has {size} features, but the model was fitted on {self.n_features_in_}."
            )
        return inputs.holding(self.classes_[self._task.predict(inputs, self._weights).values])

    def _sequences(self, X: Iterable[ArrayLike]) -> Sequences:
        sequences = [np.asarray(sequence) for sequence in X]
        if not sequences:
            raise EquisvmError("X has no sequences.")
        for number, sequence in enumerate(sequences):
            if sequence.ndim < 2 or sequence.shape[1:] != sequences[0].shape[1:]:
                raise EquisvmError(
                    "X must be a list of (length, features) arrays with the same features, "
                    f"but sequence {number} has the shape {sequence.shape}."
                )
        values = check_array(np.concatenate(sequences), allow_nd=True, input_name="X")
        lengths = np.array([len(sequence) for sequence in sequences])
        return Sequences.of_lengths(unflattened(as_floats(values), self.image_shape), lengths)

    def _move(self, codes: np.ndarray, X: Sequences, Y: Sequences) -> tuple[Sequences, Sequences]:
        transforms, owners = self.transforms or IDENTITY, np.repeat(np.arange(len(X)), X.lengths)
        if transforms.moves_labels:
            Y = Y.holding(transforms.label_table(codes, self.classes_)[owners, Y.values])
        return X.holding(as_floats(transforms.apply(codes[owners], X.values))), Y

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _labels(y: Iterable[ArrayLike], sequences: Sequences) -> np.ndarray:
    """The labels end to end. A string is a sequence of letters."""
    parts = [np.asarray(list(part) if isinstance(part, str) else part) for part in y]
    if len(parts) != len(sequences):
        raise EquisvmError(f"X has {len(sequences)} sequences, but y has {len(parts)}.")
    for number, (part, length) in enumerate(zip(parts, sequences.lengths, strict=True)):
        if part.shape != (length,):
            raise EquisvmError(
                f"Sequence {number} has {length} positions, but its labels have the shape {part.shape}."
            )
    labels = check_array(
        np.concatenate([part for part in parts if len(part)]), ensure_2d=False, dtype=None, input_name="y"
    )
    check_classification_targets(labels)
    return labels
