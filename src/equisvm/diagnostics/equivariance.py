"""How far a function is from f(g·x) = g·f(x)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from equisvm.actions import Action, Images, Trivial
from equisvm.actions.base import require_action
from equisvm.actions.images import unflattened
from equisvm.errors import EquisvmError
from equisvm.groups.arguments import Seed, as_array, as_generator
from equisvm.transforms.base import TransformSet, require_transforms
from equisvm.transforms.search import maximise

Distance = Callable[[np.ndarray, np.ndarray], ArrayLike]


@dataclass(frozen=True, eq=False)
class ErrorReport:
    """The distances between f(g·x) and g·f(x).

    Attributes
    ----------
    worst : float
        The largest distance. Over a set that is searched, the largest that was found.
    mean : float
        The mean of ``errors``. For labels, the share of examples that some element gets wrong.
    example : int
        The example with the worst distance.
    element
        The element with the worst distance.
    errors : array (n,)
        The largest distance of each example.
    """

    worst: float
    mean: float
    example: int
    element: Any
    errors: np.ndarray = field(repr=False)


def invariance_error(
    function: Any,
    X: ArrayLike,
    transforms: TransformSet,
    *,
    distance: Distance | None = None,
    image_shape: tuple[int, ...] | None = None,
    random_state: Seed = 0,
) -> ErrorReport:
    """How far f(g·x) is from f(x). The arguments are those of `equivariance_error`."""
    return equivariance_error(
        function,
        X,
        transforms,
        Trivial(),
        distance=distance,
        image_shape=image_shape,
        random_state=random_state,
    )


def equivariance_error(
    function: Any,
    X: ArrayLike,
    transforms: TransformSet,
    on_outputs: Action | TransformSet | None = None,
    *,
    distance: Distance | None = None,
    image_shape: tuple[int, ...] | None = None,
    random_state: Seed = 0,
) -> ErrorReport:
    """How far f(g·x) is from g·f(x), at the worst element for each example.

    Parameters
    ----------
    function : function or fitted model
        Maps a batch to a batch. Of a model, ``predict`` is used, or else ``transform``.
    X : array (n, ...)
        The examples.
    transforms : TransformSet
        The elements, and their action on the input. A listed set is tried in full; any other is searched.
    on_outputs : Action or TransformSet, optional
        The action of the same elements on the output, or a listed set with one copy for each of theirs.
        By default it is the action on labels that ``transforms`` has, if any. Changes of lighting reach
        the output only through ``Intensities``, and other elements only through other actions.
    distance : function, optional
        Maps two batches of outputs to one distance for each example. By default a label (text, or a
        classifier's prediction) counts 1 when it differs, and numbers count their Euclidean distance.
    image_shape : tuple, optional
        The shape of an example, if the rows are flattened images. The function still gets rows, and
        may return them.
    random_state : int or Generator
        Seeds the search.
    """
    examples = as_array(X, "a batch of examples", 1)
    if not len(examples):
        raise EquisvmError("Expected at least one example.")
    require_transforms(transforms)
    shaped = unflattened(examples, image_shape)
    call, is_classifier = _as_function(function, getattr(X, "columns", None))
    outputs = call(examples)
    output_shape = image_shape if isinstance(on_outputs, Images) and outputs.ndim == 2 else None
    outputs = unflattened(outputs, output_shape)
    are_labels = is_classifier or outputs.dtype.kind not in "iufc"
    are_labels |= on_outputs is None and transforms.moves_labels and outputs.dtype.kind in "iu"
    moved = _output_mover(transforms, on_outputs, outputs, are_labels)
    action = on_outputs if isinstance(on_outputs, Action) else Trivial()

    def errors_at(codes: np.ndarray) -> np.ndarray:
        copies = transforms.apply(codes, shaped)
        found = call(copies if image_shape is None else copies.reshape(examples.shape))
        found, expected = unflattened(found, output_shape), moved(codes)
        if distance is None:
            return _distances(found, expected, action, are_labels)
        errors = np.asarray(distance(found, expected), dtype=float)
        if errors.shape != (len(examples),):
            raise EquisvmError(f"Expected one distance for each example, got shape {errors.shape}.")
        return np.where(np.isnan(errors), np.inf, errors)

    moves = min(40 * transforms.code_size, 200)
    codes, errors = maximise(transforms, errors_at, len(examples), as_generator(random_state), moves=moves)
    worst = int(errors.argmax())
    element = transforms.element(codes[worst : worst + 1])[0]
    return ErrorReport(float(errors[worst]), float(errors.mean()), worst, element, errors)


def _as_function(given: Any, columns: Any) -> tuple[Callable[[np.ndarray], np.ndarray], bool]:
    """A function from arrays to arrays, and whether it is a classifier's ``predict``."""
    function = getattr(given, "predict", None) or getattr(given, "transform", None) or given
    if not callable(function):
        raise EquisvmError(f"Expected a function, or a model with predict or transform, got {given!r}.")
    model = getattr(function, "__self__", given)
    is_classifier = hasattr(model, "classes_") and getattr(function, "__name__", None) == "predict"

    def call(batch: np.ndarray) -> np.ndarray:
        if columns is None:
            result = function(batch.copy())
        else:  # A model fitted on a data frame selects and checks columns by name.
            import pandas

            result = function(pandas.DataFrame(batch, columns=columns, copy=True).infer_objects())
        result = as_array(result.toarray() if sparse.issparse(result) else result, "a batch of outputs", 1)
        if len(result) != len(batch):
            raise EquisvmError(f"Expected one output for each of {len(batch)} examples, got {len(result)}.")
        return result

    return call, is_classifier


def _output_mover(
    transforms: TransformSet, on_outputs: Action | TransformSet | None, outputs: np.ndarray, are_labels: bool
) -> Callable[[np.ndarray], np.ndarray]:
    if on_outputs is None:
        if transforms.moves_labels and not are_labels:
            raise EquisvmError(
                "The transforms change labels, but the function returns scores. Expected on_outputs= to say "
                "how those move."
            )
        return lambda codes: transforms.move_labels(codes, outputs)
    if isinstance(on_outputs, TransformSet):
        if not transforms.is_listed or on_outputs.size != transforms.size:
            raise EquisvmError("Expected the sets on input and output to be listed, and equally long.")
        return lambda codes: on_outputs.copy(transforms.number_of(codes), outputs)
    return lambda codes: transforms.apply(codes, outputs, on=require_action(on_outputs))


def _distances(found: np.ndarray, expected: np.ndarray, action: Action, are_labels: bool) -> np.ndarray:
    if found.shape != expected.shape:
        raise EquisvmError(
            f"Expected f(g·x) to have the shape {expected.shape} of g·f(x), got {found.shape}."
        )
    if are_labels:
        return (found != expected).reshape(len(found), -1).sum(axis=1, dtype=float)
    with np.errstate(invalid="ignore"):
        differences = np.where(found == expected, 0, action.difference(found, expected))
    errors = np.linalg.norm(differences.reshape(len(found), -1), axis=1).astype(float)
    return np.where(np.isnan(errors), np.inf, errors)  # NaN must not pass for agreement.
