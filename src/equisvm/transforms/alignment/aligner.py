"""Choose how to align: by trying every member, by a method made for the group, or by search."""

from collections.abc import Callable

import numpy as np

from equisvm import actions, groups
from equisvm.transforms.alignment import closed_forms, registration
from equisvm.transforms.base import TransformSet
from equisvm.transforms.of_groups import SearchedGroup
from equisvm.transforms.search import climb

# Given the action and two examples, some elements of which the best is the answer.
Solver = Callable[[actions.Action, np.ndarray, np.ndarray], np.ndarray]

_CHUNK_VALUES = 2**21
_STARTS_PER_SUGGESTED = 4
_CLIMBERS = 3
_MOVES_PER_PARAMETER = 60
_MOST_MOVES = 600


def align(
    transforms: TransformSet, examples: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each of a batch of examples, the code of the member that takes it closest to the target."""
    transforms.apply(transforms.start(1, np.random.default_rng(0)), examples[:1])  # Refuses the wrong shape.
    if isinstance(transforms, SearchedGroup) and (solver := _solver(transforms, target)):
        solved = (solver(transforms.action, example, target) for example in examples)
        candidates = (elements.reshape(len(elements), -1).astype(float) for elements in solved)
        pairs = zip(examples, candidates, strict=True)
        return np.array(
            [codes[_distances(transforms, codes, one[None], target).argmin()] for one, codes in pairs]
        )
    count = _STARTS_PER_SUGGESTED * transforms.start_count
    starts = transforms.codes if transforms.is_listed else transforms.start(count, rng)
    size = max(1, _CHUNK_VALUES // max(_CLIMBERS * target.size, len(starts)))
    chunks = (examples[start : start + size] for start in range(0, len(examples), size))
    return np.concatenate([_searched(transforms, starts, chunk, target, rng) for chunk in chunks])


def squared_distances(transforms: TransformSet, copies: np.ndarray, target: np.ndarray) -> np.ndarray:
    """From each of a batch to the target. Entries that are not numbers are 1 apart when they differ."""
    differences = residuals(transforms, copies, target).reshape(len(copies), -1)
    return np.nan_to_num(np.einsum("ij,ij->i", differences, differences, dtype=float), nan=np.inf)


def residuals(transforms: TransformSet, copies: np.ndarray, target: np.ndarray) -> np.ndarray:
    if copies.dtype.kind not in "biuf":
        return (copies != target).astype(float)
    last = transforms.steps(transforms.start(1, np.random.default_rng(0)))[-1]
    return last.action.difference(target, copies)


def _distances(
    transforms: TransformSet, codes: np.ndarray, examples: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Every member on every example, (examples, members)."""
    distances = np.empty((len(codes), len(examples)))
    size = max(1, _CHUNK_VALUES // examples.size)
    for start in range(0, len(codes), size):
        chunk = codes[start : start + size]
        copies = transforms.apply(
            np.repeat(chunk, len(examples), axis=0), np.concatenate([examples] * len(chunk))
        )
        distances[start : start + size] = squared_distances(transforms, copies, target).reshape(
            len(chunk), -1
        )
    return distances.T


def _searched(
    transforms: TransformSet,
    starts: np.ndarray,
    examples: np.ndarray,
    target: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    distances = _distances(transforms, starts, examples, target)
    if transforms.is_listed:
        return starts[distances.argmin(axis=1)]
    best = np.argsort(distances, axis=1)[:, :_CLIMBERS]
    repeated = np.repeat(examples, _CLIMBERS, axis=0)
    codes, closeness = climb(
        transforms,
        lambda codes: -squared_distances(transforms, transforms.apply(codes, repeated), target),
        starts[best.ravel()],
        -np.take_along_axis(distances, best, axis=1).ravel(),
        rng,
        moves=min(_MOVES_PER_PARAMETER * transforms.code_size, _MOST_MOVES),
    )
    winners = closeness.reshape(-1, _CLIMBERS).argmax(axis=1)
    return codes[np.arange(len(examples)) * _CLIMBERS + winners]


def _solver(transforms: SearchedGroup, target: np.ndarray) -> Solver | None:
    match transforms.action, transforms.group:
        case actions.Points(), groups.Translations() | groups.SO2() | groups.SO3() | groups.Similarities():
            return closed_forms.procrustes
        case actions.Points(), groups.GL():
            return closed_forms.linear_fit
        case actions.Images(), groups.Translations() | groups.Similarities() | groups.GL():
            return registration.register
        case actions.Intensities(), _:
            return closed_forms.lighting
        case actions.Signals(), groups.Integers() | groups.Cyclic() | groups.Dihedral():
            return closed_forms.signal_shift
        case actions.Vertices() | actions.Columns(), groups.Symmetric() if target.dtype.kind in "biuf":
            return closed_forms.assignment
        case actions.Edges(edges=None), groups.Symmetric() if target.dtype.kind in "biuf":
            return closed_forms.graph_matching
    return None
