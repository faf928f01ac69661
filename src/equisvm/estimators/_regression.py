"""The two ways in which a regression is made equivariant, and the ε-insensitive loss stated to the solver."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from equisvm.actions import Action
from equisvm.solver import Problem, kernels
from equisvm.solver.planes import new_planes, worst_of_each
from equisvm.transforms.base import TransformSet

from ._cloud_kernels import CloudKernel
from ._embedding import as_floats, features_of, finite_rows, fitted_features
from ._members import spread_codes

_MOST_COPIES = 64
"""Of an example, where the set is not listed."""
_MOST_AVERAGED = 1024


class OnClouds:
    """The kernel is equivariant itself, so an example needs no copies."""

    n_copies = 1

    def __init__(self, kernel: CloudKernel, X: np.ndarray, y: np.ndarray) -> None:
        self.kernel, self.name = kernel, f"a kernel on {kernel.name}"
        self.width = y.shape[1] if kernel.vectors else 1
        self.work = kernel.n_parts * (X.shape[1] if kernel.name == "surroundings" else 1)
        """The exponentials in one value of the kernel."""
        self.offset = kernel.symmetry.centre if kernel.vectors else y.mean(axis=0)

    def rows(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return X, (y - self.offset).reshape(len(y) * self.width, -1)

    def gram(self, rows: np.ndarray, landmarks: np.ndarray, gammas: list[float]) -> np.ndarray:
        return self.kernel(rows, landmarks, gammas)

    def predict(self, X: np.ndarray, landmarks: np.ndarray, gamma: float, weights: np.ndarray) -> np.ndarray:
        return (self.gram(X, landmarks, [gamma])[0] @ weights).reshape(len(X), -1) + self.offset


class OnCopies:
    """It learns from the copies, and predicts the mean over a listed set of t⁻¹·f(t·x)."""

    name, width, work = "copies", 1, 1

    def __init__(
        self,
        transforms: TransformSet | None,
        on_outputs: Action | None,
        features: Any,
        is_linear: bool,
        X: np.ndarray,
        y: np.ndarray,
        shape: tuple[int, ...],
        rng: np.random.Generator,
    ) -> None:
        self.transforms, self.on_outputs, self.is_linear, self.shape, self.rng = (
            transforms,
            on_outputs,
            is_linear,
            shape,
            rng,
        )
        self.codes = np.zeros((1, 1)) if transforms is None else spread_codes(transforms, rng)
        self.is_listed = transforms is None or (transforms.is_listed and len(transforms) <= _MOST_AVERAGED)
        self.n_copies = len(self.codes) if self.is_listed else _MOST_COPIES
        rows = np.resize(
            rng.permutation(len(X)), min(len(X) * self.n_copies, max(len(X) * (transforms is None), 1000))
        )
        codes = rng.choice(self.codes, len(rows))
        sample, targets = self._inputs(codes, X[rows]), self._outputs(codes, y[rows]).reshape(-1, *shape)
        self.features = fitted_features(features, sample, targets)
        described = features_of(self.features, sample).astype(float)
        self.mean, self.spread = described.mean(axis=0), float(np.sqrt(described.var(axis=0).sum())) or 1.0
        self.offset = np.mean(
            [self._outputs(code, y).mean(axis=0) for code in self.codes[:_MOST_AVERAGED]], axis=0
        )
        self.undo = self._inverses(y) if self.is_listed else None

    def rows(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An example's copies stand together."""
        own = np.repeat(np.arange(len(X)), self.n_copies)
        codes = (
            np.tile(self.codes, (len(X), 1))
            if self.is_listed or self.transforms is None
            else self.rng.permutation(self.transforms.start(len(own), self.rng))
        )
        return self._described(self._inputs(codes, X[own])), self._outputs(codes, y[own]) - self.offset

    def gram(self, rows: np.ndarray, landmarks: np.ndarray, gammas: list[float]) -> np.ndarray:
        products = rows @ landmarks.T
        if self.is_linear:
            return (products * self.spread**2 + 1)[None]
        exponents = 2 * products - np.vecdot(rows, rows)[:, None] - np.vecdot(landmarks, landmarks)
        return np.exp(np.multiply.outer(gammas, exponents).clip(-60, 0))

    def predict(self, X: np.ndarray, landmarks: np.ndarray, gamma: float, weights: np.ndarray) -> np.ndarray:
        def guess(inputs: np.ndarray) -> np.ndarray:
            return self.gram(self._described(inputs), landmarks, [gamma])[0] @ weights + self.offset

        if self.undo is None:
            return guess(as_floats(X))
        moves = zip(self.codes, self.undo, strict=True)
        return np.mean(
            [(guess(self._inputs(code, X)) - shift) @ back for code, (shift, back) in moves], axis=0
        )

    def _inputs(self, codes: np.ndarray, X: np.ndarray) -> np.ndarray:
        return as_floats(X) if self.transforms is None else self.transforms.apply(codes, as_floats(X))

    def _outputs(self, codes: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.transforms is None or self.on_outputs is None:
            return y
        return self.transforms.apply(codes, y.reshape(-1, *self.shape), on=self.on_outputs).reshape(y.shape)

    def _described(self, inputs: np.ndarray) -> np.ndarray:
        return finite_rows((features_of(self.features, inputs) - self.mean) / self.spread, float)

    def _inverses(self, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]] | None:
        """For each member, a shift and a matrix that undo it on outputs. Only an affine action has them."""
        probes, inverses = y[0] + np.eye(y.shape[1] + 1, y.shape[1], -1), []
        for code in self.codes:
            moved = self._outputs(code, probes)
            matrix = moved[1:] - moved[0]
            shift = moved[0] - y[0] @ matrix
            is_affine = np.allclose(
                y[:50] @ matrix + shift, self._outputs(code, y[:50]), atol=1e-6 * np.abs(y).max()
            )
            if not is_affine or abs(np.linalg.det(matrix)) < 1e-12:
                return None
            inverses.append((shift, np.linalg.inv(matrix)))
        return inverses


class Tube(Problem):
    """A copy's loss is how far its worst output lies outside a tube of half-width ε around the target."""

    def __init__(
        self, features: np.ndarray, targets: np.ndarray, epsilon: float, n_copies: int, weights: np.ndarray
    ) -> None:
        self.features, self.example_weights = np.ascontiguousarray(features), weights
        self.shape, self.dtype = (targets.shape[1], features.shape[1]), features.dtype
        self.n_copies = np.full(len(weights), n_copies)
        row, output, side = np.indices((*targets.shape, 2)).reshape(3, -1)
        sign, copy = 2 * side - 1, row * len(weights) * n_copies // len(features)
        self.planes = new_planes(
            copy // n_copies,
            copy,
            loss=sign * targets[row, output] - epsilon,
            lead=0,
            sign=sign,
            plus=output,
            key=row,
        )
        self.planes["row"] = row

    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterator[np.ndarray]:
        planes = self.planes.compress(np.isin(self.planes["example"], examples))
        kernels.measure(planes, self.features, weights)
        yield planes.take(
            worst_of_each(planes["copy"], planes["violation"], np.ones(self.n_copies.sum(), int))
        )

    def rows_of(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.features, planes["key"]
