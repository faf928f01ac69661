"""What the classifier and the ranker do alike with their inputs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from equisvm._threads import libraries_on_one_thread, map_in_threads
from equisvm.actions.images import unflattened
from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet

from ._clouds import OfClouds, checked_inputs, is_ragged
from ._copies import Templates
from ._embedding import Embedding, as_floats


def inputs_as_fitted(model: Any, X: Any) -> np.ndarray:
    """Only clouds that differed in size in training may have another number of points."""
    ragged, fitted = model._is_ragged, model._input_shape
    inputs = unflattened(checked_inputs(model, X, ragged, reset=False), model.image_shape)
    if inputs.shape[1 + ragged :] != fitted[ragged:]:
        raise EquisvmError(f"Inputs have the shape {inputs.shape[1:]}, but the model was fitted on {fitted}.")
    return inputs


class CopyLearner(ClassifierMixin, BaseEstimator):
    """A learner that scores the embedding of images, points or rows with linear templates."""

    image_shape: tuple[int, ...] | None
    transforms: TransformSet | None
    n_jobs: int | None
    _embedding: Embedding
    _templates: Templates
    _selected_codes: np.ndarray
    selected_rows_: np.ndarray

    def selected_copies(self, X: ArrayLike) -> np.ndarray:
        """The transformed inputs that ``selected_`` names, given the X that the model was fitted on."""
        inputs = self._checked_inputs(X)
        if len(inputs) != self._n_rows:
            raise EquisvmError(f"X has {len(inputs)} rows, but the model was fitted on {self._n_rows}.")
        inputs = as_floats(inputs[self.selected_rows_])
        return inputs if self.transforms is None else self.transforms.apply(self._selected_codes, inputs)

    def _training_inputs(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        self._is_ragged = is_ragged(X)
        inputs, labels = checked_inputs(self, X, self._is_ragged, y=y)
        check_classification_targets(labels)
        inputs = unflattened(inputs, self.image_shape)
        self._n_rows, self._input_shape = len(inputs), inputs.shape[1:]
        return inputs, labels

    def _checked_inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "selected_")
        return inputs_as_fitted(self, X)

    def _of_inputs(self, features: Any) -> Any:
        return OfClouds(features) if self._is_ragged else features

    def _in_batches(self, score: Any, X: ArrayLike) -> np.ndarray:
        inputs = self._checked_inputs(X)
        batches = gen_batches(len(inputs), self._embedding.batch_size)
        with libraries_on_one_thread():
            parts = map_in_threads(lambda batch: score(as_floats(inputs[batch])), batches, self.n_jobs)
            return np.concatenate(list(parts))

    def _scores(self, inputs: np.ndarray) -> np.ndarray:
        return self._templates.scores(*self._embedding(inputs))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
