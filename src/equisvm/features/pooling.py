"""An invariant representation made by pooling a feature over a group."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, clone

from equisvm.errors import EquisvmError
from equisvm.features._examples import OverTransforms
from equisvm.groups.arguments import Seed, as_generator, whole_number
from equisvm.transforms import TransformSet

_CHUNK_VALUES = 2**22


class GroupPooling(ClassNamePrefixFeaturesOutMixin, OverTransforms):
    """The mean or the maximum of φ(g·x) over every g, feature by feature.

    This is exactly invariant when the transforms are a finite group that acts exactly, because moving x
    only reorders its copies. Weights W(t) play no part.

    Parameters
    ----------
    transforms : TransformSet, optional
        The group and its action. By default only the identity.
    features : transformer or function, optional
        φ, from a batch to a batch. A transformer is cloned and fitted on the examples, unmoved. It gets
        images in their shape, not as rows. By default the examples' own values.
    pooling : {"mean", "max"}
    n_copies : int
        How many members stand for a set that is not listed. They are drawn once, in ``fit``, and the
        result is then only nearly invariant.
    image_shape : tuple, optional
        The shape of an example, if the rows are flattened images.
    random_state : int, optional
        Seeds that draw.

    Attributes
    ----------
    features_ : transformer, function or None
        φ, fitted.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        features: Any = None,
        pooling: Literal["mean", "max"] = "mean",
        n_copies: int = 64,
        image_shape: tuple[int, ...] | None = None,
        random_state: Seed = None,
    ) -> None:
        self.transforms = transforms
        self.features = features
        self.pooling = pooling
        self.n_copies = n_copies
        self.image_shape = image_shape
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the features on examples (n, ...)."""
        if self.pooling not in ("mean", "max"):
            raise EquisvmError(f'Expected pooling to be "mean" or "max", got {self.pooling!r}.')
        examples, transforms = self._examples(X, fitting=True), self._transform_set()
        if transforms.is_listed:
            self._codes = transforms.codes
        else:
            # The first start is always the identity, which would count twice in an even spread.
            count = whole_number(self.n_copies, "n_copies") + 1
            self._codes = transforms.start(count, as_generator(self.random_state))[1:]
        if hasattr(self.features, "transform"):
            self.features_ = clone(self.features).fit(examples, y)
        elif self.features is None or callable(self.features):
            self.features_ = self.features
        else:
            raise EquisvmError(f"Expected features to be a transformer or a function, got {self.features!r}.")
        self._n_features_out = self._rows(transforms.apply(self._codes[0], examples[:1])).shape[1]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The pooled features, (n, features)."""
        examples = self._examples(X, fitting=False)
        size = max(1, _CHUNK_VALUES // max(examples[0].size, self._n_features_out))
        return np.vstack([self._pooled(examples[at : at + size]) for at in range(0, len(examples), size)])

    def _pooled(self, examples: np.ndarray) -> np.ndarray:
        transforms = self._transform_set()
        combine = np.add if self.pooling == "mean" else np.maximum
        copies = (self._rows(transforms.apply(code, examples)) for code in self._codes)
        pooled = next(copies).astype(float)
        for rows in copies:
            combine(pooled, rows, out=pooled)
        return pooled / len(self._codes) if self.pooling == "mean" else pooled

    def _rows(self, copies: np.ndarray) -> np.ndarray:
        function = getattr(self.features_, "transform", self.features_) or np.asarray
        result: Any = function(copies)
        rows = np.asarray(result.toarray() if sparse.issparse(result) else result)
        if rows.shape[:1] != copies.shape[:1]:
            raise EquisvmError(
                f"Expected features for each of {len(copies)} examples, got shape {rows.shape}."
            )
        return rows.reshape(len(rows), -1)
