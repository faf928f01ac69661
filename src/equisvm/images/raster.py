"""Some bands of one plane of an image, as a viewer shows it, read by windows."""

from collections.abc import Callable, Hashable
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.files import limits
from equisvm.images import exif, validity
from equisvm.images.bands import Bands, band_indices
from equisvm.images.georeference import Georeference
from equisvm.images.image import Image, ImageLike, open_image
from equisvm.images.resampling import read_resized
from equisvm.images.scale import PixelSize
from equisvm.images.series import Plane
from equisvm.images.source import (
    File,
    Pixels,
    Window,
    as_working,
    check_decoded_size,
    decoding,
    valid_in_all,
    working_dtype,
)

__all__ = ["Raster", "Window", "open_header", "open_raster"]

_MOST_IN_A_PHOTOGRAPH = 4


class Raster:
    """Several threads may read it at once."""

    def __init__(self, image: Image, plane: Plane, bands: Bands | None, as_stored: bool = False) -> None:
        """`as_stored` is for measuring: values stay as they are, even if the file says that 0 is white."""
        self.image, self.plane, self.series = image, plane, image.series[plane.series]
        self.name = image.name if len(image.series) == 1 else f"{image.name} (series {plane.series + 1})"
        self.width, self.height = self.series.width, self.series.height
        self._bands = band_indices(
            self.name, bands, self.series.channels, self.series.alpha, self.series.channel_names
        )
        self.bands, self.channels = tuple(band + 1 for band in self._bands), len(self._bands)
        self.band_names = tuple(self.series.band_names[band] for band in self._bands)
        self.dtype = working_dtype(self.name, self.series.dtype)
        self._as_stored = as_stored

    @property
    def georeference(self) -> Georeference | None:
        return self.image.georeference

    def pixel_size(self, stated: float | None = None) -> PixelSize | None:
        """The side in metres that the user states, or else the map's, or else the microscope's."""
        if stated is not None:
            return PixelSize(stated, stated)
        if self.georeference:
            return self.georeference.pixel_size
        size = self.series.calibration and self.series.calibration.pixel_size
        return PixelSize(size.height, size.width) if size and self.series.is_sideways else size or None

    @property
    def remarks(self) -> set[str]:
        """What reading has so far shown that the user should know."""
        return self._file.remarks

    @property
    def is_opaque(self) -> bool:
        """Whether every pixel is known to hold data, without reading them all."""
        series = self.series
        declares_gaps = series.has_mask or series.nodata or series.alpha is not None
        return not declares_gaps and series.dtype.kind in "bu" and self._border is None

    @property
    def transparency(self) -> int | None:
        """The band that hides the others. One that is only marked as alpha holds data like any other."""
        if (alpha := self.series.alpha) is None:
            return None
        sample = partial(self._stored, [0, alpha], 0)
        if self._judged("alpha", lambda: validity.is_transparency(sample, *self.series.stored_size)):
            return alpha
        self.remarks.add(
            f"its band {alpha + 1} is marked as alpha but holds data, so it hides nothing. It is searched "
            f"only "
            "if --bands names it"
        )
        return None

    def read(
        self, window: Window | None = None, size: tuple[int, int] | None = None, detail: float = 1
    ) -> Pixels:
        """The pixels (height, width, channels) of a window, and where they are valid, or None for everywhere.

        `size` is a (width, height) to resample to, from the smallest stored overview that has `detail` times
        as many pixels along each side. The pixels may be shared: do not write into them.
        """
        left, top, width, height = window = Window(*map(int, window or (0, 0, self.width, self.height)))
        if not (0 <= left < left + width <= self.width and 0 <= top < top + height <= self.height):
            raise ValueError(f"{window} is not inside {self.name}, which is {self.width} x {self.height}.")
        if size is None or tuple(size) == (width, height):
            return self._read(0, window)
        check_decoded_size(self.name, *size, self.channels * self.dtype.itemsize)
        needed = detail * max(size[0] / width, size[1] / height) * self.series.stored_size[0]
        level = sum(overview[0] + 1 > needed for overview in self.series.overviews)
        return read_resized(partial(self._read, level), self._at(level, window), (int(size[0]), int(size[1])))

    def _size_at(self, level: int) -> tuple[int, int]:
        return exif.shown_size(
            *(self.series.stored_size, *self.series.overviews)[level], self.series.orientation
        )

    def _at(self, level: int, window: Window) -> Window:
        extent = np.array(self._size_at(level))
        scale = extent / (self.width, self.height)
        low = np.rint(scale * window[:2]).clip(0, extent - 1).astype(int)
        high = np.rint(scale * np.add(window[:2], window[2:])).clip(low + 1, extent).astype(int)
        return Window(*low.tolist(), *(high - low).tolist())

    def _read(self, level: int, window: Window) -> Pixels:
        check_decoded_size(self.name, window.width, window.height, self.channels * self.dtype.itemsize)
        orientation = self.series.orientation
        pixels, valid = self._with_validity(
            level, exif.stored_window(window, *self._size_at(level), orientation)
        )
        pixels = pixels if self._as_stored else self._as_seen(pixels)
        shown = np.ascontiguousarray(exif.as_shown(pixels, orientation))
        return shown, None if valid is None else np.ascontiguousarray(exif.as_shown(valid, orientation))

    def _as_seen(self, pixels: np.ndarray) -> np.ndarray:
        if bits := self.series.bits:
            pixels = pixels * self.dtype.type(np.iinfo(self.dtype).max // (2**bits - 1))
        return ~pixels if self.series.is_inverted else pixels

    def _with_validity(self, level: int, window: Window) -> Pixels:
        series, chosen = self.series, self._bands
        alpha = None if series.alpha in chosen else self.transparency
        # A pixel of a photograph is nodata only if it is so in every colour.
        is_judged_whole = (
            series.nodata and series.dtype.kind == "u" and series.channels <= _MOST_IN_A_PHOTOGRAPH
        )
        judged = self._data_bands if is_judged_whole else chosen
        bands = list(dict.fromkeys([*chosen, *judged, *([] if alpha is None else [alpha])]))
        stored, unmasked = self._stored(bands, level, window)

        def part(wanted: list[int]) -> np.ndarray:
            return stored if wanted == bands else stored.take([bands.index(band) for band in wanted], axis=2)

        pixels = as_working(part(chosen), self.dtype)
        masks = [unmasked, validity.finite(pixels)]
        if alpha is not None:
            masks.append(part([alpha])[..., 0] > 0)
        if series.nodata:
            levels = [series.nodata[min(band, len(series.nodata) - 1)] for band in judged]
            masks.append(validity.differs_from_nodata(part(judged), levels))
        if (border := self._border) is not None and (pixels == border).all(axis=2).any():
            every = pixels if chosen == self._data_bands else self._stored(self._data_bands, level, window)[0]
            masks.append(~validity.blank(every, border))
        valid = valid_in_all(*masks)
        if (absent := validity.undeclared_nodata(pixels)) is not None and (
            absent if valid is None else absent & valid
        ).any():
            self.remarks.add(
                "it holds a value such as -9999 that it does not declare as nodata, and those pixels are "
                "left out"
            )
            valid = valid_in_all(valid, ~absent)
        return pixels, valid

    def _stored(self, bands: list[int], level: int, window: Window) -> Pixels:
        series, (_, time, depth) = self.series, self.plane
        with decoding(self.name):
            stack = self._file.stacks[series.stack]
            depths = (
                stack.read(
                    [series.axes.index(series.position, time, at, band) for band in bands], window, level
                )
                for at in (range(series.depths) if depth is None else [depth])
            )
            return reduce(_brightest, depths)

    @cached_property
    def _file(self) -> File:
        return self.image.file()

    @cached_property
    def _data_bands(self) -> list[int]:
        return [band for band in range(self.series.channels) if band != self.series.alpha][: limits.CHANNELS]

    @property
    def _border(self) -> int | None:
        """The value of a blank border that the file does not declare."""
        series = self.series
        if series.nodata or series.has_mask or self.image.gps or series.dtype.kind == "b":
            return None
        # White is glass on a slide, but no ground from the air.
        values = (0, 255) if self.image.is_georeferenced and series.dtype == np.uint8 else (0,)
        sample = partial(self._stored, self._data_bands, 0)
        border = self._judged("border", lambda: validity.border_value(sample, *series.stored_size, values))
        if border is not None and self.transparency is None:
            self.remarks.add(
                f"its {'white' if border else 'black'} border is taken for no data, and is not searched area"
            )
        return border

    def _judged(self, question: Hashable, judge: Callable[[], Any]) -> Any:
        key = question, self.plane, self.series.axes
        if key not in self._file.judged:
            self._file.judged[key] = judge()
        return self._file.judged[key]


def _brightest(first: Pixels, second: Pixels) -> Pixels:
    valid = None if first[1] is None or second[1] is None else first[1] | second[1]
    return np.fmax(first[0], second[0]), valid


def open_raster(image: ImageLike, bands: Bands | None = None, plane: Plane | None = None) -> Raster:
    """`bands` count from 1, and by default are all but alpha.

    A stack needs a `plane`, or bands that choose pages.
    """
    opened = open_image(image)
    if plane is None and (opened := opened.with_pages_as_bands(bands)).is_stack:
        raise EquisvmError(
            f"{opened.name} has {len(opened.planes)} planes, and one is needed. If they are channels, choose "
            "among them with --bands."
        )
    return Raster(opened, plane or opened.planes[0], bands)


def open_header(image: ImageLike, plane: Plane | None = None) -> Raster:
    """For the size, scale and valid area of a plane, or of the first. They need no choice of bands."""
    opened = open_image(image)
    return Raster(opened, plane or opened.planes[0], (1,))
