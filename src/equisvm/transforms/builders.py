"""The everyday sets: turns, shifts, scalings, mirrors and lighting."""

from collections.abc import Callable

import numpy as np

from equisvm.actions import Action, Images, Intensities
from equisvm.actions.base import require_action
from equisvm.actions.geometric import Geometric
from equisvm.errors import EquisvmError
from equisvm.groups import Lighting, Similarities
from equisvm.groups._plane import similarity
from equisvm.groups.arguments import whole_number
from equisvm.transforms.base import TransformSet
from equisvm.transforms.ranges import Grid, Interval, Range

Limits = float | tuple[float, float]


def rotations(
    degrees: Limits | None = None, steps: int | None = None, *, on: Action | None = None
) -> TransformSet:
    """Turns, clockwise on an image.

    Parameters
    ----------
    degrees : (low, high), or d for (−d, d), optional
        By default the whole circle, from 0. The two ends of a whole circle count once.
    steps : int, optional
        The number of evenly spaced angles, ends included. Without it the range is continuous.
    on : Action, optional
        What is turned. By default images, about their middle.
    """
    low, high = (0.0, 360.0) if degrees is None else _limits(degrees, "degrees")
    if high - low > 360:
        raise EquisvmError(f"Expected degrees to span at most 360, got {degrees!r}.")
    interval = Interval(low, high, is_circle=high - low == 360)
    call = _call("rotations", degrees=degrees, steps=steps, on=on)
    return _over((interval,), _turn, _plane(on), call, steps)


def scalings(factors: Limits, steps: int | None = None, *, on: Action | None = None) -> TransformSet:
    """Changes of size, by ``factors=(low, high)``, or f ≥ 1 for (1/f, f).

    The ``steps`` have equal ratios. Without them the range is continuous. ``on`` is as in `rotations`.
    """
    call = _call("scalings", factors=factors, steps=steps, on=on)
    return _over((_ratios(factors),), _scale, _plane(on), call, steps)


def shifts(
    pixels: Limits, steps: int | None = None, *, continuous: bool = False, on: Action | None = None
) -> TransformSet:
    """Shifts along both x and y, by ``pixels=(low, high)``, or p for (−p, p).

    By default these are all the whole-pixel shifts, so ``pixels=1`` gives 9 copies. ``steps`` gives a
    grid of steps × steps instead, and ``continuous`` the whole square. ``on`` is as in `rotations`.
    """
    low, high = _limits(pixels, "pixels")
    call = _call("shifts", pixels=pixels, steps=steps, continuous=continuous or None, on=on)
    if continuous and steps is not None:
        raise EquisvmError("Expected either steps or continuous=True, got both.")
    if steps is None and not continuous:
        if not (low.is_integer() and high.is_integer()):
            raise EquisvmError(f"Expected whole pixels, got {pixels!r}. Give steps, or continuous=True.")
        steps = int(high - low) + 1
    return _over((Interval(low, high),) * 2, _shift, _plane(on), call, steps)


def mirrors(*, on: Action | None = None) -> TransformSet:
    """The identity, and the mirror that swaps left and right. ``on`` is as in `rotations`."""
    return _over((Interval(0, 1),), _mirror, _plane(on), _call("mirrors", on=on), 2)


def contrasts(factors: Limits, steps: int | None = None) -> TransformSet:
    """Multiply every value by a factor. The arguments are those of `scalings`."""
    call = _call("contrasts", factors=factors, steps=steps)
    return _over((_ratios(factors),), _contrast, Intensities(group=Lighting()), call, steps)


def brightnesses(levels: Limits, steps: int | None = None) -> TransformSet:
    """Add to every value a level from ``levels=(low, high)``, or l for (−l, l), in the data's own units."""
    call = _call("brightnesses", levels=levels, steps=steps)
    interval = Interval(*_limits(levels, "levels"))
    return _over((interval,), _brightness, Intensities(group=Lighting()), call, steps)


def _turn(values: np.ndarray) -> np.ndarray:
    return similarity(degrees=values[..., 0])


def _scale(values: np.ndarray) -> np.ndarray:
    return similarity(scale=values[..., 0])


def _shift(values: np.ndarray) -> np.ndarray:
    return similarity(shift=values)


def _mirror(values: np.ndarray) -> np.ndarray:
    return similarity(mirror=values[..., 0] > 0)


def _contrast(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values, np.zeros_like(values)], axis=-1)


def _brightness(values: np.ndarray) -> np.ndarray:
    return np.concatenate([np.ones_like(values), values], axis=-1)


def _over(
    intervals: tuple[Interval, ...],
    make: Callable[[np.ndarray], np.ndarray],
    action: Action,
    description: str,
    steps: int | None,
) -> TransformSet:
    if steps is None:
        return Range(intervals, make, action, description)
    return Grid(intervals, make, action, description, whole_number(steps, "steps"))


def _plane(on: Action | None) -> Action:
    action = Images() if on is None else require_action(on)
    if not isinstance(action, Geometric):
        raise EquisvmError(f"Expected an action on the plane, got {action}. For that, use from_group.")
    return action.of(Similarities())


def _limits(given: Limits, name: str) -> tuple[float, float]:
    problem = EquisvmError(f"Expected {name} to be a number or (low, high), with low ≤ high, got {given!r}.")
    try:
        limits = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise problem from None
    if not limits.ndim:
        limits = np.array([-limits, limits])
    if limits.shape != (2,) or not np.isfinite(limits).all() or limits[0] > limits[1]:
        raise problem
    return float(limits[0]), float(limits[1])


def _ratios(factors: Limits) -> Interval:
    low, high = _limits(factors, "factors")
    if np.ndim(factors) == 0 and high > 0:
        if high < 1:  # Other libraries read 0.1 as ±10%.
            raise EquisvmError(f"Expected factors to be (low, high), or f ≥ 1 for (1/f, f), got {factors!r}.")
        low = 1 / high
    if low <= 0:
        raise EquisvmError(f"Expected factors above 0, got {factors!r}.")
    return Interval(low, high, neutral=1.0, is_ratio=True)


def _call(name: str, **arguments: object) -> str:
    given = [f"{key}={value!r}" for key, value in arguments.items() if value is not None]
    return f"{name}({', '.join(given)})"
