"""The forward pass of ResNet-18 up to its third stage, in float32 with channels last."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.features.backbone.layers import Direct, Scratch, Stem
from equisvm.features.backbone.winograd import Winograd

# The channels of each stage, and the pixels to one of its cells.
STAGES = {"layer1": (64, 4), "layer2": (128, 8), "layer3": (256, 16)}
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
_NORM_EPSILON = 1e-5
# Enough patches to fill the matrix products, and few enough for their scratch to stay in the cache.
_CHUNK_PIXELS = 8 * 64 * 96


class Block(NamedTuple):
    first: Direct | Winograd
    second: Winograd
    shortcut: Direct | None


class Backbone:
    """ResNet-18 from tensors named as in timm and torchvision. Threads may share one.

    ``digest`` is the SHA-256 of the tensors that it uses, whatever file held them.
    """

    def __init__(self, tensors: Mapping[str, np.ndarray]) -> None:
        weights = {name: _checked(tensors, name, shape) for name, shape in tensor_shapes().items()}
        self.digest = hashlib.sha256(b"".join(tensor.tobytes() for tensor in weights.values())).hexdigest()
        self._stem = Stem(*_folded(weights, "conv1", "bn1"))
        self._weights = weights
        self._stages: dict[str, list[Block]] = {}

    def features(self, patches: np.ndarray, layers: Sequence[str] = ("layer2",)) -> list[np.ndarray]:
        """For RGB or grey uint8 patches (n, h, w, 3 or 1), the output of each named stage.

        "layer1" is (n, h/4, w/4, 64), "layer2" (n, h/8, w/8, 128) and "layer3" (n, h/16, w/16, 256), with
        sides rounded up.
        """
        _check_input(patches, layers)
        count, height, width, _ = patches.shape
        outputs = {
            stage: np.empty((count, -(-height // stride), -(-width // stride), channels), dtype=np.float32)
            for stage, (channels, stride) in STAGES.items()
            if stage in layers
        }
        needed = [stage for stage in STAGES if stage <= max(layers)]
        scratch = Scratch()
        offsets = self._stem.offsets(height, width, scratch)
        chunk = max(1, _CHUNK_PIXELS // (height * width))
        for start in range(0, count, chunk):
            maps = self._stem(np.ascontiguousarray(patches[start : start + chunk]), offsets, scratch)
            for stage in needed:
                for first, second, shortcut in self._blocks(stage):
                    carried = maps if shortcut is None else shortcut(maps, scratch)
                    maps = second(first(maps, scratch), scratch, carried)
                if stage in outputs:
                    outputs[stage][start : start + chunk] = maps
        return [outputs[stage] for stage in layers]

    def _blocks(self, stage: str) -> list[Block]:
        # Built on first use, as the last stage is the largest and is often not wanted.
        if stage not in self._stages:
            self._stages[stage] = [_block(self._weights, f"{stage}.{place}") for place in (0, 1)]
        return self._stages[stage]


def tensor_shapes() -> dict[str, tuple[int, ...]]:
    """The tensors that are used, in the order that the digest takes them."""
    shapes = {}
    for convolution, norm, shape in _convolutions():
        shapes[f"{convolution}.weight"] = shape
        shapes.update({f"{norm}.{part}": shape[:1] for part in _NORM_PARTS})
    return shapes


def _convolutions() -> Iterator[tuple[str, str, tuple[int, ...]]]:
    yield "conv1", "bn1", (64, 3, 7, 7)
    before = 64
    for stage, (channels, _) in STAGES.items():
        for block in (f"{stage}.0", f"{stage}.1"):
            yield f"{block}.conv1", f"{block}.bn1", (channels, before, 3, 3)
            yield f"{block}.conv2", f"{block}.bn2", (channels, channels, 3, 3)
            if before != channels:
                yield f"{block}.downsample.0", f"{block}.downsample.1", (channels, before, 1, 1)
            before = channels


def _checked(tensors: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...]) -> np.ndarray:
    if name not in tensors:
        raise EquisvmError(f"it has no tensor {name}")
    tensor = tensors[name]
    if tensor.shape != shape:
        raise EquisvmError(f"{name} has shape {tensor.shape}, not {shape}")
    if not np.isfinite(tensor).all() or (name.endswith("running_var") and tensor.min() < 0):
        raise EquisvmError(f"{name} holds impossible values")
    return tensor.astype("<f4")


def _folded(weights: Mapping[str, np.ndarray], convolution: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
    """A convolution and its batch norm as one kernel (rows, columns, inputs, outputs) and bias."""
    gain, shift, mean, variance = (weights[f"{norm}.{part}"].astype(float) for part in _NORM_PARTS)
    gain /= np.sqrt(variance + _NORM_EPSILON)
    return weights[f"{convolution}.weight"].transpose(2, 3, 1, 0) * gain, shift - mean * gain


def _block(weights: Mapping[str, np.ndarray], name: str) -> Block:
    first = _folded(weights, f"{name}.conv1", f"{name}.bn1")
    second = Winograd(*_folded(weights, f"{name}.conv2", f"{name}.bn2"))
    if f"{name}.downsample.0.weight" not in weights:
        return Block(Winograd(*first), second, None)
    shortcut = _folded(weights, f"{name}.downsample.0", f"{name}.downsample.1")
    return Block(Direct(*first, rectify=True), second, Direct(*shortcut, rectify=False))


def _check_input(patches: np.ndarray, layers: Sequence[str]) -> None:
    if not layers or not set(layers) <= set(STAGES):
        raise EquisvmError(f"Expected layers from {list(STAGES)}, got {layers!r}.")
    if patches.dtype != np.uint8 or patches.shape[3:] not in ((1,), (3,)) or 0 in patches.shape[1:]:
        raise EquisvmError(
            f"Expected uint8 patches (n, height, width, 1 or 3), got {patches.dtype} {patches.shape}."
        )
