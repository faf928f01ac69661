"""An invariant representation made by moving each input to a canonical pose."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin

from equisvm.errors import EquisvmError
from equisvm.features._examples import OverTransforms
from equisvm.groups.arguments import Seed, as_generator, as_numbers
from equisvm.transforms import TransformSet
from equisvm.transforms.alignment import align

_TEMPLATE_EXAMPLES = 32
_TIE_BREAK = 1e-3


class CanonicalPose(OneToOneFeatureMixin, OverTransforms):
    """Replace each example with its copy that is closest to a template.

    An example and any copy of it have the same orbit, so they give the same result, and nothing but the
    pose is lost. That is exact for a finite group that acts exactly. Otherwise it is as good as the
    search of ``diagnostics.find_element``, and the blur of resampling can move an angle by a few degrees.

    Parameters
    ----------
    transforms : TransformSet, optional
        The group and its action. By default only the identity.
    template : array, optional
        An example in the pose that is wanted. By default the mean of the first 32 training examples, each
        aligned to the first.
    image_shape : tuple, optional
        The shape of an example, if the rows are flattened images.
    random_state : int, optional
        Seeds the search.
    flatten : bool
        Give one row an example, as ``SVC`` and most of scikit-learn need.

    Attributes
    ----------
    template_ : array
        The template, with a trace of noise, so that different copies are never equally close to it.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        template: ArrayLike | None = None,
        image_shape: tuple[int, ...] | None = None,
        random_state: Seed = None,
        flatten: bool = False,
    ) -> None:
        self.transforms = transforms
        self.template = template
        self.image_shape = image_shape
        self.random_state = random_state
        self.flatten = flatten

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Choose the template, from examples (n, ...)."""
        examples = self._examples(X, fitting=True)[:_TEMPLATE_EXAMPLES]
        self._seed = int(as_generator(self.random_state).integers(2**31))
        if self.template is None:
            aligned = self._transform_set().apply(self._codes(examples, examples[0]), examples)
            template = aligned.mean(axis=0, dtype=float)
        else:
            template = as_numbers(self.template, "a template").astype(float)
            if template.size != examples[0].size or not np.isfinite(template).all():
                raise EquisvmError(f"Expected a finite template of shape {self.example_shape_}.")
        noise = np.random.default_rng(0).normal(size=self.example_shape_)
        self.template_ = template.reshape(noise.shape) + _TIE_BREAK * (template.std() or 1.0) * noise
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The examples in their canonical poses, as rows or in the shape that they came in."""
        examples = self._examples(X, fitting=False)
        moved = self._transform_set().apply(self._codes(examples, self.template_), examples)
        if self.flatten:
            return moved.reshape(len(moved), -1)
        return moved.reshape(np.shape(X)) if self.image_shape is not None else moved

    def elements(self, X: ArrayLike) -> np.ndarray:
        """The element that moves each example to its canonical pose."""
        return self._transform_set().element(self._codes(self._examples(X, fitting=False), self.template_))

    def _codes(self, examples: np.ndarray, template: np.ndarray) -> np.ndarray:
        return align(self._transform_set(), examples, template, np.random.default_rng(self._seed))
