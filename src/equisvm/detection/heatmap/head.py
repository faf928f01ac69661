"""The head: a small network from the cells around a place to its heat, and to the box of its object.

One layer turns each cell into a few maps, such as "object" and "edge", and two more read how those lie
around the place. It learns from single cells, so the work goes where the objects and the errors are.
"""

from dataclasses import dataclass

import numpy as np

from equisvm._compiled import compiled
from equisvm.detection import config
from equisvm.detection.table import chunks

HEAT, SHIFT, SIDES, POSE = 0, slice(1, 3), slice(3, 5), slice(5, 9)
"""The outputs: a logit; the way to the centre and the log sides of the upright box, in object sizes; and
the log length and width, with the cosine and sine of twice the angle."""
OUTPUTS = 9
STORED = 16
"""Training holds the cells as int8, in steps of one over this."""

_AROUND = np.exp(1j * np.pi * np.arange(8) / 4)
_TAPS = np.round(np.append(0, np.outer(config.Head.RINGS, _AROUND)))
RIM = int(np.abs(_TAPS.real).max())


@dataclass(frozen=True)
class Head:
    weights: np.ndarray
    """Those of every layer, end to end."""
    depth: int

    @staticmethod
    def shapes(depth: int) -> list[tuple[int, ...]]:
        maps, units = config.Head.MAPS, config.Head.UNITS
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


def fit_head(
    cells: np.ndarray,
    targets: np.ndarray,
    trust: np.ndarray,
    places: np.ndarray,
    dropout: float,
    rng: np.random.Generator,
    start: Head | None = None,
    count: int | None = None,
) -> Head:
    """By Adam, on the flat `places` of stored maps (n, rows, columns, depth).

    `targets` has the outputs of each flat place, with the heat from 0 to 1, and `trust` the weight of each.
    It goes on from `start`, if there is one, for `count` steps.
    """
    settings, depth, count = config.Head, cells.shape[-1], count or config.Head.STEPS
    weights, gradient, mean, square = np.zeros((4, Head.size(depth)), np.float32)
    layers, slopes = Head(weights, depth).layers(), Head(gradient, depth).layers()
    for matrix in layers[::2]:
        matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
    layers[-2] *= 0.2
    layers[-1][HEAT] = -2
    if start is not None:
        weights[:] = start.weights
    offsets, flat, heat = _offsets(cells.shape[2]), cells.reshape(-1, depth), targets[places, HEAT]
    taps = np.empty((settings.BATCH * len(offsets), depth), np.float32)

    def forward(batch: np.ndarray, dropout: float) -> list[np.ndarray]:
        kept = (rng.random((len(batch), depth), np.float32) >= dropout) / np.float32(STORED * (1 - dropout))
        _gather(flat, batch, offsets, kept, taps)
        around = _rectified(taps, *layers[:2]).reshape(len(batch), -1)
        return _top(layers, np.hstack([around, taps[:: len(offsets)]]))

    def backward(seen: list[np.ndarray], error: np.ndarray) -> None:
        for layer in (3, 2, 1):
            below = seen[layer - 1]
            np.matmul(below.T, error, out=slopes[2 * layer])
            error.sum(axis=0, out=slopes[2 * layer + 1])
            error = error @ layers[2 * layer][: -depth if layer == 1 else None].T
            _where_active(error, below)
        error = error.reshape(len(taps), -1)
        np.matmul(taps.T, error, out=slopes[0])
        np.matmul(np.ones(len(taps), np.float32), error, out=slopes[1])

    chances = settings.NEAR_OBJECTS * (heat + 1e-9) / (heat + 1e-9).sum(dtype=float)
    chances += (1 - settings.NEAR_OBJECTS) / len(places)
    for stage, steps in enumerate(np.split(np.arange(count), [count // 3])):
        if stage:
            tried = rng.integers(len(places), size=(count // settings.STEPS_A_TRY, settings.BATCH))
            wrong = np.abs([sigmoid(forward(places[rows], 0)[-1][:, HEAT]) - heat[rows] for rows in tried])
            np.add.at(chances, tried, settings.AT_ERRORS * (wrong + 1e-9) / (wrong + 1e-9).sum())
        drawn = rng.choice(len(places), (len(steps), settings.BATCH), p=chances / chances.sum())
        # Half of the sampling's bias is undone, so that objects still count for more than their area.
        shares = chances[drawn] ** -0.5
        shares = (shares / shares.mean() / settings.BATCH).astype(np.float32)
        for step, batch, share in zip(steps, places[drawn], shares, strict=True):
            *seen, outputs = forward(batch, dropout)
            error = np.clip((outputs - targets[batch]) / np.float32(settings.HUBER), -1, 1)
            error[:, HEAT] = sigmoid(outputs[:, HEAT]) - targets[batch, HEAT]
            backward(seen, error * trust[batch] * share[:, None])
            rate = settings.RATE * min(1, (step + 1) / 30) * np.cos(np.pi / 2 * step / count) ** 2
            _adam(weights, gradient, mean, square, rate, settings.DECAY, 1 - 0.99 ** (step + 1))
    return Head(weights.copy(), depth)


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
def _adam(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: float,
    decay: float,
    warmth: float,
) -> None:
    tiny = np.float32(1e-20)  # Keeps the moments of dead units from turning subnormal, which is slow.
    step, shrink, cold = np.float32(rate), np.float32(decay), np.float32(1 / warmth)
    for k in range(len(weights)):
        mean[k] += np.float32(0.1) * (gradient[k] + tiny - mean[k])
        square[k] += np.float32(0.01) * (gradient[k] * gradient[k] + tiny - square[k])
        weights[k] -= step * (mean[k] / (np.sqrt(square[k] * cold) + np.float32(1e-8)) + shrink * weights[k])
