"""Windows of the pages of a TIFF file. tifffile finds and decodes the strips or tiles that they touch."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC

from equisvm.images import source
from equisvm.images.readers import blocks
from equisvm.images.source import Window

_LARGEST_TILE = 1 << 20
"""In pixels. A smaller one is quicker to decode again than to keep."""


class Page:
    """It holds no open file, so that any number of threads can read at once.

    `shift` moves it by that many bytes: ImageJ and MetaMorph describe only the first page of a stack.
    """

    def __init__(self, page: Any, shift: int = 0) -> None:
        self._page, self._kind, self._shift = page, page.keyframe, shift
        self.path = Path(page.parent.filehandle.path)
        self._decode = _decoder(page)

    def check(self, name: str) -> None:
        """Refuse one that cannot be decoded, or whose data is not all there."""
        kind, page = self._kind, self._page
        if kind.dtype is None or kind.imagedepth != 1 or kind.size == 0:
            raise ValueError("its pixels are of a kind that is not supported")
        if kind.photometric == PHOTOMETRIC.YCBCR and kind.compression not in (6, 7, 34892):
            raise ValueError("YCbCr is supported only with JPEG compression. Save it as RGB")
        if self._is_raw:
            end = page.dataoffsets[0] + self._shift + kind.nbytes
        else:
            (height, width), (down, across) = self._segment_shape, self._grid
            source.check_decoded_size(name, width, height, kind.shaped[-1] * kind.dtype.itemsize)
            if min(len(page.dataoffsets), len(page.databytecounts)) < down * across * kind.shaped[0]:
                raise source.cut_off(name)
            end = np.add(page.dataoffsets, page.databytecounts).max()
        if end > page.parent.filehandle.size:
            raise source.cut_off(name)

    def read(self, window: Window, samples: list[int], fill: float = 0) -> np.ndarray:
        """(height, width, len(samples)). A sparse file leaves out the tiles that hold only `fill`."""
        read_plane = self._read_rows if self._is_raw else partial(self._read_segments, fill=fill)
        with self.path.open("rb") as file:
            if self._kind.shaped[-1] == 1:
                return np.concatenate([read_plane(file, window, plane) for plane in samples], axis=2)
            pixels = read_plane(file, window, 0)
        return pixels if samples == list(range(pixels.shape[2])) else pixels.take(samples, axis=2)

    def _read_rows(self, file: BinaryIO, window: Window, plane: int) -> np.ndarray:
        """Uncompressed data is read in place, since many programs write it as a single strip."""
        kind = self._kind
        stored = kind.dtype.newbyteorder(self._page.parent.byteorder)
        pixels = np.empty((window.height, window.width, kind.shaped[-1]), stored)
        start = self._page.dataoffsets[0] + self._shift
        for row, values in enumerate(pixels, plane * kind.imagelength + window.top):
            file.seek(start + (row * kind.imagewidth + window.left) * values[0].nbytes)
            values.flat = np.frombuffer(file.read(values.nbytes), stored, values.size)
        return pixels.astype(kind.dtype, copy=False)

    def _read_segments(self, file: BinaryIO, window: Window, plane: int, fill: float) -> np.ndarray:
        pixels = np.empty((window.height, window.width, self._kind.shaped[-1]), self._kind.dtype)
        (height, width), (down, across) = self._segment_shape, self._grid
        rows = range(window.top // height, (window.top + window.height - 1) // height + 1)
        columns = range(window.left // width, (window.left + window.width - 1) // width + 1)
        for row, column in product(rows, columns):
            top, left = row * height - window.top, column * width - window.left
            target = pixels[max(top, 0) : top + height, max(left, 0) : left + width]
            index = (plane * down + row) * across + column
            if self._page.databytecounts[index] == 0:
                target[:] = fill
            else:
                part = self._segment(file, index)[max(-top, 0) :, max(-left, 0) :]
                target[:] = part[: target.shape[0], : target.shape[1]]
        return pixels

    def _segment(self, file: BinaryIO, index: int) -> np.ndarray:
        def decode() -> np.ndarray:
            file.seek(self._page.dataoffsets[index])
            return self._decode(file.read(self._page.databytecounts[index]), index)

        if self._kind.is_tiled and np.prod(self._segment_shape) <= _LARGEST_TILE:
            return decode()
        return blocks.kept((self._token, index), decode)

    @cached_property
    def _token(self) -> object:
        """Names its strips in the cache, without keeping the file's tags alive there."""
        return object()

    @cached_property
    def _is_raw(self) -> bool:
        """A frame shares the tags of the first page, but its strips may lie apart."""
        offsets, sizes = self._page.dataoffsets, self._page.databytecounts
        lie_together = len(offsets) == 1 or offsets[-1] - offsets[0] == sum(sizes[:-1])
        return self._kind.is_final and not self._kind.is_tiled and lie_together

    @property
    def _segment_shape(self) -> tuple[int, int]:
        kind = self._kind
        if kind.is_tiled:
            return kind.tilelength, kind.tilewidth
        return min(kind.rowsperstrip, kind.imagelength), kind.imagewidth

    @property
    def _grid(self) -> tuple[int, int]:
        height, width = self._segment_shape
        return -(-self._kind.imagelength // height), -(-self._kind.imagewidth // width)


def _decoder(page: Any) -> Callable[[bytes, int], np.ndarray]:
    """From the bytes and the index of a strip or tile to its pixels (height, width, samples)."""
    kind, tables = page.keyframe, page.jpegtables
    is_jpeg = kind.compression == COMPRESSION.JPEG
    if is_jpeg and kind.shaped[0] > 1:
        # tifffile would take the JPEG of each single band for a colour picture.
        return lambda data, index: np.atleast_3d(imagecodecs.jpeg_decode(data, tables=tables))
    if is_jpeg and kind.photometric == PHOTOMETRIC.MINISBLACK and kind.shaped[-1] == 3:
        # Only a file that says YCbCr holds it.
        return lambda data, index: imagecodecs.jpeg8_decode(
            data, tables=tables, colorspace="RGB", outcolorspace="RGB"
        )
    if kind.compression == COMPRESSION.LERC:
        return lambda data, index: _lerc(data, kind.shaped[-1])
    # To choose a decoder, tifffile may look into the file, and it has closed the others of a set.
    handle = kind.parent.filehandle
    with closing(handle) if handle.closed else nullcontext():
        handle.open()
        decode = kind.decode
    return lambda data, index: decode(data, index, jpegtables=tables, jpegheader=kind.jpegheader)[0][0]


def _lerc(data: bytes, samples: int) -> np.ndarray:
    """LERC stores NaN, and an alpha of only 0 and 255, as a mask, which tifffile drops."""
    values, valid = imagecodecs.lerc_decode(data, masks=True)
    values = np.atleast_3d(values)
    valid = np.ones(values.shape[:2], bool) if valid is None else valid.reshape(values.shape[:2])
    if values.dtype.kind == "f":
        values[~valid] = np.nan
    return values if values.shape[2] == samples else np.dstack([values, valid * np.uint8(255)])
