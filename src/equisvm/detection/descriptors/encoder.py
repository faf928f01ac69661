"""Three stages of features, with cells of 4, 8 and 16 pixels: the pretrained network's, or else HOG."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equisvm._compiled import compiled
from equisvm.detection.config import CELL, Hog, Stack
from equisvm.detection.descriptors.hog import cells_of
from equisvm.detection.geometry.pyramid import Patches, roots
from equisvm.features import quantised, resnet
from equisvm.features.quantised import QuantisedResNet
from equisvm.features.resnet import STAGES, ResNet

_PACKED, _ZERO = quantised.PACKED, quantised.INPUT_ZERO


@dataclass(frozen=True, eq=False)
class Encoder:
    network: QuantisedResNet | ResNet | None
    """Models of format 2 run it in floats."""
    levels: np.ndarray
    """(channels + 1,): the mean root of each band in training, and their spread."""

    @classmethod
    def fit(cls, network: ResNet | None, patches: Patches) -> Self:
        shown = np.moveaxis(roots(patches.planes[..., ::CELL, ::CELL]), 1, -1)[patches.shown]
        spread = max(shown.var(axis=0).mean() ** 0.5, Stack.LEAST_SPREAD)
        levels = np.append(shown.mean(axis=0, dtype=float), spread).astype(np.float32)
        if network is None:
            return cls(None, levels)
        some = patches[:: max(1, patches.planes[:, 0].size // Stack.PIXELS_TO_CALIBRATE)]
        return cls(
            QuantisedResNet.calibrated(network, _as_photograph(cls(None, levels).values(some))), levels
        )

    @property
    def weights(self) -> ResNet | None:
        return self.network.network if isinstance(self.network, QuantisedResNet) else self.network

    @property
    def depths(self) -> list[int]:
        return (
            [depth for depth, _ in STAGES.values()] if self.network else [Hog.BINS + len(self.levels) + 1] * 3
        )

    def values(self, patches: Patches) -> np.ndarray:
        """The standardised bands (n, channels, h, w). What is hidden is zero, as the network's padding is."""
        values = roots(patches.planes)
        _standardise(values, self.levels, patches.shown)
        return values

    def stages(self, patches: Patches, values: np.ndarray) -> list[np.ndarray]:
        """Maps (n, rows, columns, depth). Those of the network are square roots, which evens them out."""
        if self.network is None:
            half = halved(patches.planes)
            return [cells_of(planes) for planes in (patches.planes, half, halved(half))]
        if isinstance(self.network, ResNet):
            return [
                np.moveaxis(np.sqrt(maps), 1, -1) for maps in self.network.features(_as_photograph(values))
            ]
        stages = []
        for maps, step in zip(self.network.features(_packed(values)), self.network.steps, strict=True):
            stages.append(np.empty(maps.shape, np.float32))
            _roots_of_steps(maps.reshape(-1), np.float32(step), stages[-1].reshape(-1))
        return stages


def halved(planes: np.ndarray) -> np.ndarray:
    tall = planes[..., ::2, :] + planes[..., 1::2, :]
    return (tall[..., ::2] + tall[..., 1::2]) * np.float32(0.25)


def _rgb_or_grey(values: np.ndarray) -> np.ndarray:
    return values.mean(axis=1, keepdims=True) if values.shape[1] == 2 else values


def _as_photograph(values: np.ndarray) -> np.ndarray:
    return _rgb_or_grey(values)[:, :3] * np.float32(Stack.SPREAD) + np.float32(Stack.GREY)


def _packed(values: np.ndarray) -> np.ndarray:
    count, _, height, width = values.shape
    packed = np.zeros((count, height // 2, width // 2, _PACKED), np.uint8)
    gains = np.float32(Stack.SPREAD / quantised.INPUT_STEP) / resnet.DEVIATION
    offsets = (Stack.GREY - resnet.MEAN) / resnet.DEVIATION / quantised.INPUT_STEP + _ZERO + 0.5
    _pack(_rgb_or_grey(values), gains, offsets.astype(np.float32), np.empty(width, np.uint8), packed)
    return packed


@compiled
def _standardise(values: np.ndarray, levels: np.ndarray, shown: np.ndarray) -> None:
    count, channels, height, width = values.shape
    gain = np.float32(1) / levels[channels]
    for n in range(count):
        for channel in range(channels):
            for y in range(height):
                line, mean = values[n, channel, y], levels[channel]
                for x in range(width):
                    line[x] = (line[x] - mean) * gain
                for column in range(shown.shape[2]):
                    if not shown[n, y // CELL, column]:
                        for x in range(CELL * column, CELL * column + CELL):
                            line[x] = 0


@compiled
def _pack(
    values: np.ndarray, gains: np.ndarray, offsets: np.ndarray, line: np.ndarray, packed: np.ndarray
) -> None:
    count, channels, height, width = values.shape
    for n in range(count):
        for y in range(height):
            row = packed[n, y // 2]
            for colour in range(3):
                source, gain, offset = values[n, min(colour, channels - 1), y], gains[colour], offsets[colour]
                for x in range(width):
                    line[x] = np.uint8(min(max(source[x] * gain + offset, np.float32(0)), np.float32(255)))
                place = np.uint64(6 * (y % 2) + colour)
                for x in range(np.uint64(width // 2)):
                    row[x, place] = line[np.uint64(2) * x]
                    row[x, place + np.uint64(3)] = line[np.uint64(2) * x + np.uint64(1)]


@compiled
def _roots_of_steps(steps: np.ndarray, step: np.float32, values: np.ndarray) -> None:
    for k in range(len(steps)):
        values[k] = np.sqrt(np.float32(steps[k]) * step)
