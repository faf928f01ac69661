"""Convolution by its sum. Here f is (..., inputs, order) and g is (..., outputs, inputs, order)."""

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.groups import Group

MAX_PRODUCTS = 2**32
_CHUNK_VALUES = 2**21


def on_any_group(f: np.ndarray, g: np.ndarray, group: Group) -> np.ndarray:
    """Add up shifted copies of one function, weighted by the non-zero values of the other."""
    elements = group.elements()
    support_f, support_g = (np.flatnonzero(part.any(axis=tuple(range(part.ndim - 1)))) for part in (f, g))
    # A shifted copy costs a product of elements for each place, and a gather for each value.
    cost_f, cost_g = elements.size + f.size, elements.size + g.size
    shift_f = len(support_g) * cost_f < len(support_f) * cost_g
    support, cost = (support_g, cost_f) if shift_f else (support_f, cost_g)
    if len(support) * len(elements) > MAX_PRODUCTS:
        raise EquisvmError(
            f"This convolution on {group} needs {len(support) * len(elements):.1e} products of elements. "
            f"Expected at most {MAX_PRODUCTS:.1e}: use a filter with fewer non-zero values."
        )

    batch = np.broadcast_shapes(f.shape[:-2], g.shape[:-3])
    result = np.zeros((*batch, g.shape[-3], len(elements)), dtype=f.dtype)
    size = max(1, _CHUNK_VALUES // cost)
    for start in range(0, len(support), size):
        places = support[start : start + size]
        inverses = group._inverse(elements[places])[:, None]
        # The elements are the group's own, so the checks of `compose` and `index` are skipped.
        if shift_f:
            shifted = np.take(f, group._index(group._compose(elements, inverses)), axis=-1)
            result += np.einsum("...ivx,...oiv->...ox", shifted, g[..., places], optimize=True)
        else:
            shifted = np.take(g, group._index(group._compose(inverses, elements)), axis=-1)
            result += np.einsum("...iu,...oiux->...ox", f[..., places], shifted, optimize=True)
    return result
