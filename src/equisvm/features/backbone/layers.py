"""ResNet's layers of stride 2, each one matrix product over gathered windows."""

import math

import numpy as np

from equisvm._compiled import compiled

# What the network was trained to see: ImageNet's RGB values, standardised.
_MEAN = 255 * np.array([0.485, 0.456, 0.406])
_DEVIATION = 255 * np.array([0.229, 0.224, 0.225])


class Scratch:
    """Buffers that one call reuses. Fresh ones of this size cost more in page faults than in arithmetic."""

    def __init__(self) -> None:
        self._buffers: dict[str, np.ndarray] = {}

    def take(self, name: str, *shape: int) -> np.ndarray:
        size = math.prod(shape)
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers[name] = np.empty(size, dtype=np.float32)
        return self._buffers[name][:size].reshape(shape)


class Direct:
    """A convolution of stride 2, with a bias."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, rectify: bool) -> None:
        self._kernel = np.ascontiguousarray(kernel, dtype=np.float32)
        self._bias = bias.astype(np.float32)
        self._rectify = rectify

    def __call__(self, maps: np.ndarray, scratch: Scratch) -> np.ndarray:
        result = _convolved(maps, self._kernel, scratch) + self._bias
        return np.maximum(result, 0, out=result) if self._rectify else result


class Stem:
    """The first convolution and the pooling, on raw pixels.

    Standardising is folded into the kernel, so a grey patch needs one channel and not three.
    """

    def __init__(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        scaled = kernel / _DEVIATION[:, None]
        self._colour, self._grey, self._of_mean = (
            np.ascontiguousarray(part, dtype=np.float32)
            for part in (scaled, scaled.sum(axis=2, keepdims=True), (_MEAN @ scaled)[:, :, None])
        )
        self._bias = bias.astype(np.float32)

    def offsets(self, height: int, width: int, scratch: Scratch) -> np.ndarray:
        """The bias at each place. It differs at the border, because the padding has no mean to subtract."""
        inside = np.ones((1, height, width, 1), dtype=np.uint8)
        return self._bias - _convolved(inside, self._of_mean, scratch)[0]

    def __call__(self, patches: np.ndarray, offsets: np.ndarray, scratch: Scratch) -> np.ndarray:
        kernel = self._grey if patches.shape[3] == 1 else self._colour
        height, width, channels = offsets.shape
        pooled = np.zeros((len(patches), _halved(height), _halved(width), channels), dtype=np.float32)
        for place in range(len(patches)):  # One patch's windows already fill the cache.
            _pool(_convolved(patches[place : place + 1], kernel, scratch)[0], offsets, pooled[place])
        return pooled


def _halved(side: int) -> int:
    return (side + 1) // 2


def _convolved(maps: np.ndarray, kernel: np.ndarray, scratch: Scratch) -> np.ndarray:
    """The result lives in the scratch."""
    count, height, width, channels = maps.shape
    side, _, _, outputs = kernel.shape
    margin = side // 2
    padded = scratch.take("padded", count, height + 2 * margin, width + 2 * margin, channels)
    padded.fill(0)
    padded[:, margin : margin + height, margin : margin + width] = maps
    places = (count, _halved(height), _halved(width))
    windows = scratch.take("inputs", *places, side, side * channels)
    _gather(padded.reshape(count, height + 2 * margin, -1), 2 * channels, windows)
    result = scratch.take("outputs", math.prod(places), outputs)
    np.matmul(windows.reshape(len(result), -1), kernel.reshape(-1, outputs), out=result)
    return result.reshape(*places, outputs)


@compiled
def _gather(padded: np.ndarray, stride: int, windows: np.ndarray) -> None:
    count, height, width, side, run = windows.shape
    for patch in range(count):
        for y in range(height):
            for x in range(width):
                start = np.uint64(x * stride)  # An unsigned index skips the test for negative ones.
                for row in range(side):
                    for offset in range(run):
                        windows[patch, y, x, row, offset] = padded[
                            patch, 2 * y + row, start + np.uint64(offset)
                        ]


@compiled
def _pool(maps: np.ndarray, offsets: np.ndarray, pooled: np.ndarray) -> None:
    """The 3 × 3 maximum at stride 2. ``pooled`` starts at zero, which rectifies."""
    height, width, channels = maps.shape
    for y in range(pooled.shape[0]):
        for x in range(pooled.shape[1]):
            for row in range(max(2 * y - 1, 0), min(2 * y + 2, height)):
                for column in range(max(2 * x - 1, 0), min(2 * x + 2, width)):
                    for channel in range(channels):
                        value = maps[row, column, channel] + offsets[row, column, channel]
                        best = pooled[y, x, channel]
                        pooled[y, x, channel] = value if value > best else best
