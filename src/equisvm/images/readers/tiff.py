"""TIFF files of every dialect. tifffile knows their series and axes."""

import logging
import math
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from equisvm.errors import EquisvmError, some_of
from equisvm.files import archives, limits
from equisvm.images import exif, source
from equisvm.images.axes import CHANNEL, DEPTH, PAGE, POSITION, SAMPLE, TIME, Axes
from equisvm.images.readers import ome, tiff_metadata
from equisvm.images.readers.tiff_page import Page
from equisvm.images.readers.tiff_stack import Level, PageStack, RowStack
from equisvm.images.series import Plane, Series
from equisvm.images.source import File

# Without a handler, tifffile's remarks on odd tags would be printed among our own messages.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_GEO_TAGS = ("ModelTiepointTag", "ModelTransformationTag")
_ROLES = {"T": TIME, "Z": DEPTH, "C": CHANNEL, "E": CHANNEL, "S": SAMPLE} | dict.fromkeys("RMP", POSITION)
_NOT_THE_SPECIMEN = re.compile(
    r"(slide )?(label|macro|thumbnail|overview|preview|map)( image)?", re.IGNORECASE
)
_UNSORTED = ("generic", "shaped", "uniform")
"""The kinds of file that do not say how their pages belong together."""
_MOST_CHANNELS_LAST = 64
_THUMBNAIL = 1 / 8
"""The most of a picture's area that its thumbnail has."""


def read(path: Path, name: str) -> File:
    on_disk = archives.on_disk(path)
    with ExitStack() as stack:
        file = stack.enter_context(tifffile.TiffFile(on_disk, is_mmstack=False))
        _check_pages(file, name)
        described = ome.Description.of(file, path, name)
        if described is not None and (described.is_set or file.is_shaped):
            xml = described.xml_for_tifffile()
            file = stack.enter_context(
                tifffile.TiffFile(on_disk, is_mmstack=False, is_shaped=False, omexml=xml)
            )
        beside = [Path(f"{on_disk}{ending}") for ending in (".msk", ".ovr")]
        others = [stack.enter_context(tifffile.TiffFile(each)) for each in beside if each.is_file()]
        stacks = list(_stacks(file, others, described, name))
        first = file.pages.first
        has_geo_tags = any(tag in first.tags for tag in _GEO_TAGS)
        # A map's transform refers to the stored pixels, and GIS programs show those.
        orientation = exif.known_orientation(1 if has_geo_tags else first.tags.valueof("Orientation"))
        gps = _position(first.tags.valueof("GPSTag"))
    for each in stacks:
        each.series = [replace(series, orientation=orientation) for series in each.series]
    named = [each for each in stacks if not _NOT_THE_SPECIMEN.fullmatch(each.series[0].name)] or stacks
    kept = [each for each in named if not _accompanies(each.series[0], named[0].series[0])]
    notes = []
    if small := ["{} x {}".format(*each.series[0].stored_size) for each in named if each not in kept]:
        notes.append(f"small pictures with no scale are taken for its label or overviews ({some_of(small)})")
    paths = () if described is None else described.paths
    own_plane = _only_plane_in(on_disk, kept[0]) if len(paths) > 1 and len(kept) == 1 else None
    return File(kept, paths, gps, has_geo_tags, named_plane=own_plane, notes=notes)


def _only_plane_in(path: Path, stack: PageStack | RowStack) -> Plane | None:
    """For a file of a set that holds one of several planes."""
    series = stack.series[0]
    places = zip(np.ndindex(series.axes.sizes[:-1]), stack.pages, strict=False)
    own = {series.axes.time_and_depth((*place, 0)) for place, page in places if page.path.name == path.name}
    return Plane(0, *own.pop()) if len(own) == 1 < series.times * series.depths else None


def _check_pages(file: Any, name: str) -> None:
    if len(file.pages) > limits.TIFF_PAGES:
        raise _too_many_pages(name)
    if not file.pages or _promises_more_pages(file):
        raise source.cut_off(name)


def _too_many_pages(name: str) -> EquisvmError:
    return EquisvmError(f"{name} has more than the limit of {limits.TIFF_PAGES} pages.")


def _promises_more_pages(file: Any) -> bool:
    """Whether the last page points past the end. Otherwise a cut-off stack would pass for its first page."""
    file.filehandle.seek(file.pages.next_page_offset)
    pointer = file.filehandle.read(file.tiff.offsetsize).ljust(file.tiff.offsetsize, b"\0")
    return struct.unpack(file.tiff.offsetformat, pointer)[0] >= file.filehandle.size


