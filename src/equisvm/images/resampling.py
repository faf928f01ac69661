"""A window at another size, made block by block so that the window is never held whole."""

from collections.abc import Callable
from itertools import pairwise, product

import cv2
import numpy as np

from equisvm.images.source import Pixels, Window, valid_in_all

# Blocks are wide and low, so that the strips of one row of blocks stay in the cache.
_BLOCK_WIDTH, _BLOCK_HEIGHT = 4096, 1024


def read_resized(read: Callable[[Window], Pixels], window: Window, size: tuple[int, int]) -> Pixels:
    width, height = size
    if width >= window.width or height >= window.height or window.width * window.height <= 1 << 24:
        return resized(*read(window), size)
    sample, _ = read(Window(window.left, window.top, 1, 1))
    pixels = np.empty((height, width, sample.shape[2]), sample.dtype)
    valid = np.ones((height, width), bool)
    rows, columns = _cuts(window.height, height, _BLOCK_HEIGHT), _cuts(window.width, width, _BLOCK_WIDTH)
    for (top, tall, row, high), (left, broad, column, wide) in product(rows, columns):
        block = Window(window.left + left, window.top + top, broad, tall)
        target = Window(column, row, wide, high).slices
        pixels[target], block_valid = resized(*read(block), (wide, high))
        if block_valid is not None:
            valid[target] = block_valid
    return pixels, valid_in_all(valid)


def resized(pixels: np.ndarray, valid: np.ndarray | None, size: tuple[int, int]) -> Pixels:
    """Averaged over areas when shrinking, and interpolated when growing. Invalid pixels have no weight."""
    if valid is None:
        return _resize(pixels, size), None
    weight = _resize(valid[..., None].astype(np.float32), size)
    total = _resize(np.where(valid[..., None], pixels, 0).astype(np.float32), size)
    mean = total / np.maximum(weight, 1e-6)
    rounded = mean if pixels.dtype.kind == "f" else np.rint(mean)
    return rounded.astype(pixels.dtype), valid_in_all(weight[..., 0] >= 0.5)


def _resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    height, width, channels = pixels.shape
    method = cv2.INTER_AREA if size[0] * size[1] < width * height else cv2.INTER_LINEAR
    # OpenCV averages at most four channels at a time.
    parts = [cv2.resize(pixels[..., at : at + 4], size, interpolation=method) for at in range(0, channels, 4)]
    return np.atleast_3d(parts[0]) if len(parts) == 1 else np.dstack(parts)


def _cuts(length: int, reduced: int, block: int) -> list[tuple[int, int, int, int]]:
    """The start and length of each block, before and after. A cut is off by half a source pixel at most."""
    after = np.unique(np.linspace(0, reduced, -(-length // block) + 1).round().astype(int)).tolist()
    edges = [(round(edge * length / reduced), edge) for edge in after]
    return [(start, end - start, first, last - first) for (start, first), (end, last) in pairwise(edges)]
