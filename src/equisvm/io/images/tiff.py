"""TIFF files, read by windows: their pages, colours, nodata and masks."""

import logging
import struct
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from equisvm.errors import EquisvmError
from equisvm.io import archives, limits
from equisvm.io.images import exif, microscopy, source
from equisvm.io.images.bands import Bands, band_indices
from equisvm.io.images.scale import Calibration
from equisvm.io.images.source import Pixels, Window
from equisvm.io.images.tiff_page import Page

# Without a handler, tifffile's remarks on odd tags would be printed among our own messages.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_GEO_TAGS = ("ModelTiepointTag", "ModelTransformationTag")


@dataclass(frozen=True)
class Layout:
    """What the pages of a file are. A long stack is gone through once, and not for each of its planes."""

    pictures: list[tuple[int, int]]
    """The index of each page, and the shift of its data."""
    samples: list[int]
    masks: list[int]
    planes: list[list[int]]
    names: tuple[str, ...]
    """Of the bands of a plane."""
    calibration: Calibration | None


@lru_cache(maxsize=16)
def _layout(path: Path, name: str, *what_makes_it_stale: object) -> Layout:
    with tifffile.TiffFile(path) as file:
        pictures, masks = _pages(file, name)
        has_palette = len(pictures) == 1 and _palette(pictures[0][0]) is not None
        samples = [3 if has_palette or _is_cmyk(page) else page.samplesperpixel for page, _ in pictures]
        planes = microscopy.planes_of(file, len(pictures))
        names = microscopy.channel_names(file, sum(samples[number] for number in planes[0]))
        indices = [(page.index, shift) for page, shift in pictures]
        return Layout(
            indices, samples, [page.index for page in masks], planes, names, microscopy.calibration_of(file)
        )


