"""3 × 3 convolution by Winograd's F(4, 3), which needs a quarter of the multiplications.

A 6 × 6 tile is taken to a basis where convolving is 36 matrix products over channels, and 4 × 4 outputs
come back. The basis evaluates polynomials at 0, ±1, ±2 and infinity.
"""

import numpy as np

from equisvm._compiled import compiled
from equisvm.features.backbone.layers import Scratch

_KERNEL_BASIS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
# Channels are done this many at a time. Constant distances in a tile let the compiler vectorise.
_LANES = 64
_ROW = 6 * _LANES


class Winograd:
    """A convolution of stride 1, then a bias, then an optional addition, then the rectifier."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        in_basis = np.tensordot(
            np.kron(_KERNEL_BASIS, _KERNEL_BASIS), kernel.reshape(9, *kernel.shape[2:]), 1
        )
        self._kernel = in_basis.astype(np.float32)
        self._bias = bias.astype(np.float32)

    def __call__(self, maps: np.ndarray, scratch: Scratch, added: np.ndarray | None = None) -> np.ndarray:
        """The result is written over ``added``, if that is given."""
        count, height, width, channels = maps.shape
        tiles = count * -(-height // 4) * -(-width // 4)
        inputs, outputs = (scratch.take(name, tiles, 36, channels) for name in ("inputs", "outputs"))
        _to_basis(maps, inputs)
        np.matmul(inputs.swapaxes(0, 1), self._kernel, out=outputs.swapaxes(0, 1))
        result = np.zeros_like(maps) if added is None else added
        _from_basis(outputs, self._bias, result)
        return result


@compiled
def _to_basis(maps: np.ndarray, tiles: np.ndarray) -> None:
    _, height, width, channels = maps.shape
    tile = np.empty(6 * _ROW, dtype=np.float32)
    for number in range(len(tiles)):
        patch, top, left = _corner(number, height, width)
        for first in range(0, channels, _LANES):
            for place in range(36):
                y, x = top + place // 6 - 1, left + place % 6 - 1
                if 0 <= y < height and 0 <= x < width:
                    for lane in range(_LANES):
                        tile[place * _LANES + lane] = maps[patch, y, x, np.uint64(first + lane)]
                else:
                    for lane in range(_LANES):
                        tile[place * _LANES + lane] = 0
            for at in range(_ROW):
                _expand(tile, at, _ROW)
            for row in range(6):
                for lane in range(_LANES):
                    _expand(tile, row * _ROW + lane, _LANES)
            for place in range(36):
                for lane in range(_LANES):
                    tiles[number, place, np.uint64(first + lane)] = tile[place * _LANES + lane]


@compiled
def _from_basis(tiles: np.ndarray, bias: np.ndarray, maps: np.ndarray) -> None:
    _, height, width, channels = maps.shape
    tile = np.empty(6 * _ROW, dtype=np.float32)
    for number in range(len(tiles)):
        patch, top, left = _corner(number, height, width)
        for first in range(0, channels, _LANES):
            for place in range(36):
                for lane in range(_LANES):
                    tile[place * _LANES + lane] = tiles[number, place, np.uint64(first + lane)]
            for at in range(_ROW):
                _contract(tile, at, _ROW)
            for row in range(min(4, height - top)):
                for lane in range(_LANES):
                    _contract(tile, row * _ROW + lane, _LANES)
                for column in range(min(4, width - left)):
                    for lane in range(_LANES):
                        channel = np.uint64(first + lane)
                        value = tile[row * _ROW + column * _LANES + lane] + bias[channel]
                        value += maps[patch, top + row, left + column, channel]
                        maps[patch, top + row, left + column, channel] = max(value, np.float32(0))


@compiled
def _corner(number: int, height: int, width: int) -> tuple[int, int, int]:
    """The patch of a tile, and the row and column of its first output."""
    band, across = divmod(number, (width + 3) // 4)
    patch, down = divmod(band, (height + 3) // 4)
    return patch, 4 * down, 4 * across


@compiled
def _six(tile: np.ndarray, at: int, step: int) -> tuple:
    return (
        tile[at],
        tile[at + step],
        tile[at + 2 * step],
        tile[at + 3 * step],
        tile[at + 4 * step],
        tile[at + 5 * step],
    )


@compiled
def _expand(tile: np.ndarray, at: int, step: int) -> None:
    a, b, c, d, e, f = _six(tile, at, step)
    two, four = np.float32(2), np.float32(4)
    tile[at] = four * (a - c) + (e - c)
    tile[at + step] = (e - four * c) + (d - four * b)
    tile[at + 2 * step] = (e - four * c) - (d - four * b)
    tile[at + 3 * step] = (e - c) + two * (d - b)
    tile[at + 4 * step] = (e - c) - two * (d - b)
    tile[at + 5 * step] = four * (b - d) + (f - d)


@compiled
def _contract(tile: np.ndarray, at: int, step: int) -> None:
    a, b, c, d, e, f = _six(tile, at, step)
    tile[at] = a + (b + c) + (d + e)
    tile[at + step] = (b - c) + np.float32(2) * (d - e)
    tile[at + 2 * step] = (b + c) + np.float32(4) * (d + e)
    tile[at + 3 * step] = (b - c) + np.float32(8) * (d - e) + f
