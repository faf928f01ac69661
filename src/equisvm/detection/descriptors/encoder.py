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
            QuantisedResNet.calibrated(network, _as_photograph(_standardised(some, levels)[0])), levels
        )

    @property
    def weights(self) -> ResNet | None:
        return self.network.network if isinstance(self.network, QuantisedResNet) else self.network

    @property
    def depths(self) -> list[int]:
        return (
            [depth for depth, _ in STAGES.values()] if self.network else [Hog.BINS + len(self.levels) + 1] * 3
        )

    def stages(self, patches: Patches) -> list[np.ndarray]:
        """Maps (n, rows, columns, depth). Those of the network are square roots, which evens them out."""
        maps = self.encode(patches)[0]
        return [each * np.float32(step) for each, step in zip(maps, self.steps, strict=True)]

    @property
    def steps(self) -> list[float]:
        """What a unit of each map from `encode` stands for."""
        if isinstance(self.network, QuantisedResNet):
            return [(step / 255) ** 0.5 for step in self.network.steps]
        return [1.0] * len(STAGES)

    def encode(self, patches: Patches) -> tuple[list[np.ndarray], np.ndarray]:
        """The stages, as bytes if the network gives those, and the mean of each band in each cell."""
        values, means = _standardised(patches, self.levels)
        if self.network is None:
            half = halved(patches.planes)
            return [cells_of(planes) for planes in (patches.planes, half, halved(half))], means
        if isinstance(self.network, ResNet):
            stages = self.network.features(_as_photograph(values))
            return [np.moveaxis(np.sqrt(maps), 1, -1) for maps in stages], means
        stages = self.network.features(_packed(values))
        for maps in stages:
            _take_roots(maps.reshape(-1))
        return stages, means


def _standardised(patches: Patches, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bands (n, channels, h, w), and their means (n, rows, columns, channels).

    What is hidden is zero, as the network's padding is.
    """
    values = roots(patches.planes)
    means = np.empty((*patches.shown.shape, values.shape[1]), np.float32)
    _standardise(values, levels, patches.shown, np.empty(values.shape[3], np.float32), means)
    return values, means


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
def _standardise(
    values: np.ndarray, levels: np.ndarray, shown: np.ndarray, sums: np.ndarray, means: np.ndarray
) -> None:
    count, rows, columns, channels = means.shape
    gain = np.float32(1) / levels[channels]
    for n in range(count):
        for channel in range(channels):
            mean = levels[channel]
            for row in range(rows):
                for x in range(len(sums)):
                    sums[x] = 0
                for y in range(CELL * row, CELL * row + CELL):
                    line = values[n, channel, y]
                    for x in range(len(line)):
                        line[x] = (line[x] - mean) * gain
                        sums[x] += line[x]
                for column in range(np.uint64(columns)):
                    total, left = np.float32(0), np.uint64(CELL) * column
                    for x in range(CELL):
                        total += sums[left + np.uint64(x)]
                    means[n, row, column, channel] = total * np.float32(1 / CELL**2)
                    if not shown[n, row, column]:
                        means[n, row, column, channel] = 0
                        for y in range(CELL * row, CELL * row + CELL):
                            for x in range(CELL):
                                values[n, channel, y, left + np.uint64(x)] = 0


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
def _take_roots(values: np.ndarray) -> None:
    """Of bytes, in place, so that 255 stays 255."""
    for k in range(len(values)):
        values[k] = np.uint8(np.sqrt(np.float32(values[k]) * np.float32(255)) + np.float32(0.5))
