"""The convolution of two functions on a group."""

import numpy as np
from numpy.typing import ArrayLike

from equisvm.convolution import direct, fourier
from equisvm.errors import EquisvmError
from equisvm.groups import Dihedral, Group, Integers
from equisvm.groups.arguments import as_array, common_batch
from equisvm.groups.base import require_group


def convolve(f: ArrayLike, g: ArrayLike, group: Group, *, channels: bool = False) -> np.ndarray:
    """The G-convolution (f ⋆ g)(x) = Σ_v f(xv⁻¹) g(v).

    Cyclic groups, their products, dihedral groups and the integers go through the FFT. Any other group
    takes time in proportion to its order times the number of non-zero values in f or g, and is refused
    when that passes 2³².

    Parameters
    ----------
    f, g : arrays (..., order)
        One value for each of ``group.elements()``, real or complex. Leading axes broadcast. On
        ``Integers`` they may have any lengths, and hold the values at consecutive integers. The result
        then starts at the sum of their starts, as that of `numpy.convolve` does.
    group : Group
        A finite group, or ``Integers()``.
    channels : bool
        Take f as (..., inputs, order) and g as (..., outputs, inputs, order), sum over the inputs, and
        return (..., outputs, order).

    Returns
    -------
    array
        Floating point. Integer functions give whole numbers, which are exact while the product of their
        Euclidean norms is below 10¹⁴.
    """
    f, g = as_values(f, "f"), as_values(g, "g")
    _check_shapes(f, g, require_group(group), channels)
    whole = f.dtype.kind in "biu" and g.dtype.kind in "biu"
    dtype = np.dtype(float) if whole else np.result_type(f, g, np.float32)
    f, g = f.astype(dtype, copy=False), g.astype(dtype, copy=False)
    if not channels:
        f, g = f[..., None, :], g[..., None, None, :]

    if isinstance(group, Integers):
        result = fourier.on_integers(f, g)
    elif isinstance(group, Dihedral):
        result = fourier.on_dihedral(f, g, group.n)
    elif (periods := fourier.periods(group)) is not None:
        result = fourier.on_cycles(f, g, periods)
    else:
        result = direct.on_any_group(f, g, group)

    if whole:
        result = np.rint(result) + 0.0
    return result if channels else result[..., 0, :]


def as_values(given: ArrayLike, name: str) -> np.ndarray:
    values = as_array(given, f"{name} to be an array")
    if values.dtype.kind not in "biufc":
        raise EquisvmError(f"Expected {name} to hold numbers, got values of type {values.dtype}.")
    if not np.isfinite(values).all():
        raise EquisvmError(f"Expected {name} to be finite, got NaN or infinity.")
    return values


def _check_shapes(f: np.ndarray, g: np.ndarray, group: Group, channels: bool) -> None:
    order = None if isinstance(group, Integers) else group.finite_order("convolve over (or Integers)")
    for name, values in (("f", f), ("g", g)):
        if not values.ndim or not values.shape[-1] or order not in (None, values.shape[-1]):
            expected = "some values" if order is None else f"one value for each element of {group}"
            raise EquisvmError(
                f"Expected {name} to have {expected} along its last axis, got shape {values.shape}."
            )
    if channels and (f.ndim < 2 or g.ndim < 3 or f.shape[-2] != g.shape[-2]):
        raise EquisvmError(
            f"Expected f (..., inputs, order) and g (outputs, inputs, order), got {f.shape} and {g.shape}."
        )
    common_batch(f.shape[: -2 if channels else -1], g.shape[: -3 if channels else -1])