def _stacks(
    file: Any, others: list[Any], described: ome.Description | None, name: str
) -> Iterator[PageStack | RowStack]:
    """`others` are the files in which GDAL keeps a mask and overviews."""
    every = [level for series in file.series for level in series.levels]
    pictures = [each for each in file.series if not (each.keyframe.is_reduced or each.keyframe.is_mask)]
    pictures = pictures[:1] if file.is_svs or file.is_ndpi else pictures or file.series[:1]
    masks = [each.keyframe for each in every if each.keyframe.is_mask]
    reduced = [each for each in every if each.keyframe.is_reduced and not each.keyframe.is_mask]
    for other in others:
        own = [level for series in other.series for level in series.levels]
        is_mask = other.filename.endswith(".msk")
        masks += [each.keyframe for each in own if is_mask or each.keyframe.is_mask]
        reduced += [each for each in own if not (is_mask or each.keyframe.is_mask)]
    promised = int((file.imagej_metadata or {}).get("images", 1))
    if pictures[0].kind in _UNSORTED and promised > len(file.pages):
        raise _too_many_pages(name) if promised > limits.TIFF_PAGES else source.cut_off(name)
    if described is not None and pictures[0].kind == "ome" and len(file.series) != len(described):
        raise ValueError("some of the series that it describes are not there, or are laid out otherwise")
    is_signed = tiff_metadata.is_signed(file)
    for number, (_, alike) in enumerate(groupby(pictures, key=_likeness)):
        parts = list(alike)
        series, first = parts[0], parts[0].keyframe
        pages = [page for part in parts for page in _pages(part, name)]
        axes, holds_rows = _axes(series, len(parts))
        stack: PageStack | RowStack
        if holds_rows:
            stack = RowStack(first, axes, pages)
        else:
            smaller = (
                [*series.levels[1:], *(reduced if len(pictures) == 1 else [])] if len(parts) == 1 else []
            )
            stack = PageStack(first, axes, _levels(series, pages, smaller, masks, name), is_signed)
        if described is not None and number < len(described):
            facts = described.facts(number, stack.series[0])
        else:
            facts = tiff_metadata.facts(file, series, stack.series[0])
        facts["calibration"] = facts.get("calibration") or tiff_metadata.calibration(file, first)
        stack.series = [replace(each, **facts) for each in stack.series]
        yield stack


def _likeness(series: Any) -> object:
    """Single pages that were written one by one are a stack, if nothing tells them apart."""
    first = series.keyframe
    if series.kind not in _UNSORTED or series.size != first.size:
        return id(series)
    return first.hash, first.resolution


def _pages(series: Any, name: str) -> list[Page]:
    first = series.keyframe
    count = series.size // max(first.size, 1)
    if count > limits.TIFF_PAGES:
        raise _too_many_pages(name)
    if len(series) < count or (count > 1 and series.dataoffset is not None):
        pages = [Page(series[0], number * first.nbytes) for number in range(count)]
        pages[-1].check(name)
        return pages
    if missing := sum(page is None for page in series):
        raise EquisvmError(
            f"{name} lacks {missing} of its {count} planes. It, or a file of its set, is cut off."
        )
    pages = [Page(page) for page in series] or [Page(first)]
    for page in pages:
        page.check(name)
    return pages


def _axes(series: Any, repeats: int) -> tuple[Axes, bool]:
    """Those of the pages and then that of their samples, and False; or for a page a row, those up to y."""
    first, named = series.keyframe, list(zip(series.axes, series.shape, strict=True))
    count = series.size // first.size
    outer = next(at for at in range(len(named) + 1) if math.prod(series.shape[:at]) == count)
    of_pages, of_page = named[:outer], named[outer:]
    if count > 1 and first.samplesperpixel == 1:
        letter, rows = of_pages[-1]
        is_narrow = first.imagewidth <= _MOST_CHANNELS_LAST and 4 * first.imagewidth <= min(
            rows, first.imagelength
        )
        if letter == "Y" or (letter not in _ROLES and is_narrow):
            return Axes.of(of_pages, _ROLES), True
    # A program may have stored three depths or times as the three samples of a page.
    letters = [letter for letter, size in of_page if letter in "TZ" and size == first.samplesperpixel > 1]
    axes = Axes.of([(PAGE, repeats), *of_pages, ((letters or ["S"])[0], first.samplesperpixel)], _ROLES)
    return axes, False


def _levels(series: Any, pages: list[Page], smaller: list[Any], masks: list[Any], name: str) -> list[Level]:
    """An overview is of use only if it has all that the full picture has."""
    first = series.keyframe
    mask_of = {(mask.imagewidth, mask.imagelength): Page(mask) for mask in masks[::-1]}
    full = Level(size := (first.imagewidth, first.imagelength), pages, mask_of.get(size))
    levels = {}
    for each in smaller:
        page = each.keyframe
        size = page.imagewidth, page.imagelength
        is_smaller_copy = size[0] < full.size[0] and abs(size[0] * full.size[1] / full.size[0] - size[1]) < 2
        is_alike = (page.dtype, page.samplesperpixel, len(each)) == (
            first.dtype,
            first.samplesperpixel,
            len(pages),
        )
        if is_smaller_copy and is_alike and (full.mask is None or size in mask_of):
            levels[size] = Level(size, _pages(each, name), full.mask and mask_of[size])
    return [full, *(levels[size] for size in sorted(levels, reverse=True))]


def _accompanies(series: Series, first: Series) -> bool:
    """Whether it is the photograph of a slide's label, or an overview, that the file does not name as one."""
    has_scale, first_has_scale = (
        bool(each.calibration and each.calibration.metres) for each in (series, first)
    )
    (width, height), (full_width, full_height) = series.stored_size, first.stored_size
    if has_scale or width * height >= full_width * full_height * (1 if first_has_scale else _THUMBNAIL):
        return False
    return series.is_rgb or abs(width * full_height / full_width - height) < 2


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
