"""Frozen features from the first three stages of ResNet-18, run by ONNX Runtime."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from equisvm.errors import EquisvmError

STAGES = {"layer1": (64, 4), "layer2": (128, 8), "layer3": (256, 16)}
"""The channels of each stage, and the pixels to one of its cells."""

# What the network was trained to see: ImageNet's RGB values, standardised.
MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)
_PIXELS_AT_ONCE = 50_000
"""Few enough for the maps to stay in the processor's cache."""


class ResNet:
    """From tensors named as in timm and torchvision. Threads may share one."""

    NORM_PARTS = ("weight", "bias", "running_mean", "running_var")

    def __init__(self, tensors: Mapping[str, np.ndarray]) -> None:
        self.tensors = {name: _checked(tensors, name, shape) for name, shape in tensor_shapes().items()}

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the tensors that are used, whatever file held them."""
        return hashlib.sha256(b"".join(tensor.tobytes() for tensor in self.tensors.values())).hexdigest()

    @cached_property
    def compact(self) -> "ResNet":
        """The network that `stored` gives back."""
        return ResNet(self.stored())

    def stored(self) -> dict[str, np.ndarray]:
        """The tensors with their kernels in half precision, which halves a model's file."""
        return {name: each.astype("<f2" if each.ndim == 4 else "<f4") for name, each in self.tensors.items()}

    def described(self, views: list[np.ndarray]) -> np.ndarray:
        """The root of the last stage (n, rows, columns, channels), averaged over views of the images."""
        mean = np.mean([self.features(view, ["layer3"])[0] for view in views], axis=0)
        return np.sqrt(np.moveaxis(mean, 1, -1))

    def features(self, images: np.ndarray, stages: Sequence[str] = tuple(STAGES)) -> list[np.ndarray]:
        """For RGB or grey images (n, 3 or 1, h, w) of values 0..255, the output of each named stage.

        That of a stage is (n, channels, h / stride, w / stride), with sides rounded up.
        """
        count, _, height, width = images.shape
        outputs = [
            np.empty((count, channels, -(-height // stride), -(-width // stride)), np.float32)
            for channels, stride in map(STAGES.__getitem__, stages)
        ]
        step = max(1, _PIXELS_AT_ONCE // (height * width))
        for start in range(0, count, step):
            batch = standardised(images[start : start + step])
            for output, maps in zip(outputs, self._session.run(stages, {"image": batch}), strict=True):
                output[start : start + step] = maps
        return outputs

    def __getstate__(self) -> dict[str, Any]:
        return {"tensors": self.tensors}

    def session(self, maps: Sequence[str]) -> Any:
        """One that gives these maps for a standardised image."""
        outputs = ", ".join(f"float[n, ?, ?, ?] {name}" for name in maps)
        constants = {name.replace(".", "_"): tensor for name, tensor in self.tensors.items()}
        return inference_session(f"(float[n, 3, h, w] image) => ({outputs})", list(_nodes()), constants)

    @cached_property
    def _session(self) -> Any:
        return self.session(list(STAGES))


def standardised(images: np.ndarray) -> np.ndarray:
    return ((images - MEAN[:, None, None]) / DEVIATION[:, None, None]).astype(np.float32, copy=False)


def inference_session(signature: str, nodes: list[str], constants: Mapping[str, np.ndarray]) -> Any:
    """Of a graph in ONNX's text syntax."""
    # ONNX Runtime reports to its makers, with an id of the device, unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx.numpy_helper
    import onnx.parser
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    header = '<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} resnet {signature} {{ {' '.join(nodes)} }}")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in constants.items()
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Our own threads use the cores.
    options.enable_mem_pattern = False  # It would keep a buffer for every size of image.
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def tensor_shapes() -> dict[str, tuple[int, ...]]:
    """The tensors that are used, in the order that the digest takes them."""
    layers = [("conv1", "bn1", (64, 3, 7, 7))]
    for block, before, channels in blocks():
        layers += [
            (f"{block}.conv1", f"{block}.bn1", (channels, before, 3, 3)),
            (f"{block}.conv2", f"{block}.bn2", (channels, channels, 3, 3)),
        ]
        if before != channels:
            layers.append((f"{block}.downsample.0", f"{block}.downsample.1", (channels, before, 1, 1)))
    shapes: dict[str, tuple[int, ...]] = {}
    for convolution, norm, shape in layers:
        shapes |= {f"{convolution}.weight": shape} | {
            f"{norm}.{part}": shape[:1] for part in ResNet.NORM_PARTS
        }
    return shapes


def blocks() -> Iterator[tuple[str, int, int]]:
    """The name of each residual block, and its channels in and out."""
    before = 64
    for stage, (channels, _) in STAGES.items():
        yield f"{stage}.0", before, channels
        yield f"{stage}.1", channels, channels
        before = channels


def _nodes() -> Iterator[str]:
    """The graph, in ONNX's text syntax."""

    def layer(convolution: str, norm: str, maps: str, stride: int, pad: int) -> str:
        parts = ", ".join(f"{norm}_{part}" for part in ResNet.NORM_PARTS)
        return (
            f"{convolution} = Conv<strides={[stride] * 2}, pads={[pad] * 4}>({maps}, {convolution}_weight) "
            f"{norm} = BatchNormalization({convolution}, {parts})"
        )

    yield layer("conv1", "bn1", "image", 2, 3)
    yield "stem = Relu(bn1) pooled = MaxPool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]>(stem)"
    maps = "pooled"
    for name, before, channels in blocks():
        block, stride = name.replace(".", "_"), channels // before
        yield layer(f"{block}_conv1", f"{block}_bn1", maps, stride, 1)
        yield f"{block}_inner = Relu({block}_bn1)"
        yield layer(f"{block}_conv2", f"{block}_bn2", f"{block}_inner", 1, 1)
        if stride > 1:
            yield layer(f"{block}_downsample_0", f"{block}_downsample_1", maps, stride, 0)
            maps = f"{block}_downsample_1"
        yield f"{block}_sum = Add({block}_bn2, {maps})"
        maps = block.removesuffix("_1")
        yield f"{maps} = Relu({block}_sum)"


def _checked(tensors: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...]) -> np.ndarray:
    if name not in tensors:
        raise EquisvmError(f"it has no tensor {name}")
    tensor = tensors[name]
    if tensor.shape != shape:
        raise EquisvmError(f"{name} has shape {tensor.shape}, not {shape}")
    if not np.isfinite(tensor).all() or (name.endswith("running_var") and tensor.min() < 0):
        raise EquisvmError(f"{name} holds impossible values")
    return tensor.astype("<f4")
