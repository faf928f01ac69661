"""Kernels on clouds that every rotation, and every stated order of their points, leaves unchanged.

They compare invariants, such as distances. A vector is a sum of the cloud's own vectors, each times an
invariant number, so the kernel of two clouds is then a d × d block, which turns with both.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils import gen_batches

from equisvm.actions import Points, Vertices
from equisvm.transforms.base import TransformSet
from equisvm.transforms.steps import factors

_MOST_ORDERS, _MOST_POINTS, _MOST_FOR_TRIPLES = 5040, 40, 12
_SHELLS, _PARTS_AT_ONCE = 6, 20_000


@dataclass(frozen=True)
class Symmetry:
    centre: np.ndarray
    mirrors: bool
    orders: np.ndarray | None
    """(orders, points), if they are few enough to list."""
    kinds: np.ndarray
    """Points of one kind can change places."""


def symmetry_of(transforms: TransformSet | None, X: np.ndarray) -> Symmetry | None:
    """If the set holds every rotation of the plane or of space, and else at most mirrors and orders."""
    if transforms is None or X.ndim != 3 or X.shape[2] not in (2, 3) or not transforms.is_continuous:
        return None
    (count, d), rng = X.shape[1:], np.random.default_rng(0)
    steps = factors(transforms.steps(transforms.start(512, rng)))
    moving = [step for step in steps if isinstance(step.action, Points)]
    ordering = [step for step in steps if isinstance(step.action, Vertices)]
    centres = {step.action.centre for step in moving}  # type: ignore[attr-defined]
    if len(moving) + len(ordering) < len(steps) or len(ordering) > 1 or len(centres) != 1:
        return None
    matrices = np.eye(d + 1)
    for action, elements in moving:
        matrices = action.matrices(elements, d) @ matrices  # type: ignore[attr-defined]
    # Rotations of the whole circle or sphere have a mean of zero.
    if (
        not np.allclose(matrices @ matrices.mT, np.eye(d + 1), atol=1e-6)
        or np.abs(matrices.mean(axis=0)[:d, :d]).max() > 0.12
    ):
        return None
    orders: np.ndarray | None = np.arange(count)[None]
    kinds = np.arange(count)
    if np.isnan(X).any():
        orders, kinds = None, 0 * kinds
    elif ordering:
        group, some = ordering[0].action.group, ordering[0].action.apply(ordering[0].elements, kinds[None])
        assert group is not None
        links = coo_array((np.ones(some.size), (np.resize(np.arange(count), some.size), some.ravel())))
        kinds = connected_components(links)[1]
        orders = group.permutation(group.elements()) if group.has_at_most(_MOST_ORDERS, "list it") else None
    centre = np.array(centres.pop() or np.zeros(d))
    return Symmetry(centre, bool((np.linalg.det(matrices) < 0).any()), orders, kinds)


def kernels_for(symmetry: Symmetry, X: np.ndarray, vectors: bool) -> Iterator["CloudKernel"]:
    """Those that the data then chooses from, the simplest first."""
    if symmetry.orders is not None and 1 < X.shape[1] <= _MOST_POINTS:
        yield Whole(symmetry, X, vectors, "inverse distances")
    if symmetry.orders is not None and X.shape[1] <= _MOST_POINTS:
        yield Whole(symmetry, X, vectors, "inner products")
        if (
            not symmetry.mirrors
            and len(symmetry.orders) <= _MOST_ORDERS / 20
            and X.shape[2] <= X.shape[1] + 1 <= _MOST_FOR_TRIPLES + 1
        ):
            yield Whole(symmetry, X, vectors, "inner products and signed volumes")
    if symmetry.orders is None or len(symmetry.orders) > 1 or X.shape[1] > _MOST_POINTS:
        yield Local(symmetry, X, vectors)


def _radius(X: np.ndarray, symmetry: Symmetry) -> float:
    return float(np.sqrt(np.nanmean(np.square(X - symmetry.centre).sum(axis=2)))) or 1.0


class CloudKernel:
    """A cloud has parts, each with invariants (n, parts, k) and vectors (n, parts, j, d)."""

    name: str

    def __init__(self, symmetry: Symmetry, X: np.ndarray, vectors: bool) -> None:
        self.symmetry, self.vectors, self.radius = symmetry, vectors, _radius(X, symmetry)
        self.mean, self.spread = 0.0, 1.0
        invariants = self._parts(X[:20], every_order=True)[0]
        self.n_parts = invariants.shape[1]
        self.mean = np.nanmean(invariants, axis=(0, 1))
        self.spread = float(np.sqrt(np.nanvar(invariants, axis=(0, 1)).sum())) or 1.0

    def __call__(self, X: np.ndarray, landmarks: np.ndarray, gammas: list[float]) -> np.ndarray:
        """(gammas, n × d, m × d), where d is 1 for numbers."""
        batches = gen_batches(len(landmarks), max(1, _PARTS_AT_ONCE // self.n_parts))
        return np.concatenate([self._against(X, landmarks[batch], gammas) for batch in batches], axis=2)

    def _against(self, X: np.ndarray, landmarks: np.ndarray, gammas: list[float]) -> np.ndarray:
        theirs, their_vectors = self._parts(landmarks, every_order=True)
        (count, parts, _), d = theirs.shape, X.shape[2] if self.vectors else 1
        theirs, size = theirs.reshape(count * parts, -1), np.square(theirs).sum(axis=2).ravel()
        gram = np.zeros((len(gammas), len(X), d, count, d))
        for index in range(len(X)):
            ours, our_vectors = (own[0] for own in self._parts(X[index : index + 1], every_order=False))
            exponents = (2 * ours @ theirs.T - size - np.square(ours).sum(axis=1)[:, None]).reshape(
                -1, count, parts
            )
            exponents = self._paired(exponents)
            for own, gamma in zip(gram, gammas, strict=True):
                values = np.exp(np.maximum(gamma * exponents, -60))
                if self.vectors:
                    blended = values.swapaxes(0, 1) @ their_vectors.reshape(count, parts, -1)
                    own[index] = (our_vectors.reshape(-1, d).T @ blended.reshape(count, -1, d)).swapaxes(0, 1)
                else:
                    own[index, 0, :, 0] = values.sum(axis=(0, 2))
        return gram.reshape(len(gammas), len(X) * d, count * d) / self.n_parts

    def _parts(self, X: np.ndarray, every_order: bool) -> tuple[np.ndarray, np.ndarray]:
        invariants, vectors = self._describe((X - self.symmetry.centre) / self.radius, every_order)
        return (invariants - self.mean) / self.spread, np.nan_to_num(vectors)

    def _describe(self, X: np.ndarray, every_order: bool) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _paired(self, exponents: np.ndarray) -> np.ndarray:
        return exponents


class Whole(CloudKernel):
    """A Gaussian on invariants of the whole cloud, averaged over its orders."""

    def __init__(self, symmetry: Symmetry, X: np.ndarray, vectors: bool, invariants: str) -> None:
        self.name = invariants
        super().__init__(symmetry, X, vectors)

    def _describe(self, X: np.ndarray, every_order: bool) -> tuple[np.ndarray, np.ndarray]:
        points = X[:, self.symmetry.orders] if every_order else X[:, None]
        (count, d), vectors = X.shape[1:], points
        i, j = np.triu_indices(count, 1)
        if self.name == "inverse distances":
            return 1 / np.sqrt(np.square(points[:, :, i] - points[:, :, j]).sum(axis=3) + 1e-6), vectors
        parts = [np.vecdot(points, points), np.vecdot(points[:, :, i], points[:, :, j])]
        if "volumes" in self.name:
            corners = np.array(list(combinations(range(count), d)), int).reshape(-1, d)
            parts.append(np.linalg.det(points[:, :, corners]))
            across = np.cross(points[:, :, i], points[:, :, j]) if d == 3 else points[..., ::-1] * (-1, 1)
            vectors = np.concatenate([points, across], axis=2)
        return np.concatenate(parts, axis=2), vectors


class Local(CloudKernel):
    """A sum over the pairs of like points of a Gaussian on their surroundings, which no order changes."""

    name = "surroundings"

    def __init__(self, symmetry: Symmetry, X: np.ndarray, vectors: bool) -> None:
        gaps = np.linalg.norm(X[:50, :, None] - X[:50, None], axis=3)
        low, high = (
            np.quantile(gaps[gaps > 0], [0.01, 0.9]) / _radius(X, symmetry) if (gaps > 0).any() else (1, 2)
        )
        self.shells = np.linspace(np.log(low), np.log(max(high, 1.5 * low)), _SHELLS)
        super().__init__(symmetry, X, vectors)

    def _describe(self, X: np.ndarray, every_order: bool) -> tuple[np.ndarray, np.ndarray]:
        """For each kind and shell of neighbours, their number, mean direction and spread of directions."""
        kinds = np.eye(self.symmetry.kinds.max() + 1)[np.resize(self.symmetry.kinds, X.shape[1])]
        invariants, vectors = [], []
        for cloud in X:
            ways = cloud - cloud[:, None]
            lengths = np.linalg.norm(ways, axis=2, keepdims=True) + 1e-9
            ways = np.nan_to_num(ways / lengths)
            weights = np.nan_to_num(
                np.exp(-0.5 * ((np.log(lengths) - self.shells) / np.diff(self.shells)[0]) ** 2)
            )
            weights = (weights[:, :, None] * kinds[:, :, None]).reshape(*ways.shape[:2], -1).swapaxes(1, 2)
            first, second = (
                weights @ ways,
                weights @ (ways[..., None] * ways[:, :, None]).reshape(*ways.shape[:2], -1),
            )
            i, j = np.triu_indices(weights.shape[1])
            products = [
                (own @ own.mT)[:, i, j] / (1 + weights.sum(axis=2).mean(axis=1, keepdims=True)) / _SHELLS
                for own in (first, second)
            ]
            invariants.append(
                np.hstack([weights.sum(axis=2), *products, np.linalg.norm(cloud, axis=1)[:, None] / 4])
            )
            vectors.append(np.concatenate([first, cloud[:, None]], axis=1))
        return np.array(invariants), np.array(vectors)

    def _paired(self, exponents: np.ndarray) -> np.ndarray:
        """Points of unlike kinds, and those that only fill a cloud up, have nothing in common."""
        ours, theirs = (np.resize(self.symmetry.kinds, exponents.shape[axis]) for axis in (0, 2))
        return np.where((ours[:, None, None] == theirs) & ~np.isnan(exponents), exponents, -np.inf)
