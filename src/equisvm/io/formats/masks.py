"""Label images, in which each object has a value of its own, and binary masks."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.folders import image_of_mask, is_named_as_mask, masks_among
from equisvm.images.axes import PAGE, TIME, Axes
from equisvm.images.image import open_image
from equisvm.images.series import Plane
from equisvm.images.source import check_decoded_size, decoding
from equisvm.io import outlines, planes
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset
from equisvm.io.naming import SeriesFile, series_files
from equisvm.io.sheet import Sheet
from equisvm.io.stored_pixels import size_in_tools

_EIGHT_NEIGHBOURS = np.ones((3, 3))
_BACKGROUND_ON_THE_FRAME = 0.4
"""Cells that fill the whole image leave no background, and no value has so much of the frame."""


def among(images: list[Path], has_given_images: bool) -> list[Path]:
    """Where the images are elsewhere, the name of a mask or of its folder must say what it is."""
    return list(masks_among(images)) or list(filter(is_named_as_mask, images if has_given_images else ()))


def read(sources: list[Path], collector: Collector) -> None:
    pairs = masks_among([*collector.files, *sources])
    for source in collector.each(sources):
        size = open_image(source).series[0].stored_size
        name = str(pairs[source]) if source in pairs and not collector.finder.given else image_of_mask(source)
        # A mask whose image is elsewhere may be named after one of its series.
        sheet = collector.named(name, size, elsewhere=re.sub(r"_series\d+$", "", name))
        if sheet is None:
            continue
        with decoding(str(source)), _pictures(source, _planes_in(sheet)) as (count, pictures):
            for index, values in enumerate(pictures):
                _add(collector, sheet, _numbers(values), index, count)


def _add(collector: Collector, sheet: Sheet, values: np.ndarray, index: int, count: int) -> None:
    from scipy import ndimage

    plane = _plane_of(sheet, index, count) if count > 1 else None
    if plane:
        sheet.done_by_plane[plane] = None
    for label, numbered in _classes(_without_background(values, collector), collector):
        tag = collector.tag(label)._replace(plane=plane)
        for number, place in enumerate(ndimage.find_objects(numbered), 1):
            if place is not None:
                sheet.mask(tag, numbered[place] == number, (place[1].start, place[0].start))


def _planes_in(sheet: Sheet) -> int:
    assert sheet.image is not None
    series = sheet.image.series[sheet.series]
    return series.times * series.depths


def _plane_of(sheet: Sheet, index: int, count: int) -> Plane:
    """A mask has a picture for each plane of its series, or for each time."""
    assert sheet.image is not None
    series = sheet.image.series[sheet.series]
    axes = planes.viewer_axes(series, with_channels=False)
    if count == _planes_in(sheet):
        return Plane(sheet.series, *axes.time_and_depth(np.unravel_index(index, axes.sizes)))  # type: ignore[arg-type]
    if count == series.times:
        return Plane(sheet.series, index, None)
    raise EquisvmError(
        f"a mask of {sheet.image.name} has {count} planes, and the image has {_planes_in(sheet)}."
    )


@contextmanager
def _pictures(path: Path, planes_of_image: int) -> Iterator[tuple[int, Iterable[np.ndarray]]]:
    """How many it has, and the stored values of each, since a palette only colours the numbers."""
    if not path.suffix.lower().startswith(".tif"):
        with archives.opened(path) as content, Image.open(io.BytesIO(content.read())) as picture:
            yield 1, [np.asarray(picture)]
        return
    with tifffile.TiffFile(archives.on_disk(path)) as file:
        series, first = file.series[0], file.series[0].keyframe
        check_decoded_size(str(path), first.imagewidth, first.imagelength, 4 * first.samplesperpixel)
        count = series.size // first.size
        if count > 1 and len(series) == count:
            yield count, (page.asarray() for page in series if page is not None)
        elif first.axes == "SYX" and first.shape[0] == planes_of_image:
            # tifffile saves an array of three or four planes as the colours of one page.
            yield first.shape[0], series.asarray().reshape(first.shape)
        else:
            check_decoded_size(str(path), series.size, 1, 4)
            pictures = series.asarray().reshape(count, *first.shape)
            yield count, np.moveaxis(pictures, 1, -1) if first.axes == "SYX" else pictures


def _numbers(values: np.ndarray) -> np.ndarray:
    """Colours become numbers."""
    if values.ndim == 3 and values.shape[2] in (2, 4):
        values = values[..., -1:] if not values[..., :-1].any() else values[..., :-1] * (values[..., -1:] > 0)
    if values.ndim == 3:
        is_grey = (values == values[..., :1]).all()
        values = values[..., 0] if is_grey else values.astype(np.int64) @ 65536 ** np.arange(values.shape[2])
    return values


def _without_background(values: np.ndarray, collector: Collector) -> np.ndarray:
    """ilastik gives every pixel a class, from 1. The background is then the one that runs along the frame."""
    if values.min() <= 0:
        return values
    levels, counts = np.unique(_along_the_frame(values), return_counts=True)
    if counts.max() < _BACKGROUND_ON_THE_FRAME * counts.sum():
        return values
    background = levels[counts.argmax()]
    collector.note(
        f"some masks have no 0, so their value {background}, which runs along the frame, is background"
    )
    return np.where(values == background, 0, values)


def _along_the_frame(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _classes(values: np.ndarray, collector: Collector) -> Iterable[tuple[str | None, np.ndarray]]:
    """Each class, and an image in which its objects are numbered from 1."""
    from scipy import ndimage

    def regions(mask: np.ndarray) -> np.ndarray:
        return ndimage.label(mask, _EIGHT_NEIGHBOURS)[0]

    levels, counts = np.unique(values[values > 0], return_counts=True)
    is_smooth = len(levels) > 2 and values.dtype == np.uint8 and levels[-1] == 255 and len(levels) < 255
    if is_smooth and counts[levels > 200].sum() > 0.6 * counts[levels > 30].sum():
        collector.note("some masks have smoothed edges, and are cut at half of white")
        values, levels = values > 127, levels[:1]
    if len(levels) <= 1:
        mask = values > 0
        if _along_the_frame(mask).mean() > 0.9 and not mask.all():
            collector.note("some masks are white all round, so their black regions are taken for the objects")
            mask = ~mask
        return [(None, regions(mask))]
    numbered = np.where(values > 0, np.searchsorted(levels, values) + 1, 0)
    if len(levels) <= 16:
        by_value = [(str(level), regions(values == level)) for level in levels.tolist()]
        if sum((np.bincount(own.ravel())[1:] > 8).sum() for _, own in by_value) >= 2 * len(levels):
            collector.note("some masks have many regions of one value, so each value is taken for a class")
            return by_value
    return [(None, numbered)]


def files(dataset: Dataset, target: Path) -> list[Path]:
    return [_path_of(file) for file in series_files(dataset, target, "_masks.png")]


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    for file in series_files(dataset, target, "_masks.png"):
        image, axes, path = file.image, _axes_of(file), draft / _path_of(file)
        width, height = (
            size_in_tools(image.opened, file.series) if image.opened else (image.width, image.height)
        )
        check_decoded_size(image.name, width, height, 4)
        kind = np.dtype(np.uint32 if len(image.annotations) > 65535 else np.uint16)
        pictures = _painted(image.annotations, axes, (height, width), kind)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".tif":
            layout = {"shape": (*axes.sizes, height, width), "dtype": kind, "photometric": "minisblack"}
            named = {"axes": axes.roles.replace(PAGE, "Q") + "YX"}
            tifffile.imwrite(path, pictures, compression="zlib", metadata=named, **layout)  # type: ignore[arg-type]
        else:
            Image.fromarray(next(pictures)).save(content := io.BytesIO(), "PNG")
            path.write_bytes(content.getvalue())


def _path_of(file: SeriesFile) -> Path:
    """PNG holds neither a stack nor more than 65,535 objects."""
    is_tiff = _axes_of(file).sizes or len(file.image.annotations) > 65535
    return file.path.with_suffix(".tif") if is_tiff else file.path


def _axes_of(file: SeriesFile) -> Axes:
    """Those of the image, but for its channels and any that the objects do not tell apart."""
    opened, marks = file.image.opened, file.image.marks
    if opened is None or (marks and not any(mark.plane for mark in marks)):
        return Axes()
    axes = planes.viewer_axes(opened.series[file.series], with_channels=False)
    is_projected = opened.is_projected or any(mark.plane and mark.plane.depth is None for mark in marks)
    return axes.only(TIME + PAGE) if is_projected else axes


def _painted(
    objects: Sequence[Annotation], axes: Axes, shape: tuple[int, int], kind: np.dtype
) -> Iterator[np.ndarray]:
    """Numbers run on through the depths of one time. Where objects overlap, the first keeps its pixels."""
    by_index, numbers = defaultdict(list), Counter[int]()
    for each in objects:
        _, time, depth = each.plane or Plane()
        numbers[time] += 1
        by_index[axes.index(0, time, depth or 0, 0)].append((numbers[time], each))
    for index in np.ndindex(axes.sizes):
        picture = np.zeros(shape, kind)
        for number, each in by_index[index]:
            window, inside = outlines.filled(each.outline(), shape[1], shape[0])
            picture[window.slices][inside & (picture[window.slices] == 0)] = number
        yield picture
