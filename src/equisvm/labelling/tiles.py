"""Tiles for the viewer. Coarse ones are made from finer ones, so a mosaic is read once for all of them."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from equisvm.errors import EquisvmError
from equisvm.images import stretch
from equisvm.images.raster import Raster, Window, open_raster
from equisvm.labelling.pictures import Picture

SIDE = 512
CLOSE_UP = 128
_KEPT_FROM = 4
"""Tiles that are reduced this many times are kept on disk. They take a twelfth of the image's size."""
_DIMMEST = 64
"""A dim stain of 8 bits is brightened, but an empty field is not made all noise."""
_CONTEXT = 1.8
"""The side of a close-up, in lengths of its object."""


@dataclass(frozen=True)
class Layer:
    """How one channel is shown. The layers' light adds up."""

    channel: int
    """Counted from 1."""
    colour: tuple[int, ...]
    black: float
    white: float
    """Both are shares of the range that the image's own values span."""


@dataclass(frozen=True, eq=False)
class _Opened:
    raster: Raster
    low: np.ndarray
    high: np.ndarray
    key: str

    def png(self, pixels: np.ndarray, layers: Sequence[Layer]) -> bytes:
        light = np.zeros((*pixels.shape[:2], 3), np.uint8)
        for layer in (layer for layer in layers if layer.channel in self.raster.bands):
            band = [self.raster.bands.index(layer.channel)]
            low, span = self.low[band], (self.high - self.low)[band]
            black, white = low + layer.black * span, low + max(layer.white, layer.black + 0.005) * span
            tints = np.outer(np.arange(256), layer.colour[::-1]) // 255  # In OpenCV's order.
            levels = stretch.stretched(pixels[..., band], black, white)[..., 0]
            cv2.add(light, tints.astype(np.uint8)[levels], light)
        return cv2.imencode(".png", light)[1].tobytes()


class Tiles:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._opened = scratch, lru_cache(maxsize=4)(_open)
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def tile(
        self, picture: Picture, place: tuple[int, int, int], layers: Sequence[Layer], is_projected: bool
    ) -> bytes:
        """`place` is how many times it is reduced, its column and its row."""
        reduction, column, row = place
        if column * SIDE * reduction >= picture.width or row * SIDE * reduction >= picture.height:
            raise EquisvmError("There is no such tile.")
        with self._locks[picture.id]:
            opened = self._opened(picture, is_projected)
            pixels = self._pixels(opened, reduction, column, row)
        return opened.png(pixels, layers)

    def close_up(self, picture: Picture, box: Sequence[float], layers: Sequence[Layer]) -> bytes:
        """A square with the box in its middle, black past the image's edge."""
        with self._locks[picture.id]:
            opened = self._opened(picture, False)
        side = int(np.clip(_CONTEXT * max(box[2] - box[0], box[3] - box[1]), 16, 8192))
        corner = np.rint(np.add(box[:2], box[2:]) / 2 - side / 2).astype(int)
        low, high = corner.clip(0), np.minimum(corner + side, (picture.width, picture.height))
        start, end = ((ends - corner) * CLOSE_UP // side for ends in (low, high))
        pixels = np.tile(opened.low.astype(np.float32), (CLOSE_UP, CLOSE_UP, 1))
        if (end > start).all():
            window, size = Window(*low.tolist(), *(high - low).tolist()), (end - start).tolist()
            pixels[start[1] : end[1], start[0] : end[0]] = opened.raster.read(window, size)[0]
        return opened.png(pixels, layers)

    def _pixels(self, opened: _Opened, reduction: int, column: int, row: int) -> np.ndarray:
        """The original values, and the least that there can be where there are none."""
        raster, span = opened.raster, SIDE * reduction
        if (kept := self._scratch / f"{opened.key}-{reduction}-{column}-{row}.npy").exists():
            return np.load(kept)
        left, top = column * span, row * span
        width, height = min(span, raster.width - left), min(span, raster.height - top)
        size = -(-width // reduction), -(-height // reduction)
        coarsest = raster.series.stored_size[0] / (raster.series.stored_size, *raster.series.overviews)[-1][0]
        if reduction <= _KEPT_FROM * coarsest:
            pixels, valid = raster.read(Window(left, top, width, height), size)
            if valid is not None:
                pixels = np.where(valid[..., None], pixels, opened.low.clip(0).astype(pixels.dtype))
        else:
            across, down = (
                range(2 * at, 2 * at + 1 + (2 * own > span)) for at, own in ((column, width), (row, height))
            )
            finer = [np.hstack([self._pixels(opened, reduction // 2, x, y) for x in across]) for y in down]
            planes = cv2.split(np.vstack(finer))
            pixels = np.dstack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes])
        if reduction >= _KEPT_FROM and max(raster.width, raster.height) > 8 * SIDE:
            np.save(draft := self._scratch / f"{opened.key}.npy", pixels)
            draft.replace(kept)
        return pixels


def _open(picture: Picture, is_projected: bool) -> _Opened:
    source = picture.file.only(picture.plane.all_depths) if is_projected and picture.plane else picture.source
    raster = open_raster(source, picture.channels)
    key = hashlib.sha256(repr((source.identity, raster.plane, raster.bands)).encode()).hexdigest()[:16]
    is_photograph = raster.dtype == np.uint8 and raster.series.is_rgb
    if is_photograph or (levels := stretch.measure(stretch.sample_patches(raster))) is None:
        return _Opened(raster, np.zeros(raster.channels), np.full(raster.channels, 255.0), key)
    if raster.dtype == np.uint8:
        return _Opened(raster, np.zeros(raster.channels), levels.extremes[1].clip(_DIMMEST, 255), key)
    return _Opened(raster, *stretch.profile_of(levels).black_and_white(levels), key)
