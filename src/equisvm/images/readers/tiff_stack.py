"""The pages of one series of a TIFF file, as an array."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from equisvm.files.fields import numbers
from equisvm.images.axes import CHANNEL, POSITION, SAMPLE, Axes, Index
from equisvm.images.readers.palettes import is_inverting, is_lookup_table
from equisvm.images.readers.tiff_page import Page
from equisvm.images.series import Series
from equisvm.images.sidecars import auxiliary_value
from equisvm.images.source import Pixels, Window


@dataclass(frozen=True)
class Level:
    """The full resolution, or an overview."""

    size: tuple[int, int]
    pages: list[Page]
    mask: Page | None = None


class PageStack:
    """The last axis runs over the samples of a page, and the others over the pages."""

    def __init__(self, first: Any, axes: Axes, levels: list[Level], is_signed: bool) -> None:
        """`first` is tifffile's first page.

        `is_signed` is ImageJ's way: 16 bits that are stored 32,768 too high.
        """
        self._levels, self.pages, self._page_sizes = levels, levels[0].pages, axes.sizes[:-1]
        self._palette = _palette(first)
        self._is_cmyk = _is_cmyk(first)
        self._is_signed = is_signed and first.dtype == np.uint16
        is_coloured = self._palette is not None or self._is_cmyk
        if is_coloured:
            axes = Axes(axes.roles[:-1] + SAMPLE, (*self._page_sizes, 3))
        self._nodata = _nodata(first, levels[0].pages[0])
        # The samples of a page are the first channels, and alpha is one only where they are all.
        is_one_page = axes.count(CHANNEL + SAMPLE) == axes.sizes[-1]
        white_is_zero = not is_coloured and not self._is_signed and _is_white_at_zero(first)
        self.series = [
            Series(
                levels[0].size,
                np.dtype(np.uint8 if is_coloured else np.int16 if self._is_signed else first.dtype),
                axes,
                overviews=tuple(level.size for level in levels[1:]),
                is_rgb=is_one_page
                and (is_coloured or first.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)),
                alpha=_alpha(first) if is_one_page else None,
                nodata=() if self._palette is not None else self._nodata,
                has_mask=levels[0].mask is not None or (self._palette is not None and bool(self._nodata)),
                bits=first.bitspersample if first.bitspersample in (2, 4) and not is_coloured else None,
                white_is_zero=white_is_zero,
                # ImageJ saves an inverting lookup table in this way, which says nothing of the specimen.
                is_inverted=white_is_zero and not first.is_imagej,
            )
        ] * axes.count(POSITION)

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        stored, parts = self._levels[level], []
        valid = None if stored.mask is None else stored.mask.read(window, [0])[..., 0] > 0
        for place, own in groupby(indices, key=lambda index: index[:-1]):
            page = stored.pages[int(np.ravel_multi_index(place, self._page_sizes)) if place else 0]
            samples, fill = [index[-1] for index in own], self._nodata[0] if self._nodata else 0
            if self._palette is not None:
                entries = page.read(window, [0], fill)[..., 0].astype(np.uint8)
                valid = entries != fill if self._nodata else valid
                parts.append(self._palette[:, samples][entries])
            elif self._is_cmyk:
                light = 255 - page.read(window, [*samples, 3]).astype(np.uint16)
                parts.append((light[..., :-1] * light[..., -1:] // 255).astype(np.uint8))
            else:
                parts.append(page.read(window, samples, fill))
        pixels = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        return (pixels ^ np.uint16(0x8000)).view(np.int16) if self._is_signed else pixels, valid


class RowStack:
    """An array (y, x, channels) with a page for each row, which is how tifffile saves two channels."""

    def __init__(self, first: Any, axes: Axes, pages: list[Page]) -> None:
        """The last of `axes` is y."""
        self.pages, self._sizes = pages, axes.sizes
        with_channels = Axes(axes.roles[:-1] + CHANNEL, (*axes.sizes[:-1], first.imagewidth))
        self._channels = first.imagewidth
        self.series = [Series((first.imagelength, axes.sizes[-1]), first.dtype, with_channels)]
        self.series *= axes.count(POSITION)

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        parts, along_row = [], Window(0, window.left, self._channels, window.width)
        for place, own in groupby(indices, key=lambda index: index[:-1]):
            top = int(np.ravel_multi_index((*place, window.top), self._sizes))
            rows = [page.read(along_row, [0])[..., 0] for page in self.pages[top : top + window.height]]
            parts.append(np.stack(rows).take([index[-1] for index in own], axis=2))
        return np.concatenate(parts, axis=2), None


def _palette(page: Any) -> np.ndarray | None:
    """The colours (n, 3) of a picture. A lookup table is left aside, since the values are the data."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or page.bitspersample > 8:
        return None
    stated = page.colormap.T
    # The standard asks for 16 bits, but some programs write 8.
    colours = (stated >> 8 if stated.max() > 255 else stated).astype(np.uint8)
    return None if is_lookup_table(colours) else colours


def _is_cmyk(page: Any) -> bool:
    return page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel == 4 and page.dtype == np.uint8


def _is_white_at_zero(page: Any) -> bool:
    if page.dtype.kind not in "bu" or page.bitspersample > 16:
        return False
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return is_inverting(page.colormap.T)
    return page.photometric == PHOTOMETRIC.MINISWHITE


def _alpha(page: Any) -> int | None:
    for sample, kind in enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)):
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            return sample
    return None


def _nodata(first: Any, page: Page) -> tuple[float, ...]:
    """From GDAL's tags, or else from the sidecar in which GIS programs note it without changing the file."""
    if by_band := re.search(
        r'name="NODATA_VALUES"[^>]*>([-+.\de ]+)<', first.tags.valueof("GDAL_METADATA", "")
    ):
        return tuple(numbers(by_band[1].split()))
    # tifffile's own reading of the tag rejects the least float32, which GIS programs use most.
    stated = first.tags.valueof("GDAL_NODATA", "") or auxiliary_value(page.path, "NoDataValue") or ""
    try:
        return (float(stated.replace(",", ".")),)
    except ValueError:
        return ()
