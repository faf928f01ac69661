"""ResNet-18's first three stages in 8-bit integers, which run about four times as fast as floats."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from equisvm.features.resnet import STAGES, ResNet, blocks, inference_session, standardised

INPUT_STEP, INPUT_ZERO = 1 / 32, 96
"""The standardised image comes in steps of this, from -3 to 5: bright objects lie far above the mean."""
PACKED = 16
"""The input holds 2 x 2 pixels of three channels as one, padded to this. That speeds up the first layer."""
_LARGEST_WEIGHT = 63
"""Seven bits, so that a processor without VNNI cannot saturate, and every processor gives the same sums."""
_CLIPPED = 1e-4
"""The share of a map's values that lie beyond its range."""


class QuantisedResNet:
    """`ranges` holds the largest magnitude of each map that `map_names` lists. Threads may share one."""

    def __init__(self, network: ResNet, ranges: np.ndarray) -> None:
        self.network, self.ranges = network, ranges
        self._range_of = dict(zip(map_names(), ranges.tolist(), strict=True))

    @classmethod
    def calibrated(cls, network: ResNet, images: np.ndarray) -> Self:
        """For images like these: (n, 3 or 1, h, w) of values 0..255."""
        maps = network.session(map_names()).run(None, {"image": standardised(images)})
        ranges = [np.quantile(np.abs(each.ravel()[::7]), 1 - _CLIPPED) for each in maps]
        return cls(network, np.maximum(ranges, 1e-3).astype(np.float32))

    def features(self, packed: np.ndarray) -> list[np.ndarray]:
        """From uint8 (n, h / 2, w / 2, PACKED), each stage as uint8 (n, rows, columns, channels)."""
        return self._session.run(None, {"image": packed})

    @property
    def steps(self) -> list[float]:
        """What one step of each stage's output stands for."""
        return [self._range_of[stage] / 255 for stage in STAGES]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        graph = _Graph(self.network, self._range_of)
        graph.nodes.append("input = Transpose<perm=[0, 3, 1, 2]>(image)")
        graph.convolve("stem", "input", "conv1", "bn1", stride=1, pads=[2, 2, 1, 1])
        graph.nodes.append("pooled = MaxPool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]>(stem)")
        graph.constants |= {f"pooled_{part}": graph.constants[f"stem_{part}"] for part in ("step", "zero")}
        maps = "pooled"
        for name, before, channels in blocks():
            block, stride = name.replace(".", "_"), channels // before
            graph.convolve(f"{block}_inner", maps, f"{name}.conv1", f"{name}.bn1", stride, [1] * 4)
            graph.convolve(f"{block}_bn2", f"{block}_inner", f"{name}.conv2", f"{name}.bn2", 1, [1] * 4)
            if stride > 1:
                shortcut = f"{block}_downsample_1"
                graph.convolve(
                    shortcut, maps, f"{name}.downsample.0", f"{name}.downsample.1", stride, [0] * 4
                )
                maps = shortcut
            graph.add(block.removesuffix("_1"), f"{block}_bn2", maps)
            maps = block.removesuffix("_1")
        graph.nodes += [f"{stage}_cells = Transpose<perm=[0, 2, 3, 1]>({stage})" for stage in STAGES]
        outputs = ", ".join(f"uint8[n, ?, ?, {depth}] {stage}_cells" for stage, (depth, _) in STAGES.items())
        return inference_session(
            f"(uint8[n, h, w, {PACKED}] image) => ({outputs})", graph.nodes, graph.constants
        )


def map_names() -> Sequence[str]:
    """Those that are rounded to 8 bits, as the float network names them."""
    names = ["stem"]
    for name, before, channels in blocks():
        block = name.replace(".", "_")
        shortcut = [f"{block}_downsample_1"] if before != channels else []
        names += [f"{block}_inner", f"{block}_bn2", *shortcut, block.removesuffix("_1")]
    return names


def rounded_weights(weights: np.ndarray, biases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (outputs, ...) as int8, and the step of each output."""
    rows = weights.reshape(len(weights), -1)
    # A dead channel has next to no weights, and its bias must still fit in 32 bits.
    steps = np.maximum(np.abs(rows).max(axis=1) / _LARGEST_WEIGHT, np.abs(biases) / 2**30 + 1e-12).astype(
        "f4"
    )
    return np.rint(rows / steps[:, None]).astype("i1").reshape(weights.shape), steps


class _Graph:
    """A map that is rectified has its zero at 0, so rounding to 8 bits does the rectifying."""

    def __init__(self, network: ResNet, ranges: dict[str, float]) -> None:
        self._tensors, self._ranges = network.tensors, ranges
        self.nodes: list[str] = []
        self.constants = {"input_step": np.array(INPUT_STEP, "f4"), "input_zero": np.array(INPUT_ZERO, "u1")}

    def convolve(
        self, output: str, maps: str, convolution: str, norm: str, stride: int, pads: list[int]
    ) -> None:
        """With the batch normalisation folded into the kernels."""
        gain, shift, mean, variance = (self._tensors[f"{norm}.{part}"] for part in ResNet.NORM_PARTS)
        gain = gain / np.sqrt(variance + np.float32(1e-5))
        kernels = self._tensors[f"{convolution}.weight"] * gain[:, None, None, None]
        kernels = _packed(kernels) if maps == "input" else kernels
        biases, input_step = shift - mean * gain, self.constants[f"{maps}_step"]
        kernels, steps = rounded_weights(kernels, biases / input_step)
        self.constants |= {
            f"{output}_kernels": kernels,
            f"{output}_kernel_steps": steps,
            f"{output}_kernel_zeros": np.zeros(len(steps), "i1"),
            f"{output}_biases": np.rint(biases / (steps * input_step)).astype("i4"),
        }
        weights = f"{output}_kernels, {output}_kernel_steps, {output}_kernel_zeros"
        self.nodes.append(
            f"{output} = QLinearConv<strides={[stride] * 2}, pads={pads}>"
            f"({_with_scale(maps)}, {weights}, {self._scale_of(output)}, {output}_biases)"
        )

    def add(self, output: str, first: str, second: str) -> None:
        inputs = f"{_with_scale(first)}, {_with_scale(second)}"
        self.nodes.append(f"{output} = com.microsoft.QLinearAdd({inputs}, {self._scale_of(output)})")

    def _scale_of(self, name: str) -> str:
        is_signed = name.endswith(("_bn2", "_downsample_1"))
        self.constants[f"{name}_step"] = np.array(self._ranges[name] / (127 if is_signed else 255), "f4")
        self.constants[f"{name}_zero"] = np.array(128 if is_signed else 0, "u1")
        return f"{name}_step, {name}_zero"


def _with_scale(name: str) -> str:
    return f"{name}, {name}_step, {name}_zero"


def _packed(kernels: np.ndarray) -> np.ndarray:
    """Kernels of 7 x 7 at a stride of 2, as kernels of 4 x 4 on the packed input."""
    even = np.pad(kernels, ((0, 0), (0, 0), (1, 0), (1, 0))).reshape(len(kernels), 3, 4, 2, 4, 2)
    packed = even.transpose(0, 3, 5, 1, 2, 4).reshape(len(kernels), 12, 4, 4)
    return np.pad(packed, ((0, 0), (0, PACKED - 12), (0, 0), (0, 0)))
