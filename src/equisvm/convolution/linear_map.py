"""A user's linear map, given as a matrix or as a function."""

from typing import Any

import numpy as np
import scipy  # It loads its parts when they are used, so the detector starts without them.

from equisvm.convolution.forward import as_values
from equisvm.errors import EquisvmError
from equisvm.groups.arguments import whole_number


class LinearMap:
    """Maps (inputs, order) to (outputs, order), whether or not the user's map has channels."""

    def __init__(self, given: Any, order: int, channels: int | None) -> None:
        self.order = order
        self.inputs = 1 if channels is None else whole_number(channels, "channels")
        self.has_channels = channels is not None
        self._function = given if callable(given) else None
        if self._function is None:
            self._matrix = self._checked_matrix(given)

    def __call__(self, f: np.ndarray) -> np.ndarray:
        if self._function is None:
            return (self._matrix @ f.ravel()).reshape(-1, self.order)
        result = as_values(self._function(f.copy() if self.has_channels else f[0].copy()), "the map's result")
        if result.ndim != 1 + self.has_channels or result.shape[-1] != self.order:
            expected = f"(outputs, {self.order})" if self.has_channels else f"({self.order},)"
            raise EquisvmError(f"Expected the map to return shape {expected}, got {result.shape}.")
        return result.reshape(-1, self.order)

    def responses(self, place: int) -> np.ndarray:
        """What a unit impulse at one element gives, (outputs, inputs, order)."""
        if self._function is None and not scipy.sparse.issparse(self._matrix):
            return self._matrix[:, place :: self.order].reshape(-1, self.order, self.inputs).swapaxes(1, 2)
        impulses = np.eye(self.inputs)[:, :, None] * (np.arange(self.order) == place)
        return np.stack([self(impulse) for impulse in impulses], axis=1) + 0.0

    def require_linear(self, rng: np.random.Generator) -> None:
        first, second = rng.normal(size=(2, self.inputs, self.order))
        parts = 2.0 * self(first), -3.0 * self(second)
        misfit = np.linalg.norm(self(2 * first - 3 * second) - parts[0] - parts[1])
        if misfit > 1e-4 * np.linalg.norm(parts):
            raise EquisvmError(
                "Expected a linear map, but φ(2f − 3h) is not 2φ(f) − 3φ(h). "
                "For any other function, use diagnostics.equivariance_error."
            )

    def _checked_matrix(self, given: Any) -> Any:
        matrix = given if scipy.sparse.issparse(given) else as_values(given, "the map") + 0.0
        columns = self.inputs * self.order
        rows_fit = matrix.ndim == 2 and matrix.shape[0] and matrix.shape[0] % self.order == 0
        if (
            not rows_fit
            or matrix.shape[1] != columns
            or (matrix.shape[0] > self.order and not self.has_channels)
        ):
            rows = f"outputs × {self.order}" if self.has_channels else self.order
            raise EquisvmError(
                f"Expected a function or a matrix ({rows}, {columns}), got shape {matrix.shape}."
            )
        return matrix
