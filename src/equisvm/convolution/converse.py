"""From a linear map back to a filter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions import Functions
from equisvm.convolution.forward import as_values, convolve
from equisvm.convolution.linear_map import LinearMap
from equisvm.errors import EquisvmError
from equisvm.groups import Group, Integers
from equisvm.groups.base import require_group

LARGEST_READ_WHOLE = 4096
MAX_PROJECTED_ORDER = 2**16
_PROBES = 32


class NotEquivariantError(EquisvmError):
    """The map is no convolution. ``distance`` says by how much, as in `Convolution`."""

    distance: float


@dataclass(frozen=True, eq=False)
class Convolution:
    """The equivariant map f ↦ f ⋆ ``filter``. Call it on a function or a batch of them.

    ``distance`` is how far the map that it stands for was from it, in the Frobenius norm, relative to that
    map's own: 0 if it was equivariant, and at most 1.
    """

    filter: np.ndarray
    group: Group
    distance: float

    def __call__(self, f: ArrayLike) -> np.ndarray:
        return convolve(f, self.filter, self.group, channels=self.filter.ndim == 3)


def find_filter(
    linear_map: Any, group: Group, *, channels: int | None = None, tolerance: float = 1e-6
) -> np.ndarray:
    """The g for which the map is f ↦ f ⋆ g. If there is none, raise `NotEquivariantError`.

    The arguments are those of `nearest_equivariant`, and ``tolerance`` is the distance that is put down to
    rounding. Past 4,096 elements the distance is estimated from 32 random inputs. On ``Integers`` the map
    is a function of values at 0, 1, 2, …, and is compared with its filter on random inputs.
    """
    if isinstance(group, Integers):
        found = _on_integers(linear_map, channels)
    elif require_group(group).has_at_most(LARGEST_READ_WHOLE, "find a filter on (or Integers)"):
        found = nearest_equivariant(linear_map, group, channels=channels)
    else:
        found = _probed(_read(linear_map, group, channels), group)
    if found.distance > tolerance:
        error = NotEquivariantError(
            f"The map is not equivariant under {group}: it is {100 * found.distance:.3g}% of its own size "
            "away from a convolution. On a finite group, nearest_equivariant gives the closest one."
        )
        error.distance = found.distance
        raise error
    return found.filter


def nearest_equivariant(linear_map: Any, group: Group, *, channels: int | None = None) -> Convolution:
    """The convolution closest to a linear map in the Frobenius norm: the map averaged over the group.

    Parameters
    ----------
    linear_map : matrix (order, order), dense or sparse, or function
        The map f ↦ matrix @ f, or a function that takes and returns one value for each element.
    group : Group
        A finite group of at most 65,536 elements.
    channels : int, optional
        The number of input channels. A function then maps (inputs, order) to (outputs, order), a matrix
        maps the same arrays flattened, and the filter is (outputs, inputs, order).
    """
    if not require_group(group).has_at_most(MAX_PROJECTED_ORDER, "average a map over"):
        raise EquisvmError(f"{group} is too large. Expected at most {MAX_PROJECTED_ORDER:,} elements.")
    mapping, elements = _read(linear_map, group, channels), group.elements()
    # The response to an impulse at u, moved back by u, is the filter if there is one. Their mean is the
    # projection, and their scatter is what it leaves. Welford's update keeps a tiny scatter accurate.
    mean: Any = 0.0
    scatter = 0.0
    for place, element in enumerate(elements):
        estimate = mapping.responses(place)[..., group._index(group._compose(element, elements))]
        change = estimate - mean
        mean = mean + change / (place + 1)
        scatter += _squared(change) * place / (place + 1)
    distance = _share(scatter, scatter + len(elements) * _squared(mean))
    return Convolution(mean if mapping.has_channels else mean[0, 0], group, distance)


def _read(linear_map: Any, group: Group, channels: int | None) -> LinearMap:
    mapping = LinearMap(linear_map, len(group.elements()), channels)
    mapping.require_linear(np.random.default_rng(0))
    return mapping


def _probed(mapping: LinearMap, group: Group) -> Convolution:
    """For white noise f and uniform u, the mean of ‖φ(u·f) − u·φ(f)‖² is twice the squared distance."""
    rng, action = np.random.default_rng(0), Functions(group=group)
    misfit = size = 0.0
    for element in group.sample(_PROBES, rng):
        f = rng.normal(size=(mapping.inputs, mapping.order))
        sources = action.apply(element, np.arange(mapping.order))
        result = mapping(f)
        misfit += _squared(mapping(f[:, sources]) - result[:, sources]) / 2
        size += _squared(result)
    responses = mapping.responses(int(group.index(group.identity)))
    return Convolution(responses if mapping.has_channels else responses[0, 0], group, _share(misfit, size))


def _on_integers(function: Any, channels: int | None) -> Convolution:
    if not callable(function) or channels is not None:
        raise EquisvmError("Expected a function with no channels, as a map on Integers.")

    def mapped(f: np.ndarray) -> np.ndarray:
        result = as_values(function(f.copy()), "the map's result")
        if result.ndim != 1 or not len(result):
            raise EquisvmError(f"Expected the map to return values at 0, 1, 2, …, got shape {result.shape}.")
        return result

    rng, response = np.random.default_rng(0), mapped(np.ones(1)) + 0.0
    misfit = size = 0.0
    for length in range(1, _PROBES + 1):
        f = rng.normal(size=length)
        found, expected = mapped(f), convolve(f, response, Integers())
        found, expected = (
            np.pad(part, (0, len(found) + len(expected) - len(part))) for part in (found, expected)
        )
        misfit += _squared(found - expected)
        size += max(_squared(found), _squared(expected))
    return Convolution(response, Integers(), _share(misfit, size))


def _squared(values: np.ndarray) -> float:
    return float(np.linalg.norm(values)) ** 2


def _share(squared_part: float, squared_whole: float) -> float:
    return min(1.0, (squared_part / squared_whole) ** 0.5) if squared_whole else 0.0
