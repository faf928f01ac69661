"""The structured SVM, for a user's own problem."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted

from equisvm.actions import Action
from equisvm.errors import EquisvmError
from equisvm.features.nystroem import Landmarks
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._embedding import Kernel, landmarks_of
from ._joint_features import checked_losses, count, take, train_task
from ._members import choose_members, sample_copies

_METHODS = ("joint_feature", "loss", "predict", "most_violated")


class StructuredSVM(BaseEstimator):
    r"""A structured SVM that trains on the worst output of the worst transformed copies of each example.

    It minimises :math:`\tfrac12\|w\|^2 + C \sum_i \xi_i` and predicts
    :math:`\operatorname{argmax}_y \langle w, \Psi(x, y)\rangle`.

    Parameters
    ----------
    problem : object
        Four methods, whose X and Y are batches of n inputs and outputs: arrays, or lists where sizes differ.

        - ``joint_feature(X, Y)`` returns Ψ, an array (n, features).
        - ``loss(Y, Y_predicted)`` returns Δ, an array (n,).
        - ``predict(X, w)`` returns the outputs that maximise ⟨w, Ψ⟩.
        - ``most_violated(X, Y, w)`` returns the outputs that maximise Δ + ⟨w, Ψ⟩.
    transforms : TransformSet, optional
        How the inputs move. ``acting_on_labels`` renames the entries of the outputs.
    on_outputs : Action or TransformSet, optional
        How the outputs move: an action of the same elements, or a listed set whose copy j goes with copy j
        of ``transforms``. Without it they stay where they are.
    rescaling : {"margin", "slack"}
        "slack" needs one more method, ``most_violated_slack(X, Y, w)``, for the outputs y that maximise
        Δ · (1 + ⟨w, Ψ(X, y) − Ψ(X, Y)⟩).
    kernel : {"linear", "rbf", "poly"}
        The last two replace each input by its Nyström features before the problem sees it, so Ψ must be
        linear in the input, whatever its length. In a list of sequences, each position is replaced.
    n_jobs : int, optional
        The number of threads that call the problem's methods. None is one for each core.
    C, worst_fraction, gamma, degree, coef0, n_components, tol, max_iter, random_state, verbose
        As in :class:`~equisvm.EquivariantSVC`.

    Attributes
    ----------
    coef_ : array (features,)
        The weights w.
    objective_, gap_, gap_is_exact_, selected_, n_iter_
        As in :class:`~equisvm.EquivariantSVC`. The gap trusts ``most_violated`` to be exact.
    """

    def __init__(
        self,
        problem: Any,
        transforms: TransformSet | None = None,
        *,
        on_outputs: Action | TransformSet | None = None,
        C: float = 1.0,
        worst_fraction: float = 0.0,
        rescaling: str = "margin",
        tol: float = 1e-3,
        max_iter: int = 500,
        n_jobs: int | None = 1,
        random_state: Any = None,
        verbose: bool = False,
        kernel: str = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int = 500,
    ) -> None:
        self.problem = problem
        self.transforms = transforms
        self.on_outputs = on_outputs
        self.C = C
        self.worst_fraction = worst_fraction
        self.rescaling = rescaling
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from n inputs and their n outputs. ``sample_weight`` (n,) multiplies C."""
        self._check_settings()
        _check_batches(X, y)
        self._map = None if self.kernel == "linear" else self._fitted_map(X, y)

        def move(codes: np.ndarray, X: Any, Y: Any) -> tuple[Any, Any]:
            inputs, outputs = self._move(codes, X, Y)
            return self._mapped(inputs), outputs

        inputs = self._mapped(X) if self.transforms is None else X
        solution = train_task(self, self.problem, inputs, y, move, sample_weight, self.rescaling)
        self.coef_ = solution.weights
        return self

    def predict(self, X: Any) -> Any:
        """The best output of each input."""
        check_is_fitted(self, "coef_")
        _check_finite(X, "X")
        return self.problem.predict(self._mapped(X), self.coef_)

    def score(self, X: Any, y: Any) -> float:
        """Minus the mean loss, so that more is better."""
        _check_batches(X, y)
        return -float(checked_losses(self.problem, y, self.predict(X)).mean())

    def _fitted_map(self, X: Any, y: Any) -> tuple[Landmarks, np.ndarray]:
        rng = validation.generator(self.random_state)
        members = choose_members(self.transforms, self.worst_fraction, count(X), rng)
        rows, codes, _ = sample_copies(members, np.arange(count(X)), self.n_components, rng)
        sample = (
            take(X, rows) if self.transforms is None else self._move(codes, take(X, rows), take(y, rows))[0]
        )
        points = rng.permutation(np.vstack(list(map(_rows, sample))) if _are_sequences(X) else _rows(sample))
        kernel = Kernel(self.kernel, self.gamma, self.degree, self.coef0)
        landmarks = landmarks_of(kernel, points[: self.n_components], is_exact=True)
        return landmarks, landmarks.prune()

    def _mapped(self, X: Any) -> Any:
        if self._map is None:
            return X
        if _are_sequences(X):
            return [self._mapped(np.asarray(sequence)) for sequence in X]
        landmarks, whitening = self._map
        return landmarks.similarities(landmarks.summarise(_rows(X))) @ whitening

    def _check_settings(self) -> None:
        validation.check_solver_settings(self)
        validation.check_kernel(self, ("linear", "rbf", "poly"))
        validation.check_choice("rescaling", self.rescaling, ("margin", "slack"))
        if isinstance(self.problem, type):
            raise EquisvmError(f"problem must be an object, not a class: pass {self.problem.__name__}().")
        needed = _METHODS + ("most_violated_slack",) * (self.rescaling == "slack")
        if missing := [name for name in needed if not callable(getattr(self.problem, name, None))]:
            raise EquisvmError(f"The problem lacks {', '.join(missing)}. It needs {', '.join(needed)}.")
        if self.on_outputs is None:
            return
        if self.transforms is None or not isinstance(self.on_outputs, Action | TransformSet):
            raise EquisvmError("on_outputs must be an action or a set of transforms, and needs transforms.")
        if isinstance(self.on_outputs, TransformSet) and (
            not self.transforms.is_listed or self.on_outputs.size != self.transforms.size
        ):
            raise EquisvmError(
                "on_outputs and transforms must be listed sets with the same number of copies."
            )

    def _move(self, codes: np.ndarray, X: Any, Y: Any) -> tuple[Any, Any]:
        transforms, on_outputs = self.transforms, self.on_outputs
        assert transforms is not None

        def move_outputs(codes: np.ndarray, Y: np.ndarray) -> np.ndarray:
            if isinstance(on_outputs, TransformSet):
                Y = on_outputs.copy(transforms.number_of(codes), Y)
            elif on_outputs is not None:
                Y = transforms.apply(codes, Y, on=on_outputs)
            return transforms.move_labels(codes, Y)

        outputs_stay = on_outputs is None and not transforms.moves_labels
        return _moved(transforms.apply, codes, X), Y if outputs_stay else _moved(move_outputs, codes, Y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _are_sequences(batch: Any) -> bool:
    return isinstance(batch, list | tuple) and np.ndim(batch[0]) > 1


def _rows(batch: Any) -> np.ndarray:
    return np.asarray(batch, float).reshape(len(batch), -1)


def _moved(move: Any, codes: np.ndarray, batch: Any) -> Any:
    """The items of a list may differ in size, so each moves as a batch of its own."""
    if isinstance(batch, list):
        return [move(code, np.asarray(item)[None])[0] for code, item in zip(codes, batch, strict=True)]
    return move(codes, np.asarray(batch))


def _check_batches(X: Any, y: Any) -> None:
    if y is None:
        raise EquisvmError("StructuredSVM requires y to be passed, but the target y is None.")
    if count(X) != count(y) or not count(X):
        raise EquisvmError(f"X and y need the same length, above 0, but have {count(X)} and {count(y)}.")
    _check_finite(X, "X")
    _check_finite(y, "y")


def _check_finite(batch: Any, name: str) -> None:
    """Only arrays of numbers can be checked here. Anything else is caught in its joint features."""
    for part in batch if isinstance(batch, list | tuple) else [batch]:
        if isinstance(part, np.ndarray) and part.dtype.kind == "f":
            assert_all_finite(part, input_name=name)
