"""Planes: the linear constraints that a problem hands to the solver.

The weights are a matrix of templates. A plane asks that one template outscore another on one feature row:

    violation = offset − scale · ⟨weights[plus] − weights[minus], rows[row]⟩

An explicit plane is the case of one template, no `minus`, and a row that is the plane's own vector.
"""

import numpy as np
from numpy.typing import ArrayLike

NO_TEMPLATE = -1

PLANE = np.dtype(
    [
        ("example", np.int64),
        ("copy", np.int64),  # Unique among the copies of all examples.
        ("key", np.int64),  # The problem's own name for the row.
        ("plus", np.int32),
        ("minus", np.int32),
        ("scale", np.float64),
        ("offset", np.float64),
        ("violation", np.float64),
        # The solver fills in the rest.
        ("dual", np.float64),
        ("squared_norm", np.float64),
        ("row", np.int32),
        ("idle_rounds", np.int32),
    ]
)


def new_planes(
    example: np.ndarray,
    copy: ArrayLike,
    *,
    loss: ArrayLike,
    lead: ArrayLike,
    rescaling: str = "margin",
    sign: ArrayLike = 1,
    plus: ArrayLike = 0,
    minus: ArrayLike = NO_TEMPLATE,
    key: ArrayLike | None = None,
) -> np.ndarray:
    """Planes for wrong outputs with the losses W(t)·Δ, which the right outputs outscore by `lead`.

    `lead` is sign · ⟨weights[plus] − weights[minus], row⟩. The row is named by `key`, or else by `copy`.
    """
    planes = np.zeros(len(example), PLANE)
    planes["example"], planes["copy"], planes["key"] = example, copy, copy if key is None else key
    planes["plus"], planes["minus"], planes["offset"] = plus, minus, loss
    stretch = planes["offset"] if rescaling == "slack" else 1.0
    planes["scale"] = np.multiply(sign, stretch)
    planes["violation"] = planes["offset"] - np.multiply(lead, stretch)
    return planes


def joined(parts: list[np.ndarray]) -> np.ndarray:
    # As plain bytes, since numpy would copy records field by field.
    return np.concatenate([part.view(np.uint8) for part in parts]).view(PLANE)


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return np.flatnonzero(is_start)


def places_in_runs(values: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... along each run of equal values."""
    starts = run_starts(values)
    return np.arange(len(values)) - np.repeat(starts, np.diff(starts, append=len(values)))


def worst_of_each(groups: np.ndarray, violations: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The indices of the counts[g] largest violations of each group g."""
    order = np.lexsort((-violations, groups))
    ordered = groups[order]
    return order[places_in_runs(ordered) < counts[ordered]]
