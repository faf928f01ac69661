"""Equivariant regression: f(t·x) = t·f(x)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from equisvm._threads import libraries_on_one_thread, map_in_threads
from equisvm.actions import Action, Points, Trivial
from equisvm.actions.base import require_action
from equisvm.actions.images import unflattened
from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._cloud_kernels import kernels_for, symmetry_of
from ._clouds import OfClouds, checked_inputs, is_ragged
from ._inputs import inputs_as_fitted
from ._regression import OnClouds, OnCopies, Tube
from ._ridge import Choice, choose_ridge, whitening
from ._training import train

Route = OnClouds | OnCopies
_GAMMAS = [0.002, 0.007, 0.025, 0.08, 0.25, 0.8, 2.5]
# The settings are chosen on at most so many rows, examples and landmarks, and about so many exponentials.
_TRIAL_ROWS, _TRIAL_EXAMPLES, _TRIAL_LANDMARKS, _TRIAL_WORK = 4000, 300, 600, 1.5e7
_ROWS_AT_ONCE = 2000


class EquivariantSVR(RegressorMixin, BaseEstimator):
    """Predicts numbers or vectors that move with their input.

    Clouds under all rotations get a kernel that is exactly equivariant. Anything else is learned from its
    copies, and the prediction is averaged over a listed set, which is exact for a finite group. What is not
    given of C and gamma is chosen by leaving out one example at a time.

    Parameters
    ----------
    transforms : TransformSet, optional
        How the inputs move.
    features : transformer, callable or "resnet18", optional
        Applied to each copy before the kernel.
    on_outputs : Action, optional
        How the outputs move, as ``actions.Points()`` for a vector. Without it they stay as they are. Of a
        product of groups it follows the factors that it can.
    kernel : {"rbf", "linear"}
    gamma : float, optional
        The kernel is exp(−gamma ‖x − z‖²), on features that are scaled to a total variance of 1.
    C : float, optional
        The cost of one example's loss, however many copies it has.
    epsilon : float, optional
        With it, the loss is how far the worst output of the worst copies is beyond ε from its target, which
        bears outliers. Without it, the loss is half the squared error, averaged over the copies. That
        suits targets with no noise.
    n_components : int
        The most Nyström landmarks. The kernel is exact when there are no more copies than this.
    worst_fraction, tol, max_iter, verbose
        As in :class:`~equisvm.EquivariantSVC`. They apply with an `epsilon`.
    image_shape, n_jobs, random_state
        As in :class:`~equisvm.EquivariantSVC`.

    Attributes
    ----------
    method_ : str
        "copies", or which kernel on clouds was chosen.
    C_, gamma_ : float
        Those that were used.
    held_out_error_ : float
        The mean absolute error of the squared loss's fit on examples that were left out.
    objective_, gap_, n_iter_
        With an `epsilon`, as in :class:`~equisvm.EquivariantSVC`.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        features: Any = None,
        *,
        on_outputs: Action | None = None,
        kernel: str = "rbf",
        gamma: float | None = None,
        C: float | None = None,
        epsilon: float | None = None,
        n_components: int = 2000,
        worst_fraction: float = 0.0,
        image_shape: tuple[int, ...] | None = None,
        tol: float = 1e-3,
        max_iter: int = 200,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.transforms = transforms
        self.features = features
        self.on_outputs = on_outputs
        self.kernel = kernel
        self.gamma = gamma
        self.C = C
        self.epsilon = epsilon
        self.n_components = n_components
        self.worst_fraction = worst_fraction
        self.image_shape = image_shape
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from rows, images, volumes or clouds, and targets (n,) or (n, ...).

        Clouds are an array (n, points, d), or a list of arrays if they differ in size.
        """
        self._check_settings()
        if y is None:
            raise EquisvmError("EquivariantSVR requires y to be passed, but the target y is None.")
        given = check_array(y, dtype=float, ensure_2d=False, allow_nd=True, input_name="y")
        self._is_ragged, self._output_shape = is_ragged(X), given.shape[1:]
        inputs, targets = checked_inputs(
            self, X, self._is_ragged, y=given.reshape(len(given), -1), multi_output=True
        )
        inputs, rng = unflattened(inputs, self.image_shape), validation.generator(self.random_state)
        weights, self._input_shape = (
            validation.checked_sample_weight(sample_weight, len(inputs)),
            inputs.shape[1:],
        )
        inputs, targets, weights = inputs[weights > 0], targets[weights > 0], weights[weights > 0]
        with libraries_on_one_thread():
            order = rng.permutation(len(inputs))
            routes = self._routes(inputs, targets, rng)
            trials = map_in_threads(
                lambda route: self._try(route, inputs[order], targets[order]), routes, self.n_jobs
            )
            choice, self.gamma_, self._route = min(trials, key=lambda trial: trial[0].error)
            self.method_, self.held_out_error_ = self._route.name, choice.error
            # The two losses have the same slope at a usual error.
            slope = 1 if self.epsilon is None else max(choice.error, self.epsilon, 1e-12)
            self.C_ = float(self.C or self._route.n_copies / choice.ridge * slope)
            self._solve(inputs, targets, weights, rng)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Targets in the shape that `fit` was given."""
        check_is_fitted(self, "_weights")
        inputs = inputs_as_fitted(self, X)
        fitted = self._landmarks, self.gamma_, self._weights
        with libraries_on_one_thread():
            parts = map_in_threads(
                lambda own: self._route.predict(inputs[own], *fitted),
                gen_batches(len(inputs), 256),
                self.n_jobs,
            )
            return np.vstack(list(parts)).reshape(len(inputs), *self._output_shape)

    def _check_settings(self) -> None:
        validation.check_solver_settings(self, optional_C=True)
        validation.check_features(self.features)
        validation.check_choice("kernel", self.kernel, ("rbf", "linear"))
        validation.check_number("n_components", self.n_components, low=1, whole=True)
        if self.gamma is not None:
            validation.check_positive("gamma", self.gamma)
        if self.epsilon is not None:
            validation.check_number("epsilon", self.epsilon)
        if self.on_outputs is not None and require_action(self.on_outputs) and self.transforms is None:
            raise EquisvmError(
                "on_outputs says how the outputs move with the inputs, so it needs transforms."
            )

    def _routes(self, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> list[Route]:
        moving = None if isinstance(self.on_outputs, Trivial) else self.on_outputs
        symmetry = symmetry_of(self.transforms, X) if self.features is None and self.kernel == "rbf" else None
        vectors = isinstance(moving, Points) and self._output_shape == X.shape[2:]
        if symmetry and (moving is None or (vectors and _turns_about(moving, symmetry.centre))):
            return [OnClouds(kernel, X, y) for kernel in kernels_for(symmetry, X, vectors)]
        features = OfClouds(self.features) if self._is_ragged else self.features
        return [
            OnCopies(
                self.transforms, moving, features, self.kernel == "linear", X, y, self._output_shape, rng
            )
        ]

    def _try(self, route: Route, X: np.ndarray, y: np.ndarray) -> tuple[Choice, float, Route]:
        count = min(
            len(X),
            _TRIAL_EXAMPLES,
            max(_TRIAL_ROWS // route.n_copies, 8),
            max(int((_TRIAL_WORK / route.work) ** 0.5), 40),
        )
        rows, targets = route.rows(X[:count], y[:count])
        most = len(rows) if route.n_copies == 1 else _TRIAL_LANDMARKS
        chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:most])
        gammas = [self.gamma] if self.gamma else _GAMMAS if self.kernel == "rbf" else [1.0]
        ridge = route.n_copies / self.C if self.C and self.epsilon is None else None
        grams, among = route.gram(rows, rows[chosen], gammas), chosen if most < len(rows) else slice(None)
        choices = [choose_ridge(gram @ whitening(gram[among]), targets, count, ridge) for gram in grams]
        return *min(zip(choices, gammas, strict=True), key=lambda pair: pair[0].error), route

    def _solve(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> None:
        route, gammas = self._route, [self.gamma_]
        batches = gen_batches(len(X), max(1, _ROWS_AT_ONCE // route.n_copies))
        rows, targets = map(
            np.concatenate, zip(*(route.rows(X[own], y[own]) for own in batches), strict=True)
        )
        self._landmarks = rows[
            np.sort(rng.permutation(len(rows))[: max(1, self.n_components // route.width)])
        ]
        among = route.gram(self._landmarks, self._landmarks, gammas)[0]
        white, parts = whitening(among), list(gen_batches(len(rows), _ROWS_AT_ONCE))
        blocks = map_in_threads(
            lambda own: route.gram(rows[own], self._landmarks, gammas)[0] @ white, parts, self.n_jobs
        )
        features = iter([among @ white]) if len(self._landmarks) == len(rows) <= _ROWS_AT_ONCE else blocks
        if self.epsilon is not None:
            problem = Tube(np.vstack(list(features)), targets, self.epsilon, route.n_copies, weights)
            self._weights = (
                white @ np.atleast_2d(train(self, problem, self.worst_fraction, rng, C=self.C_).weights).T
            )
            return
        costs, start = np.repeat(weights, route.n_copies * route.width)[:, None] * self.C_ / route.n_copies, 0
        normal, pulls = np.eye(white.shape[1]), np.zeros((white.shape[1], targets.shape[1]))
        for block in features:
            own, start = slice(start, start + len(block)), start + len(block)
            normal += block.T @ (costs[own] * block)
            pulls += block.T @ (costs[own] * targets[own])
        self._weights, self.n_iter_ = white @ np.linalg.solve(normal, pulls), 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.target_tags.multi_output = True
        return tags


def _turns_about(action: Action, centre: np.ndarray) -> bool:
    return np.array_equal(getattr(action, "centre", None) or 0 * centre, centre)
