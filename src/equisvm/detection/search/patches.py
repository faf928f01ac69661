"""The pixels around many objects, read block by block."""

from collections.abc import Iterator

import numpy as np

from equisvm.images.raster import Raster, Window

_BLOCK = 1024


def windows_around(xyxy: np.ndarray, raster: Raster, margin: float | np.ndarray = 0) -> list[Window]:
    extent = np.array([raster.width, raster.height])
    low = np.floor(xyxy[:, :2] - margin).clip(0, extent - 1).astype(int)
    high = np.ceil(xyxy[:, 2:] + margin).clip(low + 1, extent).astype(int)
    return [Window(*row) for row in np.hstack([low, high - low]).tolist()]


def patches_of(raster: Raster, windows: list[Window]) -> Iterator[tuple[int, np.ndarray, np.ndarray | None]]:
    """The number of each window, its pixels, and where those are valid. They come in no order."""
    sides = np.reshape(windows, (-1, 4)).astype(np.int64)
    blocks = (sides[:, :2] // _BLOCK) @ [1, 1 << 32]
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        low, high = sides[rows, :2].min(axis=0), (sides[rows, :2] + sides[rows, 2:]).max(axis=0)
        pixels, valid = raster.read(Window(*low, *(high - low)))
        for row in rows.tolist():
            place = Window(*(sides[row, :2] - low), *sides[row, 2:]).slices
            yield row, pixels[place], None if valid is None else valid[place]
