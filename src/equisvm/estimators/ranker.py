"""Invariant learning to rank."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score
from sklearn.utils import Tags

from equisvm._threads import libraries_on_one_thread
from equisvm.errors import EquisvmError
from equisvm.features.hog_transformer import HOG
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._copies import Copies, fit_embedding
from ._embedding import Kernel, are_images
from ._inputs import CopyLearner
from ._members import choose_members, selection, spread_codes
from ._ranking import Ranking
from ._tracks import Tracks
from ._training import train
from .collapse import warn_of_collapse
from .metrics import equal_error_threshold

# A ranker has collapsed if the worst copies of its own training tracks are in no better order than this.
_CHANCE_AUC = 0.55


class InvariantRanker(CopyLearner):
    r"""A linear ranking SVM that puts the worst copies of one class above the worst copies of the other.

    It minimises :math:`\tfrac12\|w\|^2 + C\,n\,\xi`, where :math:`n` is the number of tracks and :math:`\xi`
    is the mean hinge loss over pairs of a positive and a negative track, which bounds 1 − AUC. The copies of
    a track are its frames under each of the transforms. A pass takes time in :math:`n \log n`.

    Parameters
    ----------
    transforms : TransformSet, optional
        Jitter, with no weights and no action on labels.
    features : "auto", transformer, callable or None
        Applied to each copy. "auto" is ``HOG(cell=8)`` for images, and nothing for rows.
    C : float
        The cost of the loss, for each track.
    worst_fraction : float
        The share of a track's copies whose scores are averaged: 0 is the worst alone.
    image_shape, tol, max_iter, cache_mb, n_jobs, random_state, verbose
        As in :class:`~equisvm.EquivariantSVC`.

    Attributes
    ----------
    classes_ : array (2,)
        The second class is ranked first.
    coef_, intercept_ : arrays (1, features) and (1,)
        The intercept has no part in the ranking. It puts 0 at the equal-error point of the training rows.
    selected_ : array (selected, 2)
        A (row of X, copy) pair for each crop, of either class, that has weight in the solution.
    objective_, gap_, gap_is_exact_, selected_rows_, n_iter_
        As in :class:`~equisvm.EquivariantSVC`.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        features: Any = "auto",
        *,
        C: float = 10.0,
        worst_fraction: float = 0.25,
        image_shape: tuple[int, ...] | None = None,
        tol: float = 1e-2,
        max_iter: int = 2000,
        cache_mb: float = 1024,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.transforms = transforms
        self.features = features
        self.C = C
        self.worst_fraction = worst_fraction
        self.image_shape = image_shape
        self.tol = tol
        self.max_iter = max_iter
        self.cache_mb = cache_mb
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, tracks: ArrayLike | None = None) -> Self:
        """Learn from images or rows, and labels (n,) of two classes.

        Rows with one id in ``tracks`` (n,) are frames of one example, and −1 stands alone.
        """
        validation.check_solver_settings(self)
        validation.check_number("cache_mb", self.cache_mb)
        inputs, labels = self._training_inputs(X, y)
        self.classes_ = np.unique(labels)
        if len(self.classes_) != 2:
            found = "one class only" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise EquisvmError(
                f"Only binary classification is supported. A ranking needs two, but y has {found}."
            )
        rng = validation.generator(self.random_state)
        with libraries_on_one_thread():
            problem = self._problem(inputs, labels, Tracks(tracks, len(inputs)), rng)
            members = problem.copies.members
            solution = train(self, problem, 0.0, rng, members.transforms.is_listed)
        self._embedding, self._templates = problem.copies.embedding, problem.templates(solution.weights)
        numbers = problem.selected(solution.support)
        self.selected_ = selection(members, numbers, np.arange(len(inputs)), np.zeros(len(inputs), int))
        self.selected_rows_, self._selected_codes = members.decode(numbers)
        self._templates.intercepts[0] = -equal_error_threshold(labels, self.decision_function(X))
        self.coef_, self.intercept_ = self._templates.coefficients, self._templates.intercepts
        has_copies = self.transforms is not None or len(problem.tracks) < len(inputs)
        if has_copies and roc_auc_score(problem.signs, problem.track_scores) < _CHANCE_AUC:
            warn_of_collapse()
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The score (n,) of each input on its own. Higher means ``classes_[1]``."""
        return self._in_batches(self._scores, X)[:, 0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each input, at the equal-error threshold of the training rows."""
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The area under the ROC curve."""
        return float(roc_auc_score(y, self.decision_function(X), sample_weight=sample_weight))

    def _problem(
        self, inputs: np.ndarray, y: np.ndarray, tracks: Tracks, rng: np.random.Generator
    ) -> Ranking:
        features = self.features
        if isinstance(features, str) and features == "auto":
            features = HOG() if are_images(inputs, least_side=HOG().cell) and not self._is_ragged else None
        validation.check_features(features)
        members = choose_members(self.transforms, self.worst_fraction, len(inputs), rng)
        transforms = members.transforms
        if transforms.moves_labels or (transforms.weight(spread_codes(transforms, rng)) != 1).any():
            raise EquisvmError("InvariantRanker takes transforms with no weights and no action on labels.")
        embedding = fit_embedding(
            self._of_inputs(features), Kernel(), 0, members, inputs, y, np.arange(len(y)), rng
        )
        copies = Copies(inputs, members, embedding, self.cache_mb, self.n_jobs)
        return Ranking(copies, tracks, tracks.labels(y == self.classes_[1]), self.worst_fraction, rng)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