class TiffSource:
    """Bands count over all pages, or over those of one `plane`."""

    def __init__(self, path: Path, bands: Bands | None, plane: int | None = None) -> None:
        self._name, path = str(path), archives.on_disk(path)
        self.layout = layout = _layout(path, self._name, archives.identity(path), path.stat().st_ino)
        with tifffile.TiffFile(path) as file:

            def picture(number: int) -> tuple[Any, int]:
                return file.pages[layout.pictures[number][0]].aspage(), layout.pictures[number][1]

            first, is_single = picture(0)[0], len(layout.pictures) == 1
            self._palette = _palette(first) if is_single else None
            self._alpha = _alpha(first)
            chosen = self._choose(bands, plane)
            pages = {number: Page(path, *picture(number)) for number in {number for number, _ in chosen}}
            self._bands = [(pages[number], sample) for number, sample in chosen]
            self.width, self.height = self._common_size()
            self._mask = _mask(
                path, [file.pages[index].aspage() for index in layout.masks], (self.height, self.width)
            )
            self._describe(picture(chosen[0][0])[0])
            self.has_geo_tags = any(tag in first.tags for tag in _GEO_TAGS)
            self.is_opaque = self._mask is None and self._alpha is None and self.dtype.kind == "u"
            self.is_opaque &= all(page.nodata is None for page in pages.values())
            self.starts_with_rgb = is_single and first.photometric == PHOTOMETRIC.RGB
            # A map's transform refers to the stored pixels, and GIS programs show those.
            stated = 1 if self.has_geo_tags else first.tags.valueof("Orientation")
            self.orientation = exif.known_orientation(stated)
            self.position = _position(first.tags.valueof("GPSTag"))

    def read(self, window: Window) -> Pixels:
        blocks, masks = {}, []
        for page in dict.fromkeys(page for page, _ in self._bands):
            samples = self._samples_needed(page)
            stored = page.read(window, samples)
            masks.append(self._valid(page, stored, samples))
            blocks[page] = self._colours(page, stored, samples)
        pixels = self._in_order(blocks)
        if self._mask is not None:
            masks.append(self._mask.read(window, [0])[..., 0] > 0)
        return pixels, source.valid_in_all(*masks, source.finite(pixels))

    def _choose(self, bands: Bands | None, plane: int | None) -> list[tuple[int, int]]:
        """The page and the sample of each band."""
        layout = self.layout
        pages = range(len(layout.pictures)) if plane is None else layout.planes[plane]
        if plane is None and any(isinstance(band, str) for band in bands or ()):
            pages = layout.planes[0]
        every = [(number, sample) for number in pages for sample in range(layout.samples[number])]
        if bands is None and plane is None and len(layout.planes) > 1:
            raise EquisvmError(
                f"{self._name} has {len(pages)} pages, with bands 1 to {len(every)}. Choose among them with "
                "--bands when training, or save each page as an image of its own."
            )
        indices = band_indices(self._name, bands, len(every), self._alpha, layout.names)
        has_names = len(layout.names) == len(every)
        self.band_names = tuple(layout.names[index] if has_names else str(index + 1) for index in indices)
        return [every[index] for index in indices]

    def _common_size(self) -> tuple[int, int]:
        sizes = {(page.width, page.height) for page, _ in self._bands}
        if len(sizes) > 1:
            raise EquisvmError(f"{self._name}: the chosen bands are on pages of different sizes.")
        return sizes.pop()

    def _describe(self, page: Any) -> None:
        self.channels = len(self._bands)
        stored = np.result_type(*(page.dtype for page, _ in self._bands))
        self.dtype = source.working_dtype(self._name, stored if self._palette is None else np.dtype(np.uint8))
        self._cmyk = _is_cmyk(page)
        self._inverted = page.photometric == PHOTOMETRIC.MINISWHITE and stored.kind in "bu"
        self._level = 255 // (2**page.bitspersample - 1) if page.bitspersample in (2, 4) else 1
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in (6, 7, 34892):
            raise ValueError("YCbCr is supported only with JPEG compression. Save it as RGB")

    def _chosen_samples(self, page: Page) -> list[int]:
        return sorted({sample for other, sample in self._bands if other is page})

    def _samples_needed(self, page: Page) -> list[int]:
        """Colours are computed from every sample, and a pixel of a photograph is nodata only in all three."""
        if self._palette is not None or page.samples <= 4:
            return list(range(page.samples))
        return sorted({*self._chosen_samples(page), *([] if self._alpha is None else [self._alpha])})

    def _valid(self, page: Page, stored: np.ndarray, samples: list[int]) -> np.ndarray | None:
        opaque = None
        if self._alpha in samples and self._alpha not in self._chosen_samples(page):
            opaque = stored[..., samples.index(self._alpha)] > 0
        if page.nodata is None:
            return opaque
        if stored.dtype.kind == "u":
            # 0 and 255 are ordinary values of a single band.
            colours = [stored[..., place] for place, sample in enumerate(samples) if sample != self._alpha]
            levels = (
                page.nodata_by_band
                if len(page.nodata_by_band) == len(colours)
                else [page.nodata] * len(colours)
            )
            present = np.logical_or.reduce(
                [colour != level for colour, level in zip(colours, levels, strict=True)]
            )
        else:
            places = [samples.index(sample) for sample in self._chosen_samples(page)]
            with np.errstate(over="ignore"):
                present = (stored[..., places] != page.nodata).all(axis=2)
        return source.valid_in_all(opaque, present)

    def _colours(self, page: Page, stored: np.ndarray, samples: list[int]) -> np.ndarray:
        """The chosen samples of one page, in rising order, as a viewer shows them."""
        if self._palette is not None:
            values, samples = self._palette[stored[..., 0].astype(np.uint8)], [0, 1, 2]
        elif self._cmyk:
            light = 255 - stored.astype(np.uint16)
            values, samples = (light[..., :3] * light[..., 3:4] // 255).astype(np.uint8), [0, 1, 2]
        else:
            values = stored if self._level == 1 else stored * self._level
            values = ~values if self._inverted else values
        places = [samples.index(sample) for sample in self._chosen_samples(page)]
        return source.as_working(
            values if len(places) == len(samples) else values.take(places, 2), self.dtype
        )

    def _in_order(self, blocks: dict[Page, np.ndarray]) -> np.ndarray:
        held = [(page, sample) for page in blocks for sample in self._chosen_samples(page)]
        pixels = np.concatenate(list(blocks.values()), axis=2) if len(blocks) > 1 else blocks[held[0][0]]
        return pixels if held == self._bands else pixels.take([held.index(band) for band in self._bands], 2)


class Projection:
    """The greatest value of each pixel over the planes of a stack."""

    def __init__(self, path: Path, bands: Bands | None, first: TiffSource) -> None:
        self._planes = [
            first,
            *(TiffSource(path, bands, plane) for plane in range(1, len(first.layout.planes))),
        ]
        if len({(plane.width, plane.height, plane.channels) for plane in self._planes}) > 1:
            raise EquisvmError(f"{path}: its planes differ in size, so they cannot be projected.")
        self.width, self.height, self.orientation = first.width, first.height, first.orientation
        self.channels, self.band_names, self.dtype = first.channels, first.band_names, first.dtype

    def read(self, window: Window) -> Pixels:
        greatest, valid = self._planes[0].read(window)
        for pixels, own in (plane.read(window) for plane in self._planes[1:]):
            greatest, valid = np.fmax(greatest, pixels), None if valid is None or own is None else valid | own
        return greatest, valid


def _pages(file: Any, name: str) -> tuple[list[tuple[Any, int]], list[Any]]:
    """The pictures, each with the shift of its data, and the masks. Overviews and thumbnails are neither."""
    pages = list(islice(file.pages, limits.TIFF_PAGES + 1))
    stacked = int((file.imagej_metadata or {}).get("images", 1)) if len(pages) == 1 else 1
    if max(len(pages), stacked) > limits.TIFF_PAGES:
        raise EquisvmError(f"{name} has more than the limit of {limits.TIFF_PAGES} pages.")
    if not pages or _promises_more_pages(file):
        raise source.cut_off(name)
    pages = [page.aspage() for page in pages]
    if stacked > 1:
        return [(pages[0], number * pages[0].nbytes) for number in range(stacked)], []
    pictures = [page for page in pages if not page.is_reduced and not page.is_mask] or pages[:1]
    if file.is_svs or file.is_ndpi:  # Slide scanners do not flag their overviews.
        pictures = pictures[:1]
    return [(page, 0) for page in pictures], [page for page in pages if page.is_mask]


def _mask(path: Path, masks: list[Any], shape: tuple[int, int]) -> Page | None:
    """The mask in the file itself, or the one that GDAL saves beside it."""
    if not masks and (beside := Path(f"{path}.msk")).is_file():
        with tifffile.TiffFile(beside) as file:
            return _mask(beside, [file.pages.first], shape)
    return next((Page(path, mask) for mask in masks if mask.shape == shape), None)


def _promises_more_pages(file: Any) -> bool:
    """Whether the last page points past the end. Otherwise a cut-off stack would pass for its first page."""
    file.filehandle.seek(file.pages.next_page_offset)
    pointer = file.filehandle.read(file.tiff.offsetsize).ljust(file.tiff.offsetsize, b"\0")
    return struct.unpack(file.tiff.offsetformat, pointer)[0] >= file.filehandle.size


def _palette(page: Any) -> np.ndarray | None:
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or page.bitspersample > 8:
        return None
    colours = page.colormap.T
    # The standard asks for 16 bits, but some programs write 8.
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _is_cmyk(page: Any) -> bool:
    return page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel == 4 and page.dtype == np.uint8


def _alpha(page: Any) -> int | None:
    for sample, kind in enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)):
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            return sample
    return None


def _position(gps: Any) -> exif.Position | None:
    """tifffile gives rationals as numerators and denominators in turn."""
    if not isinstance(gps, dict):
        return None
    tags = dict(gps)
    for key in tags.keys() & {"GPSLatitude", "GPSLongitude"}:
        parts = np.ravel(tags[key])
        pairs = zip(parts[::2], parts[1::2], strict=False)
        tags[key] = [above / below if below else np.nan for above, below in pairs]
    return exif.position(tags)
