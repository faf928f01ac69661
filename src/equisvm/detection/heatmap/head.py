"""The head: a small network from the cells around a place to its heat, and to the box of its object.

One layer turns each cell into a few maps, such as "object" and "edge", and two more read how those lie
around the place. It learns from single cells, so the work goes where the objects and the errors are.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from equisvm._compiled import compiled
from equisvm.detection.config import HeadSettings
from equisvm.detection.descriptors.stacked import CELL_STEP, CELL_ZERO
from equisvm.detection.table import chunks
from equisvm.features.integer_layer import IntegerLayer

HEAT, SHIFT, SIDES, POSE = 0, slice(1, 3), slice(3, 5), slice(5, 9)
"""The outputs: a logit; the way to the centre and the log sides of the upright box, in object sizes; and
the log length and width, with the cosine and sine of twice the angle."""
OUTPUTS = 9

_AROUND = np.exp(1j * np.pi * np.arange(8) / 4)
_TAPS = np.round(np.append(0, np.outer(HeadSettings.RINGS, _AROUND)))
_AT_ONCE = 512
_MAP_STEP = 1 / 20
"""Detection rounds the maps to bytes. Those then reach 12, which is twice the most that was seen."""
RIM = int(np.abs(_TAPS.real).max())


@dataclass(frozen=True, eq=False)
class Head:
    weights: np.ndarray
    """Those of every layer, end to end."""
    depth: int
    maps: int
    """How many the first layer makes of a cell."""

    @staticmethod
    def shapes(depth: int, maps: int) -> list[tuple[int, int]]:
        """Of each layer's matrix, whose last row is its bias."""
        units = HeadSettings.UNITS
        inputs = (depth, len(_TAPS) * maps + depth, units, units)
        return [
            (count + 1, outputs) for count, outputs in zip(inputs, (maps, units, units, OUTPUTS), strict=True)
        ]

    @classmethod
    def size(cls, depth: int, maps: int) -> int:
        return sum(map(math.prod, cls.shapes(depth, maps)))

    @cached_property
    def layers(self) -> list[np.ndarray]:
        """Views of the weights."""
        shapes = self.shapes(self.depth, self.maps)
        parts = np.split(self.weights, np.cumsum(list(map(math.prod, shapes)))[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    @cached_property
    def _in_integers(self) -> tuple[IntegerLayer, IntegerLayer]:
        """The first two layers, which are most of the work, for inputs that are bytes."""

        def layer(weights: np.ndarray, maps: int) -> IntegerLayer:
            of_maps, of_cell = weights[:maps] * _MAP_STEP, weights[maps:-1] * CELL_STEP
            rounded = IntegerLayer.of(np.vstack([of_maps, of_cell]), weights[-1])
            return replace(
                rounded, biases=rounded.biases - CELL_ZERO * rounded.weights[maps:].sum(axis=0, dtype="i4")
            )

        return layer(self.layers[0] / _MAP_STEP, 0), layer(self.layers[1], len(_TAPS) * self.maps)

    def maps_of(self, cells: np.ndarray) -> np.ndarray:
        return self._in_integers[0].bytes(cells.reshape(-1, self.depth))

    def at(self, cells: np.ndarray, maps: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The outputs at flat places of cells (rows, columns, depth), none of them in their rim."""
        offsets, flat = _offsets(cells.shape[1]), cells.reshape(-1, self.depth)
        outputs = np.empty((len(places), OUTPUTS), np.float32)
        for chunk in chunks(len(places), _AT_ONCE):
            around = np.empty((len(places[chunk]), len(self.layers[1]) - 1), np.uint8)
            words = around[:, : -self.depth].view(np.uint64)  # Eight maps are moved as one.
            _around(maps.view(np.uint64), places[chunk], offsets, words)
            around[:, -self.depth :] = flat.take(places[chunk], axis=0)
            first = self._in_integers[1].floats(around)
            outputs[chunk] = _top(self.layers, np.maximum(first, 0, out=first))[-1]
        return outputs


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def _offsets(columns: int) -> np.ndarray:
    return (_TAPS.imag * columns + _TAPS.real).astype(np.int64)


def _rectified(rows: np.ndarray, layer: np.ndarray) -> np.ndarray:
    result = rows @ layer[:-1]
    _add_and_rectify(result, layer[-1])
    return result


def _top(layers: list[np.ndarray], first: np.ndarray) -> list[np.ndarray]:
    second = _rectified(first, layers[2])
    return [second, second @ layers[3][:-1] + layers[3][-1]]


@dataclass(frozen=True)
class Lessons:
    cells: np.ndarray
    """Bytes (n, rows, columns, depth)."""
    targets: np.ndarray
    """The outputs of each flat place, with the heat from 0 to 1."""
    trust: np.ndarray
    """The weight of each of those."""


class Backpropagation:
    """A head's outputs and gradient on batches of places, in buffers that are used again."""

    def __init__(self, head: Head, lessons: Lessons) -> None:
        self._lessons, self._layers, self._depth = lessons, head.layers, head.depth
        self.gradient = np.zeros_like(head.weights)
        self._slopes = replace(head, weights=self.gradient).layers
        self._offsets = _offsets(lessons.cells.shape[2])
        self._taps = np.empty((HeadSettings.BATCH * len(self._offsets), head.depth), head.weights.dtype)

    def forward(self, batch: np.ndarray, gains: np.ndarray) -> list[np.ndarray]:
        """What each of the upper layers sees, and last the outputs. `gains` (batch, depth) is the dropout."""
        _gather(
            self._lessons.cells.reshape(-1, self._depth), batch, self._offsets, gains * CELL_STEP, self._taps
        )
        around = _rectified(self._taps, self._layers[0]).reshape(len(batch), -1)
        seen = np.hstack([around, self._taps[:: len(self._offsets)]])
        first = _rectified(seen, self._layers[1])
        return [seen, first, *_top(self._layers, first)]

    def backward(self, batch: np.ndarray, gains: np.ndarray, shares: np.ndarray) -> None:
        """Fill in the gradient of the cross-entropy of the heat, and of Huber's loss for the rest."""
        *seen, outputs = self.forward(batch, gains)
        targets = self._lessons.targets[batch]
        error = np.clip((outputs - targets) / np.float32(HeadSettings.HUBER), -1, 1)
        error[:, HEAT] = sigmoid(outputs[:, HEAT]) - targets[:, HEAT]
        error *= self._lessons.trust[batch] * shares[:, None]
        for layer in (3, 2, 1):
            below, matrix = seen[layer - 1], self._layers[layer][:-1]
            np.matmul(below.T, error, out=self._slopes[layer][:-1])
            error.sum(axis=0, out=self._slopes[layer][-1])
            # The last inputs of the second layer are the place's own cell, which has no weights below it.
            error = error @ (matrix[: -self._depth] if layer == 1 else matrix).T
            _where_active(error, below)
        error = error.reshape(len(self._taps), -1)
        np.matmul(self._taps.T, error, out=self._slopes[0][:-1])
        np.matmul(np.ones(len(error), error.dtype), error, out=self._slopes[0][-1])


def random_head(depth: int, rng: np.random.Generator) -> Head:
    head = Head(np.zeros(Head.size(depth, HeadSettings.MAPS), np.float32), depth, HeadSettings.MAPS)
    for layer in head.layers:
        layer[:-1] = rng.normal(0, (len(layer) - 1) ** -0.5, layer[:-1].shape)
    head.layers[-1][:-1] *= 0.2
    head.layers[-1][-1, HEAT] = -2
    return head


def fit_head(
    start: Head, lessons: Lessons, places: np.ndarray, steps: int, dropout: float, rng: np.random.Generator
) -> Head:
    """By Muon, on these flat places. It learns more often at objects, and later at its own errors too."""
    settings, head = HeadSettings, replace(start, weights=start.weights.copy())
    network, momentum = Backpropagation(head, lessons), np.zeros_like(head.weights)
    direction = replace(head, weights=np.empty_like(momentum))
    heat, undropped = lessons.targets[places, HEAT], np.ones((settings.BATCH, head.depth), np.float32)
    chances = settings.NEAR_OBJECTS * _shares(heat) + (1 - settings.NEAR_OBJECTS) / len(places)

    def learn(numbers: range) -> None:
        drawn = rng.choice(len(places), (len(numbers), settings.BATCH), p=_shares(chances))
        # Half of the sampling's bias is undone, so that objects still count for more than their area.
        shares = chances[drawn] ** -0.5
        shares = (shares / shares.mean() / settings.BATCH).astype(np.float32)
        for step, batch, share in zip(numbers, places[drawn], shares, strict=True):
            kept = rng.random(undropped.shape, np.float32) >= dropout
            network.backward(batch, kept / np.float32(1 - dropout), share)
            rate = (
                settings.RATE
                * min(1, (step + 1) / settings.WARM_UP)
                * math.cos(np.pi / 2 * step / steps) ** 2
            )
            momentum[:] = settings.MOMENTUM * momentum + network.gradient
            direction.weights[:] = network.gradient + settings.MOMENTUM * momentum
            for layer, of_layer in zip(head.layers, direction.layers, strict=True):
                layer *= 1 - rate * settings.DECAY
                layer -= _orthogonalised(of_layer, rate)

    learn(range(steps // 3))
    tried = rng.integers(len(places), size=(-(-steps // settings.STEPS_A_TRY), settings.BATCH))
    guesses = [sigmoid(network.forward(places[rows], undropped)[-1][:, HEAT]) for rows in tried]
    np.add.at(chances, tried, settings.AT_ERRORS * _shares(np.abs(guesses - heat[tried])))
    learn(range(steps // 3, steps))
    return head


def _orthogonalised(matrix: np.ndarray, length: float) -> np.ndarray:
    """With its singular values brought near `length` by Newton-Schulz steps.

    Rare directions then learn as fast as common ones, which takes a third of the steps that Adam needs.
    """
    gram = matrix.T @ matrix
    energy = float(np.trace(gram)) + 1e-24
    gram, identity = gram / energy, np.eye(len(gram), dtype=gram.dtype)
    product = identity * (length / energy**0.5)
    for remaining in reversed(range(HeadSettings.NEWTON_STEPS)):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * (gram @ gram)
        product = product @ factor
        gram = factor @ gram @ factor if remaining else gram
    return matrix @ product


def _shares(values: np.ndarray) -> np.ndarray:
    positive = values.astype(float) + 1e-12
    return positive / positive.sum()


@compiled
def _gather(
    cells: np.ndarray, places: np.ndarray, offsets: np.ndarray, kept: np.ndarray, taps: np.ndarray
) -> None:
    for n in range(len(places)):
        for tap in range(len(offsets)):
            cell, row = np.uint64(places[n] + offsets[tap]), np.uint64(n * len(offsets) + tap)
            for k in range(cells.shape[1]):
                taps[row, k] = (np.float32(cells[cell, k]) - np.float32(CELL_ZERO)) * kept[n, k]


@compiled
def _around(maps: np.ndarray, places: np.ndarray, offsets: np.ndarray, seen: np.ndarray) -> None:
    count = np.uint64(maps.shape[1])
    for n in range(len(places)):
        for k in range(count):
            for tap in range(np.uint64(len(offsets))):
                seen[n, tap * count + k] = maps[np.uint64(places[n] + offsets[tap]), k]


@compiled
def _add_and_rectify(rows: np.ndarray, bias: np.ndarray) -> None:
    for n in range(len(rows)):
        for k in range(len(bias)):
            rows[n, k] = max(rows[n, k] + bias[k], np.float32(0))


@compiled
def _where_active(error: np.ndarray, activity: np.ndarray) -> None:
    for n in range(len(error)):
        for k in range(error.shape[1]):
            error[n, k] = error[n, k] if activity[n, k] > 0 else np.float32(0)
