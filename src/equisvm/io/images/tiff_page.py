"""Windows of one page of a TIFF file, from only the strips or tiles that they touch."""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC

from equisvm.io.fields import numbers
from equisvm.io.images import source
from equisvm.io.images.sidecars import auxiliary_value
from equisvm.io.images.source import Window

CACHE_BYTES = 384 << 20


class _StripCache:
    """Decoded strips, the least recently used going first. A strip spans a whole row of windows."""

    def __init__(self) -> None:
        self._strips: OrderedDict[Hashable, np.ndarray] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, decode: Callable[[], np.ndarray]) -> np.ndarray:
        with self._lock:
            if key in self._strips:
                self._strips.move_to_end(key)
                return self._strips[key]
        strip = decode()
        with self._lock:
            if key not in self._strips:
                self._strips[key] = strip
                self._bytes += strip.nbytes
            while self._bytes > CACHE_BYTES and len(self._strips) > 1:
                self._bytes -= self._strips.popitem(last=False)[1].nbytes
        return strip


_STRIPS = _StripCache()


class Page:
    """Holds no open file, so that any number of threads and rasters can read at once.

    `shift` moves the page by that many bytes: ImageJ describes only the first page of a large stack.
    """

    def __init__(self, path: Path, page: Any, shift: int = 0) -> None:
        self._path = path
        self.width, self.height, self.samples = page.imagewidth, page.imagelength, page.samplesperpixel
        if page.dtype is None or page.imagedepth != 1 or 0 in (self.width, self.height, self.samples):
            raise ValueError("its pixels are of a kind that is not supported")
        self.dtype = page.dtype
        self._stored_dtype = page.dtype.newbyteorder(page.parent.byteorder)
        self._together = page.shaped[-1]
        self._tiled = page.is_tiled
        self._raw = page.is_final and not page.is_tiled
        self._segment_width = page.tilewidth if page.is_tiled else self.width
        self._segment_height = page.tilelength if page.is_tiled else min(page.rowsperstrip, self.height)
        self._offsets = np.asarray(page.dataoffsets, np.int64) + shift
        self._sizes = np.asarray(page.databytecounts, np.int64)
        self._decode = _decoder(page)
        stated = re.search(r'name="NODATA_VALUES"[^>]*>([-+.\de ]+)<', page.tags.valueof("GDAL_METADATA", ""))
        self.nodata_by_band = numbers(stated[1].split()) if stated else []
        """A pixel holds no data where every band has its own such value."""
        self.nodata = self.nodata_by_band[0] if self.nodata_by_band else _nodata(page, path)
        status = path.stat()
        self._identity = (path.absolute(), status.st_ino, status.st_mtime_ns, status.st_size)
        if self._raw:
            self._check_end(self._offsets[0] + page.nbytes, status.st_size)
        else:
            self._check_segments(status.st_size)

    def read(self, window: Window, samples: list[int]) -> np.ndarray:
        """(height, width, len(samples)), in the stored sample type."""
        read_plane = self._read_rows if self._raw else self._read_segments
        with self._path.open("rb") as file:
            if self._together == 1:
                return np.concatenate([read_plane(file, window, plane) for plane in samples], axis=2)
            pixels = read_plane(file, window, 0)
        return pixels if samples == list(range(self.samples)) else pixels.take(samples, axis=2)

    def _read_rows(self, file: BinaryIO, window: Window, plane: int) -> np.ndarray:
        """Uncompressed data is read in place, since many programs write it as a single strip."""
        pixels = np.empty((window.height, window.width, self._together), self._stored_dtype)
        pixel_bytes = self._together * self.dtype.itemsize
        for row, values in enumerate(pixels, plane * self.height + window.top):
            file.seek(self._offsets[0] + (row * self.width + window.left) * pixel_bytes)
            values.flat = np.frombuffer(file.read(values.nbytes), self._stored_dtype, values.size)
        return pixels.astype(self.dtype, copy=False)

    def _read_segments(self, file: BinaryIO, window: Window, plane: int) -> np.ndarray:
        pixels = np.empty((window.height, window.width, self._together), self.dtype)
        down, across = self._grid()
        height, width = self._segment_height, self._segment_width
        rows = range(window.top // height, (window.top + window.height - 1) // height + 1)
        columns = range(window.left // width, (window.left + window.width - 1) // width + 1)
        for row, column in product(rows, columns):
            top, left = row * height - window.top, column * width - window.left
            target = pixels[max(top, 0) : top + height, max(left, 0) : left + width]
            index = (plane * down + row) * across + column
            if self._sizes[index] == 0:  # A sparse file leaves out the tiles that hold no data.
                target[:] = self.nodata or 0
            else:
                part = self._segment(file, index)[max(-top, 0) :, max(-left, 0) :]
                target[:] = part[: target.shape[0], : target.shape[1]]
        return pixels

    def _segment(self, file: BinaryIO, index: int) -> np.ndarray:
        def decode() -> np.ndarray:
            file.seek(self._offsets[index])
            return self._decode(file.read(self._sizes[index]), index)

        if self._tiled and self._segment_width * self._segment_height <= 1 << 20:
            return decode()
        return _STRIPS.get((self._identity, int(self._offsets[index])), decode)

    def _grid(self) -> tuple[int, int]:
        return -(-self.height // self._segment_height), -(-self.width // self._segment_width)

    def _check_segments(self, file_size: int) -> None:
        pixel_bytes = self._together * self.dtype.itemsize
        source.check_decoded_size(str(self._path), self._segment_width, self._segment_height, pixel_bytes)
        down, across = self._grid()
        if min(len(self._offsets), len(self._sizes)) < down * across * (self.samples // self._together):
            raise source.cut_off(str(self._path))
        self._check_end((self._offsets + self._sizes).max(), file_size)

    def _check_end(self, end: int, file_size: int) -> None:
        if end > file_size:
            raise source.cut_off(str(self._path))


def _decoder(page: Any) -> Callable[[bytes, int], np.ndarray]:
    """From the bytes and the index of a strip or tile to its pixels (height, width, samples)."""
    decode, tables, header = page.decode, page.jpegtables, page.jpegheader
    if page.compression == COMPRESSION.JPEG and page.shaped[0] > 1:
        # tifffile would take the JPEG of each single band for a colour picture.
        return lambda data, index: np.atleast_3d(imagecodecs.jpeg_decode(data, tables=tables))
    if (
        page.compression == COMPRESSION.JPEG
        and page.photometric == PHOTOMETRIC.MINISBLACK
        and page.shaped[-1] == 3
    ):
        # Only a file that says YCbCr holds it.
        return lambda data, index: imagecodecs.jpeg8_decode(
            data, tables=tables, colorspace="RGB", outcolorspace="RGB"
        )
    if page.compression == COMPRESSION.LERC:
        return lambda data, index: _lerc(data, page.shaped[-1])
    return lambda data, index: decode(data, index, jpegtables=tables, jpegheader=header)[0][0]


def _lerc(data: bytes, samples: int) -> np.ndarray:
    """LERC stores NaN, and an alpha of only 0 and 255, as a mask, which tifffile drops."""
    values, valid = imagecodecs.lerc_decode(data, masks=True)
    values = np.atleast_3d(values)
    valid = np.ones(values.shape[:2], bool) if valid is None else valid.reshape(values.shape[:2])
    if values.dtype.kind == "f":
        values[~valid] = np.nan
    return values if values.shape[2] == samples else np.dstack([values, valid * np.uint8(255)])


def _nodata(page: Any, path: Path) -> float | None:
    """From the tag, or else from the sidecar in which GIS programs note it without changing the file."""
    # tifffile's own reading of the tag rejects the least float32, which GIS programs use most.
    stated = page.tags.valueof("GDAL_NODATA", "") or auxiliary_value(path, "NoDataValue") or ""
    try:
        return float(stated.replace(",", "."))
    except ValueError:
        return None
