"""Convolution through the FFT. Here f is (..., inputs, order) and g is (..., outputs, inputs, order)."""

import numpy as np
import scipy  # It loads its parts when they are used, so the detector starts without them.

from equisvm.convolution.spectrum import Spectrum
from equisvm.groups import Cyclic, Group, Product


def periods(group: Group) -> tuple[int, ...] | None:
    """The orders of the cyclic groups that a group is a product of, if it is."""
    if isinstance(group, Cyclic):
        return (group.n,)
    if not isinstance(group, Product):
        return None
    found: tuple[int, ...] = ()
    for factor in group.factors:
        inner = periods(factor)
        if inner is None:
            return None
        found += inner
    return found


def on_cycles(f: np.ndarray, g: np.ndarray, periods: tuple[int, ...]) -> np.ndarray:
    spectrum = Spectrum(periods, np.iscomplexobj(f))
    return spectrum.inverse(_mixed(spectrum.of(f), spectrum.of(g)))


def on_integers(f: np.ndarray, g: np.ndarray) -> np.ndarray:
    length = f.shape[-1] + g.shape[-1] - 1
    period = scipy.fft.next_fast_len(length, real=True)  # Long enough that nothing wraps round.
    f, g = (np.pad(part, [(0, 0)] * (part.ndim - 1) + [(0, period - part.shape[-1])]) for part in (f, g))
    return on_cycles(f, g, (period,))[..., :length]


def on_dihedral(f: np.ndarray, g: np.ndarray, n: int) -> np.ndarray:
    """The turns and the mirrors are two channels on the cyclic group."""
    *batch, outputs, inputs, _ = g.shape
    after_turn = g.reshape(*batch, outputs, inputs, 2, n)
    # A mirror in f reverses the turns of g, and swaps its turns with its mirrors.
    after_mirror = after_turn[..., ::-1, -np.arange(n)]
    filters = np.moveaxis(np.stack([after_turn, after_mirror], axis=-3), -2, -4)
    result = on_cycles(
        f.reshape(*f.shape[:-2], 2 * inputs, n), filters.reshape(*batch, 2 * outputs, 2 * inputs, n), (n,)
    )
    return result.reshape(*result.shape[:-2], outputs, 2 * n)


def _mixed(f: np.ndarray, g: np.ndarray) -> np.ndarray:
    if f.shape[-2] == 1:
        return f * g[..., 0, :]
    return np.einsum("...ik,...oik->...ok", f, g, optimize=True)
