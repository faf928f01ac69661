"""An image of any size and kind, as a viewer shows it, read by windows."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.io.images import exif
from equisvm.io.images.georeference import Georeference, read_georeference
from equisvm.io.images.resampling import read_resized
from equisvm.io.images.sidecars import is_placed_by_sidecar
from equisvm.io.images.source import Pixels, Source, Window, check_decoded_size, decoding
from equisvm.io.images.whole import ArraySource, WholeFileSource

__all__ = ["ImageLike", "Raster", "Window", "open_header", "open_raster"]

ImageLike = str | os.PathLike[str] | np.ndarray
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Raster:
    """It holds no open file, and several threads may read it at once."""

    def __init__(
        self,
        source: Source,
        path: Path | None = None,
        *,
        gps: exif.Position | None = None,
        has_geo_tags: bool = False,
        starts_with_rgb: bool = False,
    ) -> None:
        self._source = source
        self._has_geo_tags = has_geo_tags
        self.path = path
        self.name = "the image" if path is None else str(path)
        self.width, self.height = exif.shown_size(source.width, source.height, source.orientation)
        self.channels = source.channels
        self.dtype = source.dtype
        self.gps = gps
        self.has_more_than_rgb = starts_with_rgb and source.channels > 3
        """Whether the file says that the first three of its many bands are red, green and blue."""

    @property
    def is_sideways(self) -> bool:
        """Whether the stored width is the height that a viewer shows."""
        return self._source.width != self.width

    @cached_property
    def is_georeferenced(self) -> bool:
        return self._has_geo_tags or (self.path is not None and is_placed_by_sidecar(self.path))

    @cached_property
    def georeference(self) -> Georeference | None:
        """Only a georeferenced file needs the geo extra for this."""
        return read_georeference(self.path) if self.path is not None and self.is_georeferenced else None

    def read(self, window: Window | None = None, size: tuple[int, int] | None = None) -> Pixels:
        """The pixels (height, width, channels) of a window, and where they are valid, or None for everywhere.

        `size` is a (width, height) to resample to. The pixels may be shared: do not write into them.
        """
        left, top, width, height = window = Window(*map(int, window or (0, 0, self.width, self.height)))
        if not (0 <= left < left + width <= self.width and 0 <= top < top + height <= self.height):
            raise ValueError(f"{window} is not inside {self.name}, which is {self.width} x {self.height}.")
        if size is None or tuple(size) == (width, height):
            return self._read(window)
        check_decoded_size(self.name, *size, self.channels * self.dtype.itemsize)
        return read_resized(self._read, window, (int(size[0]), int(size[1])))

    def _read(self, window: Window) -> Pixels:
        check_decoded_size(self.name, window.width, window.height, self.channels * self.dtype.itemsize)
        orientation = self._source.orientation
        with decoding(self.name):
            pixels, valid = self._source.read(
                exif.stored_window(window, self.width, self.height, orientation)
            )
        shown = np.ascontiguousarray(exif.as_shown(pixels, orientation))
        return shown, None if valid is None else np.ascontiguousarray(exif.as_shown(valid, orientation))


def open_raster(image: ImageLike, bands: Sequence[int] | None = None) -> Raster:
    """Open a file or an array, decoding no pixels. A file that is cut off or too large is refused here.

    `bands` count from 1. With none, every band but alpha is used, and a stack of pages is refused.
    """
    if not isinstance(image, str | os.PathLike):
        return Raster(ArraySource(np.asanyarray(image), bands, "the image"))
    path = Path(image)
    with decoding(str(path)):
        if not path.is_file():
            raise EquisvmError(
                f"{path} is not an image file." if path.exists() else f"{path} does not exist."
            )
        with path.open("rb") as file:
            is_tiff = file.read(4) in _TIFF_STARTS
        if not is_tiff:
            whole = WholeFileSource(path, bands)
            return Raster(whole, path, gps=whole.position)
        from equisvm.io.images.tiff import TiffSource  # A flight of JPEGs need not wait for tifffile to load.

        tiff = TiffSource(path, bands)
        starts_with_rgb = bands is None and tiff.starts_with_rgb
        return Raster(
            tiff, path, gps=tiff.position, has_geo_tags=tiff.has_geo_tags, starts_with_rgb=starts_with_rgb
        )


def open_header(path: str | os.PathLike[str]) -> Raster:
    """Open a file for its size and its place, which need no choice of bands."""
    return open_raster(path, bands=(1,))
