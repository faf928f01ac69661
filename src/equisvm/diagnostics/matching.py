"""Is the variation between two observations a group nuisance?"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups.arguments import Seed, as_array, as_generator
from equisvm.transforms.alignment import align, residuals
from equisvm.transforms.base import TransformSet, require_transforms


@dataclass(frozen=True, eq=False)
class Match:
    """The element that best explains a variation, and what it leaves.

    Attributes
    ----------
    element
        The g that takes the first observation closest to the second.
    error : float
        The Euclidean norm of ``residual``.
    unexplained : float
        ``error`` as a share of the distance between the observations: near 0 for a group nuisance.
    moved : array
        g·first.
    residual : array
        second − g·first.
    """

    element: Any
    error: float
    unexplained: float
    moved: np.ndarray = field(repr=False)
    residual: np.ndarray = field(repr=False)


def find_element(
    first: ArrayLike, second: ArrayLike, transforms: TransformSet, *, random_state: Seed = 0
) -> Match:
    """Find the element that takes one observation to another, and what is left over.

    The answer is the best possible over a listed set, and for a whole group on matched points, on
    whole-sample shifts of signals, and for ``Symmetric`` on columns or vertices. ``Lighting`` matches the
    mean and the spread, and a homography is the direct linear fit; both are exact if any element is.
    Otherwise the answer comes from a search, which can miss: then a small error proves a match, but a large
    one does not disprove it. Images are searched over every angle and mirror, and scales from 1/2 to 2.

    Parameters
    ----------
    first, second : arrays
        One observation each, of the same shape: two images, two clouds of points, two rows.
    transforms : TransformSet
        The elements to choose from, and their action.
    random_state : int or Generator
        Seeds the search.
    """
    source, target = (_observation(given) for given in (first, second))
    if source.shape != target.shape:
        raise EquisvmError(f"Expected two observations of one shape, got {source.shape} and {target.shape}.")
    codes = align(require_transforms(transforms), source[None], target, as_generator(random_state))
    moved = transforms.apply(codes, source[None])
    residual = residuals(transforms, moved, target)[0]
    error = float(np.linalg.norm(residual))
    before = float(np.linalg.norm(residuals(transforms, source[None], target)))
    unexplained = error / before if before else float(error > 1e-9)
    return Match(transforms.element(codes)[0], error, unexplained, moved[0], residual)


def _observation(given: ArrayLike) -> np.ndarray:
    array = as_array(given, "one observation", 1)
    if not array.size or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        raise EquisvmError("Expected an observation that is not empty and has no NaN or infinity.")
    return array
