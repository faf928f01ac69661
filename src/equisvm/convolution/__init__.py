"""G-convolution: a linear map of functions on a group is equivariant exactly when it is a convolution."""

from equisvm.convolution.converse import Convolution, NotEquivariantError, find_filter, nearest_equivariant
from equisvm.convolution.forward import convolve

__all__ = ["Convolution", "NotEquivariantError", "convolve", "find_filter", "nearest_equivariant"]
