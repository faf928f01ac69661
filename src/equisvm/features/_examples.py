"""What the invariant representations share: reading their input as scikit-learn does."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from equisvm.actions.images import unflattened
from equisvm.errors import EquisvmError
from equisvm.transforms import TransformSet, from_functions
from equisvm.transforms.base import require_transforms


class OverTransforms(TransformerMixin, BaseEstimator):
    transforms: TransformSet | None
    image_shape: tuple[int, ...] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _transform_set(self) -> TransformSet:
        return (
            from_functions([np.asarray]) if self.transforms is None else require_transforms(self.transforms)
        )

    def _examples(self, X: ArrayLike, fitting: bool) -> np.ndarray:
        """The batch, with flattened images given their shape back."""
        if not fitting:
            check_is_fitted(self)
        examples = unflattened(validate_data(self, X, reset=fitting, allow_nd=True), self.image_shape)
        if fitting:
            self.example_shape_ = examples.shape[1:]
        elif examples.shape[1:] != self.example_shape_:
            raise EquisvmError(f"Expected examples of shape {self.example_shape_}, got {examples.shape[1:]}.")
        return examples
