"""The compiled arithmetic of one plane against the weights."""

import numpy as np

from .._compiled import compiled, subroutine
from .planes import NO_TEMPLATE
from .rows import Rows, add_row, lead, product, score


@subroutine
def violation(plane: np.void, rows: Rows, weights: np.ndarray) -> float:
    if plane["minus"] == NO_TEMPLATE:
        return plane["offset"] - plane["scale"] * score(rows, plane["row"], weights, plane["plus"])
    return plane["offset"] - plane["scale"] * lead(rows, plane["row"], weights, plane["plus"], plane["minus"])


@subroutine
def add_plane(amount: float, plane: np.void, rows: Rows, weights: np.ndarray) -> None:
    factor = weights.dtype.type(amount * plane["scale"])
    add_row(rows, plane["row"], factor, weights, plane["plus"])
    if plane["minus"] != NO_TEMPLATE:
        add_row(rows, plane["row"], -factor, weights, plane["minus"])


@subroutine
def inner_product(first: np.void, second: np.void, rows: Rows) -> float:
    shared = (first["plus"] == second["plus"]) + (NO_TEMPLATE != first["minus"] == second["minus"])
    shared -= (first["plus"] == second["minus"]) + (first["minus"] == second["plus"])
    if shared == 0:
        return 0.0
    return shared * first["scale"] * second["scale"] * product(rows, first["row"], second["row"])


@compiled
def measure(planes: np.ndarray, rows: Rows, weights: np.ndarray) -> None:
    """Bring each plane's violation up to date."""
    for index in range(len(planes)):
        planes[index]["violation"] = violation(planes[index], rows, weights)


@compiled
def add_up(planes: np.ndarray, rows: Rows, weights: np.ndarray) -> None:
    """Add Σ α ψ to the weights."""
    for index in range(len(planes)):
        if planes[index]["dual"] > 0:
            add_plane(planes[index]["dual"], planes[index], rows, weights)


@compiled
def score_rows(
    rows: np.ndarray, places: np.ndarray, first: np.ndarray, weights: np.ndarray, scores: np.ndarray
) -> None:
    """scores[i, j] = ⟨rows[places[i]], weights[first[i] + j]⟩, with no copy of the rows."""
    for i in range(scores.shape[0]):
        row, paired = places[i], scores.shape[1] // 2 * 2
        for j in range(0, paired, 2):  # Two at a time, since loading the row is half the cost of one.
            template = first[i] + j
            one = other = rows.dtype.type(0)
            for feature in range(rows.shape[1]):
                one += rows[row, feature] * weights[template, feature]
                other += rows[row, feature] * weights[template + 1, feature]
            scores[i, j], scores[i, j + 1] = one, other
        for j in range(paired, scores.shape[1]):
            scores[i, j] = score(rows, row, weights, first[i] + j)


@compiled
def weighted_leads(planes: np.ndarray, rows: Rows, weights: np.ndarray) -> float:
    """⟨w, Σ α ψ⟩, which is ‖w‖²."""
    total = 0.0
    for index in range(len(planes)):
        if planes[index]["dual"] > 0:
            total += planes[index]["dual"] * (
                planes[index]["offset"] - violation(planes[index], rows, weights)
            )
    return total
