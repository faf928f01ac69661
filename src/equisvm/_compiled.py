"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    # Threads come from `_threads`, so that results do not depend on how numba would split a loop.
    "nogil": True,
    # No loop allocates or counts references, which halves the code to compile. Callers bring the scratch.
    "_nrt": False,
    "no_cfunc_wrapper": True,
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


def subroutine(function: Function) -> Function:
    """Compile as a part of the loops that call it, with no entry from Python."""
    return register_jitable(**_OPTIONS)(function)
