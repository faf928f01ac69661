"""Images that are held whole: arrays, and files that cannot be decoded in part."""

import mmap
import threading
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from equisvm.errors import EquisvmError
from equisvm.io.images import source
from equisvm.io.images.bands import band_indices
from equisvm.io.images.exif import read_exif
from equisvm.io.images.source import Pixels, Window

# Image.open would apply Pillow's own limit on pixels, which is below ours and is global.
_HEADERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
}
_END_MARKERS = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B")


class ArraySource:
    """An array (height, width) or (height, width, bands). Four 8-bit bands are RGBA."""

    orientation = 1

    def __init__(self, array: np.ndarray, bands: Sequence[int] | None, name: str) -> None:
        if array.ndim not in (2, 3) or array.size == 0:
            raise EquisvmError(
                f"{name} has shape {array.shape}. An image is (height, width) or (height, width, bands)."
            )
        self._array = np.atleast_3d(array)
        self.height, self.width, count = self._array.shape
        self._alpha = 3 if count == 4 and array.dtype == np.uint8 else None
        self._indices = band_indices(name, bands, count, self._alpha)
        self.channels = len(self._indices)
        self.dtype = source.working_dtype(name, array.dtype)

    def read(self, window: Window) -> Pixels:
        part = self._array[window.slices]
        pixels, opaque = _chosen(np.asarray(part), self._indices, self._alpha)
        pixels = source.as_working(pixels, self.dtype)
        unmasked = np.all(~np.ma.getmaskarray(part), axis=2) if np.ma.isMaskedArray(part) else None
        return pixels, source.valid_in_all(opaque, unmasked, source.finite(pixels))


class WholeFileSource:
    """A JPEG, PNG, BMP or WebP file. Pillow reads its header, and OpenCV decodes it at the first read."""

    def __init__(self, path: Path, bands: Sequence[int] | None) -> None:
        self._path = path
        header, deep = _read_header(path)
        self.width, self.height = header.size
        self.orientation, self.position = read_exif(header.info.get("exif"))
        self.dtype = np.dtype(np.uint16 if deep else np.uint8)
        self._colours = 1 if header.mode in _GREY_MODES else 3
        self._alpha = self._colours if header.has_transparency_data else None
        self._indices = band_indices(str(path), bands, self._colours + (self._alpha is not None), self._alpha)
        self.channels = len(self._indices)
        self._decoded: np.ndarray | None = None
        self._lock = threading.Lock()

    def read(self, window: Window) -> Pixels:
        with self._lock:
            if self._decoded is None:
                self._decoded = self._decode()
        pixels, opaque = _chosen(self._decoded[window.slices], self._indices, self._alpha)
        return pixels, source.valid_in_all(opaque)

    def _decode(self) -> np.ndarray:
        """The colours in RGB order, and then alpha if the header has one."""
        with source.decoding(str(self._path)):
            # From memory, since imread cannot open every name on Windows.
            image = cv2.imdecode(np.fromfile(self._path, np.uint8), cv2.IMREAD_UNCHANGED)
            if image is None or image.shape[:2] != (self.height, self.width):
                raise ValueError("its pixel data is damaged")
        image = np.atleast_3d(image)
        count = image.shape[2]
        if self._alpha is None and count == self._colours:
            return image if count == 1 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image)
        colours = [2, 1, 0] if count >= 3 and self._colours == 3 else [0] * self._colours
        if self._alpha is None:
            return image.take(colours, axis=2)
        if count in (2, 4):
            return image.take([*colours, count - 1], axis=2)
        return np.dstack([image.take(colours, axis=2), np.ones_like(image[..., 0])])


def _read_header(path: Path) -> tuple[ImageFile.ImageFile, bool]:
    """The header, and whether samples have 16 bits. A file that is cut off or too large is refused."""
    with path.open("rb") as file:
        start = file.read(32)
        kind = next((kind for magic, kind in _HEADERS.items() if start.startswith(magic)), None)
        if kind is None:
            raise ValueError("it is not a JPEG, PNG, TIFF, BMP or WebP file" if start else "it is empty")
        file.seek(0)
        with warnings.catch_warnings(action="ignore"):
            header = kind(file)
        deep = header.format == "PNG" and start[24] == 16
        source.check_decoded_size(str(path), *header.size, len(header.getbands()) * (2 if deep else 1))
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if not _is_whole(header.format or "", content, file.tell()):
                raise source.cut_off(str(path))
    return header, deep


def _is_whole(kind: str, content: mmap.mmap, end_of_header: int) -> bool:
    if kind in _END_MARKERS:
        # A JPEG's thumbnail has an end marker of its own, in the header; cameras append data after the end.
        return content.rfind(_END_MARKERS[kind], end_of_header) >= 0
    stated_size = content[2:6] if kind == "BMP" else content[4:8]
    return int.from_bytes(stated_size, "little") <= len(content)


def _chosen(image: np.ndarray, indices: list[int], alpha: int | None) -> Pixels:
    """Alpha masks the other bands, unless it was chosen as a band itself."""
    pixels = image if indices == list(range(image.shape[2])) else image.take(indices, axis=2)
    return pixels, None if alpha is None or alpha in indices else image[..., alpha] > 0
