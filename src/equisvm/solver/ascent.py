"""Dual block-coordinate ascent over a fixed set of planes, compiled.

A block is the planes of one example, sorted by copy. Its dual variables sum to at most C, and those of one
copy to at most C/k. What is left of C is the block's room, which acts as one more plane, whose violation
is always zero. Such nested caps are met by moving mass between two planes at a time.
"""

import numpy as np

from .._compiled import compiled, subroutine
from .kernels import add_plane, inner_product, violation
from .rows import Rows

_ROOM = -1
_NEARLY_ALL = 1 - 1e-12
# The cross term of two nearly equal planes cancels their norms. Erring upwards keeps a step an ascent.
_CURVATURE_GUARD = 1 + 4e-7
_MOST_STEPS = 64


@subroutine
def _best_pair(planes: np.ndarray, start: int, stop: int, cap: float, room: float) -> tuple:
    """The planes to raise and to lower, the difference of their violations, and the most that may move."""
    up, up_violation, up_limit = _ROOM, 0.0, np.inf
    down, down_violation = _ROOM, 0.0 if room > 0 else np.inf
    inside_up, inside_down, inside_difference = _ROOM, _ROOM, 0.0
    index = start
    while index < stop:
        copy, mass = planes[index]["copy"], 0.0
        top, top_violation, bottom, bottom_violation = index, -np.inf, index, np.inf
        while index < stop and planes[index]["copy"] == copy:
            plane = planes[index]
            mass += plane["dual"]
            if plane["violation"] > top_violation:
                top, top_violation = index, plane["violation"]
            if plane["dual"] > 0 and plane["violation"] < bottom_violation:
                bottom, bottom_violation = index, plane["violation"]
            index += 1
        if bottom_violation < down_violation:
            down, down_violation = bottom, bottom_violation
        if top_violation > up_violation and mass < cap * _NEARLY_ALL:
            up, up_violation, up_limit = top, top_violation, cap - mass
        if top_violation - bottom_violation > inside_difference:
            inside_up, inside_down, inside_difference = top, bottom, top_violation - bottom_violation
    if inside_difference > 0 and inside_difference >= up_violation - down_violation:
        return inside_up, inside_down, inside_difference, np.inf
    return up, down, up_violation - down_violation, up_limit


@subroutine
def _step(
    planes: np.ndarray,
    up: int,
    down: int,
    limit: float,
    is_stale: bool,
    overshoot: float,
    rows: Rows,
    weights: np.ndarray,
) -> float:
    """Move the best amount from one plane to the other, and return what the room gains."""
    slope, curvature, cross = 0.0, 0.0, 0.0
    for index, sign in ((up, 1.0), (down, -1.0)):
        if index != _ROOM:
            if planes[index]["squared_norm"] == 0:  # Most planes never move, so this is put off until now.
                planes[index]["squared_norm"] = inner_product(planes[index], planes[index], rows)
            if is_stale:
                planes[index]["violation"] = violation(planes[index], rows, weights)
            slope += sign * planes[index]["violation"]
            curvature += planes[index]["squared_norm"] * _CURVATURE_GUARD
    if slope <= 0:
        return 0.0
    if up != _ROOM and down != _ROOM:
        cross = inner_product(planes[up], planes[down], rows)
    curvature -= 2 * cross
    amount = overshoot * slope / curvature if curvature * limit > overshoot * slope else limit
    gained = 0.0
    for index, change in ((up, amount), (down, -amount)):
        if index == _ROOM:
            gained = change
        else:
            add_plane(change, planes[index], rows, weights)
            planes[index]["dual"] += change
            planes[index]["violation"] -= change * (planes[index]["squared_norm"] - cross)
    return gained


@subroutine
def _level(planes: np.ndarray, start: int, stop: int, cap: float, room: float) -> float:
    """The violation θ that parts the copies which deserve their cap from the rest, by bisection."""
    mass, low, high = room, 0.0, 0.0
    for index in range(start, stop):
        mass += planes[index]["dual"]
        high = planes[index]["violation"] if planes[index]["violation"] > high else high
    if stop - start == 1 and mass >= cap * _NEARLY_ALL:
        return low
    if mass * _NEARLY_ALL <= cap:
        return high
    for _ in range(24):
        middle, deserved, counted = (low + high) / 2, 0.0, -1
        for index in range(start, stop):
            if planes[index]["violation"] > middle and planes[index]["copy"] != counted:
                deserved, counted = deserved + cap, planes[index]["copy"]
        low, high = (middle, high) if deserved * _NEARLY_ALL > mass else (low, middle)
    return low


@subroutine
def _assess(planes: np.ndarray, start: int, stop: int, cap: float, room: float, rest: np.ndarray) -> float:
    """The block's share of the duality gap. `rest` gets how far each plane is from wanting to move."""
    level = _level(planes, start, stop, cap, room)
    gap, first = level * room, start
    while first < stop:
        last, top = first, level
        while last < stop and planes[last]["copy"] == planes[first]["copy"]:
            top = planes[last]["violation"] if planes[last]["violation"] > top else top
            gap -= planes[last]["dual"] * (planes[last]["violation"] - level)
            last += 1
        gap += cap * (top - level)
        for index in range(first, last):
            rest[index] = top - planes[index]["violation"] if planes[index]["dual"] == 0 else 0.0
        if last - first == 1 and planes[first]["dual"] >= cap * _NEARLY_ALL:
            rest[first] = planes[first]["violation"] - level
        first = last
    return gap


@compiled
def sweep(
    planes: np.ndarray,
    bounds: np.ndarray,
    visits: np.ndarray,
    caps: np.ndarray,
    rooms: np.ndarray,
    rows: Rows,
    weights: np.ndarray,
    rest: np.ndarray,
    enough: float,
    overshoot: float,
) -> tuple[float, float]:
    """Improve the blocks planes[bounds[b]:bounds[b + 1]], once for each row of `visits` and in its order.

    A visit ends when the best pair offers the share `enough` of what the first did.
    Returns the gap that the last round met, and the largest difference that a pair offered in it.
    """
    gap, offered = 0.0, 0.0
    for round_ in range(visits.shape[0]):
        for visit in range(visits.shape[1]):
            start, stop = bounds[visits[round_, visit]], bounds[visits[round_, visit] + 1]
            example = planes[start]["example"]
            cap, room = caps[example], rooms[example]
            for index in range(start, stop):
                planes[index]["violation"] = violation(planes[index], rows, weights)
            up, down, first_difference, limit = _best_pair(planes, start, stop, cap, room)
            if round_ == visits.shape[0] - 1:
                gap += _assess(planes, start, stop, cap, room, rest)
                offered = first_difference if first_difference > offered else offered
            # Other planes' violations go stale as we step. They only choose the pair, which is measured anew.
            difference, steps = first_difference, 0
            while difference > 0 and difference > enough * first_difference:
                available = room if down == _ROOM else planes[down]["dual"]
                limit = limit if limit < available else available
                room += _step(planes, up, down, limit, steps > 0, overshoot, rows, weights)
                steps += 1
                if steps == stop - start or steps == _MOST_STEPS:
                    break
                up, down, difference, limit = _best_pair(planes, start, stop, cap, room)
            rooms[example] = room if room > cap * (1 - _NEARLY_ALL) else 0.0
    return gap, offered
