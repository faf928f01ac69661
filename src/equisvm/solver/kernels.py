"""The compiled arithmetic of one plane against the weights."""

import numpy as np

from .._compiled import compiled
from .planes import NO_TEMPLATE


@compiled
def dot(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    total = first.dtype.type(0)
    for feature in range(first.shape[1]):
        total += first[i, feature] * second[j, feature]
    return total


@compiled
def violation(plane: np.void, rows: np.ndarray, weights: np.ndarray) -> float:
    row, plus, minus = plane["row"], plane["plus"], plane["minus"]
    if minus == NO_TEMPLATE:
        return plane["offset"] - plane["scale"] * dot(rows, row, weights, plus)
    lead = rows.dtype.type(0)
    for feature in range(rows.shape[1]):
        lead += rows[row, feature] * (weights[plus, feature] - weights[minus, feature])
    return plane["offset"] - plane["scale"] * lead


@compiled
def add_plane(amount: float, plane: np.void, rows: np.ndarray, weights: np.ndarray) -> None:
    row, plus, minus = plane["row"], plane["plus"], plane["minus"]
    factor = weights.dtype.type(amount * plane["scale"])
    for feature in range(rows.shape[1]):
        weights[plus, feature] += factor * rows[row, feature]
    if minus != NO_TEMPLATE:
        for feature in range(rows.shape[1]):
            weights[minus, feature] -= factor * rows[row, feature]


@compiled
def inner_product(first: np.void, second: np.void, rows: np.ndarray) -> float:
    shared = int(first["plus"] == second["plus"])
    shared -= int(first["plus"] == second["minus"]) + int(first["minus"] == second["plus"])
    shared += int(first["minus"] == second["minus"] and first["minus"] != NO_TEMPLATE)
    if shared == 0:
        return 0.0
    return shared * first["scale"] * second["scale"] * dot(rows, first["row"], rows, second["row"])


@compiled
def measure(planes: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
    """Bring each plane's violation up to date."""
    for index in range(len(planes)):
        planes[index]["violation"] = violation(planes[index], rows, weights)


@compiled
def add_up(planes: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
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
            scores[i, j] = dot(rows, row, weights, first[i] + j)
