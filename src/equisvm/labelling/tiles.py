"""Tiles for the viewer. Coarse ones are made from finer ones, so a mosaic is read once for all of them."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from equisvm.images import stretch
from equisvm.images.bands import Bands
from equisvm.images.raster import Raster, Window, open_raster
from equisvm.labelling.folder import Picture

SIDE = 512
_KEPT_FROM = 4
"""Tiles that are reduced this many times are kept on disk. They take a twelfth of the image's size."""


@dataclass(frozen=True)
class Look:
    bands: tuple[int, ...]
    """Those shown as red, green and blue, from 0."""
    black: float
    white: float
    """Both are shares of the range that the image's own values span."""


class Tiles:
    def __init__(self, images: list[Picture], bands: Bands | None, scratch: Path) -> None:
        self._images, self._bands, self._scratch = images, bands, scratch
        self._opened = lru_cache(maxsize=3)(self._open)
        self._locks: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def png(self, index: int, reduction: int, column: int, row: int, look: Look) -> bytes:
        with self._locks[index]:
            raster, low, high = self._opened(index)
            pixels = self._pixels(index, raster, reduction, column, row)
        bands = list(look.bands[::-1])  # OpenCV's order.
        black, white = (low[bands] + share * (high - low)[bands] for share in (look.black, look.white))
        return cv2.imencode(".png", stretch.stretched(pixels[..., bands], black, white))[1].tobytes()

    def _open(self, index: int) -> tuple[Raster, np.ndarray, np.ndarray]:
        raster = open_raster(self._images[index].source, self._bands)
        if raster.dtype == np.uint8 or (levels := stretch.measure(stretch.sample_patches(raster))) is None:
            return raster, np.zeros(raster.channels), np.full(raster.channels, 255.0)
        return raster, *stretch.profile_of(levels).black_and_white(levels)

    def _pixels(self, index: int, raster: Raster, reduction: int, column: int, row: int) -> np.ndarray:
        """The original values, and the least that there can be where there are none."""
        kept, span = self._scratch / f"{index}-{reduction}-{column}-{row}.npy", SIDE * reduction
        if kept.exists():
            return np.load(kept)
        left, top = column * span, row * span
        width, height = min(span, raster.width - left), min(span, raster.height - top)
        size = -(-width // reduction), -(-height // reduction)
        coarsest = raster.series.stored_size[0] / (raster.series.stored_size, *raster.series.overviews)[-1][0]
        if reduction <= _KEPT_FROM * coarsest:
            pixels, valid = raster.read(Window(left, top, width, height), size)
            if valid is not None:
                pixels = np.where(
                    valid[..., None], pixels, self._opened(index)[1].clip(0).astype(pixels.dtype)
                )
        else:
            across, down = (
                range(2 * at, 2 * at + 1 + (2 * own > span)) for at, own in ((column, width), (row, height))
            )
            finer = [
                np.hstack([self._pixels(index, raster, reduction // 2, x, y) for x in across]) for y in down
            ]
            planes = cv2.split(np.vstack(finer))
            pixels = np.dstack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes])
        if reduction >= _KEPT_FROM and max(raster.width, raster.height) > 8 * SIDE:
            np.save(draft := self._scratch / f"{index}.npy", pixels)
            draft.replace(kept)
        return pixels
