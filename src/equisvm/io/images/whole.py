"""Images that are held whole: arrays, and files that cannot be decoded in part."""

import io
import mmap
import threading
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.io import archives
from equisvm.io.fields import optional_number
from equisvm.io.images import source
from equisvm.io.images.bands import Bands, band_indices
from equisvm.io.images.decoders import Header, read_header
from equisvm.io.images.exif import read_exif
from equisvm.io.images.sidecars import auxiliary_value
from equisvm.io.images.source import Pixels, Window


class ArraySource:
    """An array (height, width) or (height, width, bands). Four 8-bit bands are RGBA."""

    orientation = 1

    def __init__(self, array: np.ndarray, bands: Bands | None, name: str) -> None:
        if array.ndim not in (2, 3) or array.size == 0:
            raise EquisvmError(
                f"{name} has shape {array.shape}. An image is (height, width) or (height, width, bands)."
            )
        self._array = np.atleast_3d(array)
        self.height, self.width, count = self._array.shape
        self._alpha = 3 if count == 4 and array.dtype == np.uint8 else None
        self._indices = band_indices(name, bands, count, self._alpha)
        self.channels, self.band_names = len(self._indices), tuple(str(index + 1) for index in self._indices)
        self.dtype = source.working_dtype(name, array.dtype)

    def read(self, window: Window) -> Pixels:
        part = self._array[window.slices]
        pixels, opaque = _chosen(np.asarray(part), self._indices, self._alpha)
        pixels = source.as_working(pixels, self.dtype)
        unmasked = np.all(~np.ma.getmaskarray(part), axis=2) if np.ma.isMaskedArray(part) else None
        return pixels, source.valid_in_all(opaque, unmasked, source.finite(pixels))


class WholeFileSource:
    """A file that is not a TIFF. Its header is read at once, and its pixels at the first read."""

    def __init__(self, path: Path, bands: Bands | None) -> None:
        self._path, self._header = path, _header_of(path)
        header = self._header
        self.width, self.height = header.size
        self.orientation, self.position = read_exif(header.exif)
        self.dtype, self.has_geo_tags = (
            np.dtype(np.uint16 if header.is_deep else np.uint8),
            header.has_geo_tags,
        )
        self._alpha = header.colours if header.has_alpha else None
        self._indices = band_indices(str(path), bands, header.colours + header.has_alpha, self._alpha)
        self.channels, self.band_names = len(self._indices), tuple(str(index + 1) for index in self._indices)
        self._nodata = (
            optional_number(auxiliary_value(path, "NoDataValue"))
            if header.transparent is None
            else header.transparent
        )
        self.is_opaque = self._alpha is None and self._nodata is None
        self.remarks: set[str] = set()
        self._decoded: np.ndarray | None = None
        self._lock = threading.Lock()

    def read(self, window: Window) -> Pixels:
        with self._lock:
            if self._decoded is None:
                self._decoded = self._decode()
        part = self._decoded[window.slices]
        pixels, opaque = _chosen(part, self._indices, self._alpha)
        present = (
            None
            if self._nodata is None
            else (part[..., : self._header.colours] != self._nodata).sum(axis=2) > 0
        )
        return pixels, source.valid_in_all(opaque, present)

    def _decode(self) -> np.ndarray:
        """The colours in RGB order, and then alpha if the header has one."""
        with source.decoding(str(self._path)), archives.opened(self._path) as file:
            image = np.atleast_3d(self._header.decode(file.read(), self.remarks)).astype(
                self.dtype, copy=False
            )
            if image.shape[:2] != (self.height, self.width):
                raise ValueError("its pixel data is damaged")
        count, wanted = image.shape[2], self._header.colours
        if count == wanted + (self._alpha is not None):
            return image
        colours = [0, 1, 2] if count >= 3 and wanted == 3 else [0] * wanted
        if self._alpha is None:
            return image.take(colours, axis=2)
        if count in (2, 4):
            return image.take([*colours, count - 1], axis=2)
        return np.dstack([image.take(colours, axis=2), np.ones_like(image[..., 0])])


def _header_of(path: Path) -> Header:
    """A file that is cut off or too large is refused."""
    if not archives.size_of(path):
        raise ValueError("it is empty")
    with archives.opened(path) as file:
        if archives.container_of(path):
            header = read_header(io.BytesIO(content := file.read()), content)
        else:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                header = read_header(file, mapped)
    source.check_decoded_size(
        str(path), *header.size, (header.colours + header.has_alpha) * (1 + header.is_deep)
    )
    if not header.is_whole:
        raise source.cut_off(str(path))
    return header


def _chosen(image: np.ndarray, indices: list[int], alpha: int | None) -> Pixels:
    """Alpha masks the other bands, unless it was chosen as a band itself."""
    pixels = image if indices == list(range(image.shape[2])) else image.take(indices, axis=2)
    return pixels, None if alpha is None or alpha in indices else image[..., alpha] > 0
