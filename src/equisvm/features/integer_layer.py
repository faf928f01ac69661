"""Rows of bytes times a matrix, in integers. That is several times as fast as in floats."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from equisvm.features.quantised import rounded_weights
from equisvm.features.resnet import inference_session


@dataclass(frozen=True, eq=False)
class IntegerLayer:
    weights: np.ndarray
    """(inputs, outputs), int8."""
    steps: np.ndarray
    biases: np.ndarray
    """In those steps, of which each output has its own."""

    @classmethod
    def of(cls, matrix: np.ndarray, biases: np.ndarray) -> Self:
        weights, steps = rounded_weights(matrix.T, biases)
        return cls(np.ascontiguousarray(weights.T), steps, np.rint(biases / steps).astype(np.int32))

    def floats(self, rows: np.ndarray) -> np.ndarray:
        return self._run("float", rows)

    def bytes(self, rows: np.ndarray) -> np.ndarray:
        """Rounded, and clipped to 0..255, which also rectifies them."""
        return self._run("uint8", rows)

    def _run(self, kind: str, rows: np.ndarray) -> np.ndarray:
        return _session(kind).run(None, {"rows": rows, **vars(self)})[0]


@cache
def _session(kind: str) -> Any:
    """The layer is one of its inputs, so a head that has just learned needs no new session."""
    inputs = "uint8[n, k] rows, int8[k, m] weights, float[m] steps, int32[m] biases"
    rounding = ", one, zero" if kind == "uint8" else ""
    nodes = [
        "outputs = Shape(steps)",
        "zeros = Expand(signed_zero, outputs)",
        f"result = com.microsoft.QGemm(rows, one, zero, weights, steps, zeros, biases{rounding})",
    ]
    constants = {"one": np.array(1, "f4"), "zero": np.array(0, "u1"), "signed_zero": np.array(0, "i1")}
    return inference_session(f"({inputs}) => ({kind}[n, m] result)", nodes, constants)
