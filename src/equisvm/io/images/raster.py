"""An image of any size and kind, as a viewer shows it, read by windows."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.io import archives
from equisvm.io.images import exif
from equisvm.io.images.bands import Bands
from equisvm.io.images.georeference import Georeference, read_georeference
from equisvm.io.images.resampling import read_resized
from equisvm.io.images.scale import Calibration
from equisvm.io.images.sidecars import is_placed_by_sidecar
from equisvm.io.images.source import (
    Pixels,
    Source,
    Window,
    check_decoded_size,
    decoding,
    undeclared_nodata,
    valid_in_all,
)
from equisvm.io.images.whole import ArraySource, WholeFileSource

__all__ = ["ImageLike", "Plane", "Raster", "Window", "open_header", "open_raster"]

ImageLike = str | os.PathLike[str] | np.ndarray
Plane = int | str | None
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Raster:
    """It holds no open file, and several threads may read it at once."""

    def __init__(self, source: Source, path: Path | None = None, file: Any = None) -> None:
        """`file` is the source that knows the file's tags, if that is another."""
        self._source, file = source, file or source
        self._has_geo_tags = getattr(file, "has_geo_tags", False)
        self.path = path
        self.name = "the image" if path is None else str(path)
        self.width, self.height = exif.shown_size(source.width, source.height, source.orientation)
        self.channels, self.band_names, self.dtype = source.channels, source.band_names, source.dtype
        self.gps: exif.Position | None = getattr(file, "position", None)
        self.is_opaque: bool = getattr(file, "is_opaque", False)
        """Whether every pixel is known to hold data, without reading any."""
        self.has_more_than_rgb = getattr(file, "starts_with_rgb", False) and source.channels > 3
        """Whether the file says that the first three of its many bands are red, green and blue."""
        self.remarks: set[str] = getattr(file, "remarks", set())
        """What reading has so far shown that the user should know."""
        layout = getattr(file, "layout", None)
        self.calibration: Calibration | None = layout and layout.calibration
        self.planes = len(layout.planes) if layout else 1
        self.bands_a_plane = (
            sum(layout.samples[page] for page in layout.planes[0]) if layout else source.channels
        )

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
        if self.path is None or not self.is_georeferenced:
            return None
        place = read_georeference(archives.on_disk(self.path))
        # GDAL places the pixels as they are stored.
        return place and place.seen_through(exif.to_stored(self.width, self.height, self._source.orientation))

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
        if (absent := undeclared_nodata(pixels)) is not None and (
            absent if valid is None else absent & valid
        ).any():
            self.remarks.add(
                "it holds a value such as -9999 that it does not declare as nodata, and those pixels are "
                "left out"
            )
            valid = valid_in_all(valid, ~absent)
        shown = np.ascontiguousarray(exif.as_shown(pixels, orientation))
        return shown, None if valid is None else np.ascontiguousarray(exif.as_shown(valid, orientation))


def open_raster(image: ImageLike, bands: Bands | None = None, plane: Plane = None) -> Raster:
    """Open a file or an array, decoding no pixels. A file that is cut off or too large is refused here.

    `bands` count from 1. With none, every band but alpha is used, and a stack is refused unless its `plane`
    is given: an index from 0, or "max" for the greatest value over them.
    """
    if not isinstance(image, str | os.PathLike):
        return Raster(ArraySource(np.asanyarray(image), bands, "the image"))
    path = Path(image)
    with decoding(str(path)):
        if not archives.is_file(path):
            raise EquisvmError(
                f"{path} is not an image file." if path.exists() else f"{path} does not exist."
            )
        with archives.opened(path) as file:
            is_tiff = file.read(4) in _TIFF_STARTS
        if not is_tiff:
            return Raster(WholeFileSource(path, bands), path)
        from equisvm.io.images import tiff  # A flight of JPEGs need not wait for tifffile to load.

        source = tiff.TiffSource(path, bands, 0 if isinstance(plane, str) else plane)
        source.starts_with_rgb &= bands is None
        return Raster(tiff.Projection(path, bands, source) if plane == "max" else source, path, source)


def open_header(path: str | os.PathLike[str]) -> Raster:
    """Open a file for its size and its place, which need no choice of bands."""
    return open_raster(path, bands=(1,))
