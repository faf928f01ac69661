"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    # Threads come from `_threads`, so that results do not depend on how numba would split a loop.
    "nogil": True,
    # Sums must be free to reorder before they vectorise. Infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
}


def compiled(function: Function) -> Function:
    """Compile on first call, and keep the machine code beside the source or in the user's cache."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither place can be written.
        return cast(Function, numba.njit(**_OPTIONS)(function))
