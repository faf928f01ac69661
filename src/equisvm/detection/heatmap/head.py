"""The head: a small network from the cells around a place to its heat, and to the box of its object.

One layer turns each cell into a few maps, such as "object" and "edge", and two more read how those lie
around the place. It learns from single cells, so the work goes where the objects and the errors are.
"""

from dataclasses import dataclass

import numpy as np

from equisvm._compiled import compiled
from equisvm.detection.config import HeadSettings
from equisvm.detection.table import chunks

HEAT, SHIFT, SIDES, POSE = 0, slice(1, 3), slice(3, 5), slice(5, 9)
"""The outputs: a logit; the way to the centre and the log sides of the upright box, in object sizes; and
the log length and width, with the cosine and sine of twice the angle."""
OUTPUTS = 9
STORED = 16
"""Training holds the cells as int8, in steps of one over this."""

_BETA1, _BETA2 = 0.9, 0.99
_AROUND = np.exp(1j * np.pi * np.arange(8) / 4)
_TAPS = np.round(np.append(0, np.outer(HeadSettings.RINGS, _AROUND)))
RIM = int(np.abs(_TAPS.real).max())


@dataclass(frozen=True, eq=False)
class Head:
    weights: np.ndarray
    """Those of every layer, end to end."""
    depth: int

    @staticmethod
    def shapes(depth: int) -> list[tuple[int, ...]]:
        maps, units = HeadSettings.MAPS, HeadSettings.UNITS
        layers = [(depth, maps), (len(_TAPS) * maps + depth, units), (units, units), (units, OUTPUTS)]
        return [shape for layer in layers for shape in (layer, layer[1:])]

    @classmethod
    def size(cls, depth: int) -> int:
        return sum(int(np.prod(shape)) for shape in cls.shapes(depth))

    def layers(self) -> list[np.ndarray]:
        """Views of the weights: the matrix of each layer, and then its bias."""
        shapes = self.shapes(self.depth)
        parts = np.split(self.weights, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def at(self, cells: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The outputs at flat places of a map (rows, columns, depth), none of them in its rim."""
        layers, offsets, flat = self.layers(), _offsets(cells.shape[1]), cells.reshape(-1, self.depth)
        maps = _rectified(flat, *layers[:2])
        outputs = np.empty((len(places), OUTPUTS), np.float32)
        for chunk in chunks(len(places), 256):
            around = maps.take(places[chunk, None] + offsets, axis=0).reshape(
                -1, len(offsets) * maps.shape[1]
            )
            outputs[chunk] = _top(layers, np.hstack([around, flat[places[chunk]]]))[-1]
        return outputs


def as_stored(cells: np.ndarray) -> np.ndarray:
    return np.rint(cells * STORED).clip(-127, 127).astype(np.int8)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def _offsets(columns: int) -> np.ndarray:
    return (_TAPS.imag * columns + _TAPS.real).astype(np.int64)


def _rectified(rows: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    result = rows @ matrix
    _add_and_rectify(result, bias)
    return result


def _top(layers: list[np.ndarray], seen: np.ndarray) -> list[np.ndarray]:
    first = _rectified(seen, *layers[2:4])
    second = _rectified(first, *layers[4:6])
    return [seen, first, second, second @ layers[6] + layers[7]]


@dataclass(frozen=True)
class Lessons:
    cells: np.ndarray
    """Stored maps (n, rows, columns, depth)."""
    targets: np.ndarray
    """The outputs of each flat place, with the heat from 0 to 1."""
    trust: np.ndarray
    """The weight of each of those."""


class Backpropagation:
    """A head's outputs and gradient on batches of places, in buffers that are used again."""

    def __init__(self, head: Head, lessons: Lessons) -> None:
        self._lessons, self._layers, self._depth = lessons, head.layers(), head.depth
        self.gradient = np.zeros_like(head.weights)
        self._slopes = Head(self.gradient, head.depth).layers()
        self._offsets = _offsets(lessons.cells.shape[2])
        self._taps = np.empty((HeadSettings.BATCH * len(self._offsets), head.depth), head.weights.dtype)

    def forward(self, batch: np.ndarray, gains: np.ndarray) -> list[np.ndarray]:
        """What each of the upper layers sees, and last the outputs. `gains` (batch, depth) is the dropout."""
        _gather(
            self._lessons.cells.reshape(-1, self._depth), batch, self._offsets, gains / STORED, self._taps
        )
        around = _rectified(self._taps, *self._layers[:2]).reshape(len(batch), -1)
        return _top(self._layers, np.hstack([around, self._taps[:: len(self._offsets)]]))

    def backward(self, batch: np.ndarray, gains: np.ndarray, shares: np.ndarray) -> None:
        """Fill in the gradient of the cross-entropy of the heat, and of Huber's loss for the rest."""
        *seen, outputs = self.forward(batch, gains)
        targets = self._lessons.targets[batch]
        error = np.clip((outputs - targets) / np.float32(HeadSettings.HUBER), -1, 1)
        error[:, HEAT] = sigmoid(outputs[:, HEAT]) - targets[:, HEAT]
        error *= self._lessons.trust[batch] * shares[:, None]
        for layer in (3, 2, 1):
            below, matrix = seen[layer - 1], self._layers[2 * layer]
            np.matmul(below.T, error, out=self._slopes[2 * layer])
            error.sum(axis=0, out=self._slopes[2 * layer + 1])
            # The last inputs of the second layer are the place's own cell, which has no weights below it.
            error = error @ (matrix[: -self._depth] if layer == 1 else matrix).T
            _where_active(error, below)
        error = error.reshape(len(self._taps), -1)
        np.matmul(self._taps.T, error, out=self._slopes[0])
        np.matmul(np.ones(len(error), error.dtype), error, out=self._slopes[1])


def random_head(depth: int, rng: np.random.Generator) -> Head:
    head = Head(np.zeros(Head.size(depth), np.float32), depth)
    layers = head.layers()
    for matrix in layers[::2]:
        matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
    layers[-2] *= 0.2
    layers[-1][HEAT] = -2
    return head


def fit_head(
    start: Head, lessons: Lessons, places: np.ndarray, steps: int, dropout: float, rng: np.random.Generator
) -> Head:
    """By AdamW, on these flat places. It learns more often at objects, and later at its own errors too."""
    settings, head = HeadSettings, Head(start.weights.copy(), start.depth)
    network, moments = Backpropagation(head, lessons), np.zeros((2, len(head.weights)), np.float32)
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
                settings.RATE * min(1, (step + 1) / settings.WARM_UP) * np.cos(np.pi / 2 * step / steps) ** 2
            )
            bias_correction = 1 - _BETA2 ** (step + 1)
            _adamw_step(head.weights, network.gradient, moments, rate, settings.DECAY, bias_correction)

    learn(range(steps // 3))
    tried = rng.integers(len(places), size=(-(-steps // settings.STEPS_A_TRY), settings.BATCH))
    guesses = [sigmoid(network.forward(places[rows], undropped)[-1][:, HEAT]) for rows in tried]
    np.add.at(chances, tried, settings.AT_ERRORS * _shares(np.abs(guesses - heat[tried])))
    learn(range(steps // 3, steps))
    return head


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
                taps[row, k] = np.float32(cells[cell, k]) * kept[n, k]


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


@compiled
def _adamw_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    rate: float,
    decay: float,
    bias_correction: float,
) -> None:
    tiny = np.float32(1e-20)  # Keeps the moments of dead units from turning subnormal, which is slow.
    mean, square = moments[0], moments[1]
    step, shrink, gain = np.float32(rate), np.float32(decay), np.float32(1 / bias_correction)
    for k in range(len(weights)):
        mean[k] += np.float32(1 - _BETA1) * (gradient[k] + tiny - mean[k])
        square[k] += np.float32(1 - _BETA2) * (gradient[k] * gradient[k] + tiny - square[k])
        weights[k] -= step * (mean[k] / (np.sqrt(square[k] * gain) + np.float32(1e-8)) + shrink * weights[k])
