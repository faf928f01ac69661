"""The equivariant support vector classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from equisvm._threads import libraries_on_one_thread
from equisvm.errors import EquisvmError
from equisvm.solver import Solution
from equisvm.solver.problem import worst_counts
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._classification import Classification
from ._copies import Copies, fit_embedding
from ._embedding import Kernel
from ._inputs import CopyLearner
from ._kernel_shortcuts import classification_for
from ._members import (
    IDENTITY,
    ListedMembers,
    Members,
    choose_members,
    reachable_classes,
    selection,
    spread_codes,
)
from ._probabilities import by_class, fitted_sharpness
from ._tracks import Tracks
from ._training import train
from .collapse import warn_if_collapsed

# More copies than this are near neighbours, and a larger C only slows the solver.
_MOST_COUNTED_COPIES = 32
_NARROWER = 2.5


def _offers_probabilities(model: "EquivariantSVC") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


class EquivariantSVC(CopyLearner):
    r"""A support vector classifier that trains on the worst transformed copies of each example.

    It minimises :math:`\tfrac12\|w\|^2 + C \sum_i \xi_i`, where :math:`\xi_i` is the mean hinge loss of the
    worst copies of example :math:`i`. More than two classes have the loss of Crammer and Singer.

    Parameters
    ----------
    transforms : TransformSet, optional
        The copies of an example, with their weights and their action on labels.
    features : transformer, callable or "resnet18", optional
        Applied to each copy before the kernel, such as ``HOG(cell=4)``. A transformer is cloned, and fitted
        on a sample of the copies. "resnet18" is the detector's pretrained network.
    kernel : {"rbf", "linear", "poly", "slot"}
        "rbf" and "poly" are Nyström maps. "slot" has one linear model for each dominant orientation of an
        image, or for each k-means cluster of other inputs.
    gamma : float, "scale" or "auto", optional
        As in ``SVC``, with the variance taken over the features of the copies. By default "scale". Where C
        follows the copies too it is 2.5 times that for "rbf", since copies fill a narrower kernel.
    degree, coef0 : int, float
        The polynomial kernel is ``(gamma * x @ z + coef0) ** degree``.
    n_components : int
        The most Nyström landmarks. The kernel is exact when there are no more copies than this.
    n_slots : int
        The number of linear models of the slot kernel.
    C : float, optional
        The cost of one example's loss, however many copies it has. By default the number of its copies, up
        to 32, which is what ``SVC`` on the copies spends on it.
    worst_fraction : float
        The share of an example's copies whose losses are averaged: 0 is the worst alone, 1 is augmentation.
    rescaling : {"margin", "slack"}
        Whether a copy's weight W(t) sets the margin that it needs, or multiplies its hinge loss.
    fit_intercept : bool
        Add a constant feature of 1, which is penalised like the others.
    class_weight : dict or "balanced", optional
        Multiplies C for the examples of each class.
    average_copies : bool
        Average the scores over the transforms at prediction. For a finite group that is exactly equivariant.
    image_shape : tuple, optional
        (height, width) or (height, width, channels), for images that come as flat rows.
    tol : float
        The relative duality gap at which training stops.
    max_iter : int
        The most passes over all copies.
    cache_mb : float
        The memory for the features of copies. Those that do not fit are made again in each pass.
    n_jobs : int, optional
        The number of threads, by default one for each core. The result does not depend on it.
    random_state : int, RandomState or Generator, optional
        Seeds the landmarks, the search of unlisted sets and the order of the solver's steps.
    verbose : bool
        Print a line for each pass.
    probability : bool
        Offer `predict_proba`. It takes five more fits, whose held-out scores set the scale.

    Attributes
    ----------
    classes_ : array (classes,)
        The labels, with any that the transforms turn them into.
    C_ : float
        The C that was used.
    objective_, gap_ : float
        The primal value, and the relative duality gap.
    gap_is_exact_ : bool
        False where the transforms were searched or sampled, so that the gap is over the copies searched.
    selected_ : array (selected, 2)
        The (example, copy) pairs with a non-zero dual variable. Tracks are numbered in the order of their
        first rows, and copy j of a track's frame f is ``f * len(transforms) + j``.
    selected_rows_ : array (selected,)
        The row of X that each selected copy was made from.
    coef_, intercept_ : arrays (classes, features) and (classes,)
        For the linear kernel. Two classes have one row.
    n_iter_ : int
        The passes made over all copies.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        features: Any = None,
        *,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int = 3000,
        n_slots: int = 6,
        C: float | None = None,
        worst_fraction: float = 0.0,
        rescaling: str = "margin",
        fit_intercept: bool = True,
        class_weight: dict | str | None = None,
        average_copies: bool = False,
        image_shape: tuple[int, ...] | None = None,
        tol: float = 1e-3,
        max_iter: int = 200,
        cache_mb: float = 1024,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        probability: bool = False,
    ) -> None:
        self.transforms = transforms
        self.features = features
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.n_slots = n_slots
        self.C = C
        self.worst_fraction = worst_fraction
        self.rescaling = rescaling
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.average_copies = average_copies
        self.image_shape = image_shape
        self.tol = tol
        self.max_iter = max_iter
        self.cache_mb = cache_mb
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.probability = probability

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        tracks: ArrayLike | None = None,
    ) -> Self:
        """Learn from rows (n, d), images (n, height, width[, channels]) or clouds, and labels (n,).

        Clouds are an array (n, points, d), or a list of arrays if they differ in size.

        Rows with one id in ``tracks`` (n,) are copies of one example, and −1 stands alone. ``sample_weight``
        (n,) multiplies C, and a track has the mean weight of its rows.
        """
        self._check_settings()
        inputs, labels = self._training_inputs(X, y)
        rng = validation.generator(self.random_state)
        with libraries_on_one_thread():
            problem = self._problem(inputs, labels, sample_weight, Tracks(tracks, len(inputs)), rng)
            members = problem.copies.members
            solution = train(self, problem, self.worst_fraction, rng, members.transforms.is_listed, self.C_)
            self._templates = problem.solved(solution)
        self._embedding = problem.copies.embedding
        self._note_selection(members, problem.tracks, solution)
        if problem.n_copies.max() > 1 or not self.gap_is_exact_:
            warn_if_collapsed(solution, self._class_costs(problem), members.transforms.moves_labels)
        if self.probability:
            self._sharpness = fitted_sharpness(
                self, X, labels, sample_weight, tracks, problem.tracks.owners, rng
            )
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The score of each class (n, classes), or for two classes (n,), above 0 for ``classes_[1]``."""
        averages = self.average_copies and self.transforms is not None
        scores = self._in_batches(self._mean_scores if averages else self._scores, X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    @available_if(_offers_probabilities)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class (n, classes). The likeliest is the one that `predict` gives."""
        scores = by_class(self.decision_function(X))
        if not hasattr(self, "_sharpness"):
            raise NotFittedError("The model was fitted without probability=True. Fit it again.")
        return softmax(self._sharpness * scores, axis=1)

    @property
    def coef_(self) -> np.ndarray:
        self._require_linear_kernel("coef_")
        return self._templates.coefficients

    @property
    def intercept_(self) -> np.ndarray:
        self._require_linear_kernel("intercept_")
        return self._templates.intercepts

    def _require_linear_kernel(self, name: str) -> None:
        if self.kernel != "linear" or not hasattr(self, "_templates"):
            raise AttributeError(f'{name} exists only for a fitted model with kernel="linear".')

    def _check_settings(self) -> None:
        validation.check_solver_settings(self, optional_C=True)
        validation.check_features(self.features)
        validation.check_kernel(self, ("rbf", "linear", "poly", "slot"))
        validation.check_choice("rescaling", self.rescaling, ("margin", "slack"))
        validation.check_number("n_slots", self.n_slots, low=1, whole=True)
        validation.check_number("cache_mb", self.cache_mb)
        for name in ("fit_intercept", "average_copies", "probability"):
            validation.check_choice(name, getattr(self, name), (True, False))

    def _problem(
        self,
        inputs: np.ndarray,
        y: np.ndarray,
        sample_weight: ArrayLike | None,
        tracks: Tracks,
        rng: np.random.Generator,
    ) -> Classification:
        members = choose_members(self.transforms, self.worst_fraction, len(inputs), rng)
        self._spread = (
            members.codes if isinstance(members, ListedMembers) else spread_codes(members.transforms, rng)
        )
        if not members.transforms.weight(self._spread).any():
            raise EquisvmError("Every copy has the weight 0, which leaves nothing to learn from.")
        self.classes_ = reachable_classes(y, members.transforms, self._spread)
        labels = np.searchsorted(self.classes_, y)
        weights = tracks.means(validation.checked_sample_weight(sample_weight, len(y)))
        weights *= self._class_weights(tracks.labels(labels), weights)
        rows = np.flatnonzero(weights[tracks.owners])
        if len(reachable_classes(y[rows], members.transforms, self._spread)) < 2:
            raise EquisvmError(
                "The examples with a weight have one class only. At least two classes are needed."
            )
        counted = min(len(self._spread) * float(tracks.lengths.mean()), _MOST_COUNTED_COPIES)
        self.C_ = float(counted if self.C is None else self.C)
        is_narrower = (self.C, self.gamma, self.kernel) == (None, None, "rbf") and len(self._spread) > 1
        stated = self.kernel, self.gamma or "scale", self.degree, self.coef0, self.n_slots
        kernel = Kernel(*stated, narrower=_NARROWER if is_narrower else 1)
        embedding = fit_embedding(
            self._of_inputs(self.features), kernel, self.n_components, members, inputs, y, rows, rng
        )
        copies = Copies(inputs, members, embedding, self.cache_mb, self.n_jobs)
        return classification_for(embedding)(
            copies, tracks, labels, self.classes_, weights, self.rescaling, bool(self.fit_intercept), rng
        )

    def _class_weights(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weight of each example's class. A track counts once, however long it is."""
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            totals = np.bincount(labels, weights)
            return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)[labels]
        present, places = np.unique(self.classes_[labels], return_inverse=True)
        of_classes = compute_class_weight(self.class_weight, classes=present, y=present)
        if not np.all((of_classes >= 0) & np.isfinite(of_classes)):
            raise EquisvmError(f"class_weight must hold numbers of at least 0, not {self.class_weight}.")
        return of_classes[places]

    def _note_selection(self, members: Members, tracks: Tracks, solution: Solution) -> None:
        pairs = selection(members, solution.selected, tracks.owners, tracks.places())
        order = np.lexsort(pairs.T[::-1])
        self.selected_ = pairs[order]
        self.selected_rows_, self._selected_codes = members.decode(solution.selected[order])

    def _class_costs(self, problem: Classification) -> np.ndarray:
        losses = np.sort((self.transforms or IDENTITY).weight(self._spread))
        loss = losses[-worst_counts(np.array(len(losses)), self.worst_fraction) :].mean()
        return self.C_ * loss * np.bincount(problem.tracks.labels(problem.labels), problem.example_weights)

    def _mean_scores(self, inputs: np.ndarray) -> np.ndarray:
        """The mean over t of the score of t·class for t·input."""
        transforms = self.transforms or IDENTITY
        total = np.zeros((len(inputs), self._templates.per_slot))
        for code, moved in zip(
            self._spread, transforms.label_table(self._spread, self.classes_), strict=True
        ):
            scores = self._scores(transforms.apply(code, inputs))
            total += scores * (moved[1] - moved[0]) if len(moved) == 2 else scores[:, moved]
        return total / len(self._spread)
