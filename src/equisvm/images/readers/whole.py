"""Images that are held whole: arrays, and files that cannot be decoded in part."""

import io
import mmap
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.fields import optional_number
from equisvm.images import source
from equisvm.images.axes import SAMPLE, Axes, Index
from equisvm.images.exif import read_exif
from equisvm.images.readers.decoders import Header, read_header
from equisvm.images.scale import Calibration
from equisvm.images.series import Series
from equisvm.images.sidecars import auxiliary_value
from equisvm.images.source import File, Pixels, Window


class ArrayStack:
    """An array (height, width) or (height, width, bands). Four 8-bit bands are RGBA."""

    def __init__(self, array: np.ndarray) -> None:
        if array.ndim not in (2, 3) or array.size == 0:
            raise EquisvmError(
                f"the image has shape {array.shape}. An image is (height, width) or (height, width, bands)."
            )
        self._array = np.atleast_3d(array)
        height, width, count = self._array.shape
        alpha = 3 if count == 4 and array.dtype == np.uint8 else None
        axes = Axes(SAMPLE, (count,))
        self.series = [
            Series((width, height), array.dtype, axes, alpha=alpha, has_mask=np.ma.isMaskedArray(array))
        ]

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        part = self._array[window.slices]
        unmasked = np.all(~np.ma.getmaskarray(part), axis=2) if np.ma.isMaskedArray(part) else None
        return _chosen(np.asarray(part), indices), unmasked


class _Photograph:
    """Its pixels are decoded at the first read."""

    def __init__(self, path: Path, header: Header, series: Series, remarks: set[str]) -> None:
        self._path, self._header, self.series, self._remarks = path, header, [series], remarks
        self._decoded: np.ndarray | None = None
        self._lock = threading.Lock()

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        with self._lock:
            if self._decoded is None:
                self._decoded = self._decode()
        return _chosen(self._decoded[window.slices], indices), None

    def _decode(self) -> np.ndarray:
        """The colours in RGB order, and then alpha if the header has one."""
        header = self._header
        with archives.opened(self._path) as file:
            decoded = header.decode(file.read(), self._remarks)
        image = np.atleast_3d(decoded).astype(self.series[0].dtype, copy=False)
        if image.shape[1::-1] != header.size:
            raise ValueError("its pixel data is damaged")
        count = image.shape[2]
        if count == header.colours + header.has_alpha:
            return image
        colours = [0, 1, 2] if count >= 3 and header.colours == 3 else [0] * header.colours
        if not header.has_alpha:
            return image.take(colours, axis=2)
        if count in (2, 4):
            return image.take([*colours, count - 1], axis=2)
        return np.dstack([image.take(colours, axis=2), np.ones_like(image[..., 0])])


def read(path: Path, name: str) -> File:
    """A file that is cut off or too large is refused."""
    header = _header_of(path)
    count, dtype = header.colours + header.has_alpha, np.dtype(np.uint16 if header.is_deep else np.uint8)
    source.check_decoded_size(name, *header.size, count * dtype.itemsize)
    if not header.is_whole:
        raise source.cut_off(name)
    orientation, gps = read_exif(header.exif)
    beside = optional_number(auxiliary_value(path, "NoDataValue"))
    nodata = beside if header.transparent is None else header.transparent
    series = Series(
        header.size,
        dtype,
        Axes(SAMPLE, (count,)),
        calibration=header.dots_an_inch and Calibration.of_dots_an_inch(*header.dots_an_inch),
        orientation=orientation,
        is_rgb=header.colours == 3,
        alpha=header.colours if header.has_alpha else None,
        nodata=() if nodata is None else (nodata,),
    )
    remarks: set[str] = set()
    return File(
        [_Photograph(path, header, series, remarks)],
        gps=gps,
        has_geo_tags=header.has_geo_tags,
        held_bytes=header.size[0] * header.size[1] * count * dtype.itemsize,
        remarks=remarks,
    )


def _header_of(path: Path) -> Header:
    if not archives.size_of(path):
        raise ValueError("it is empty")
    with archives.opened(path) as file:
        if archives.container_of(path):
            return read_header(io.BytesIO(content := file.read()), content)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            return read_header(file, mapped)


def _chosen(pixels: np.ndarray, indices: Sequence[Index]) -> np.ndarray:
    bands = [band for (band,) in indices]
    return pixels if bands == list(range(pixels.shape[2])) else pixels.take(bands, axis=2)
