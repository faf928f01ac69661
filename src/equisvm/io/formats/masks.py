"""Label images, in which each object has a value of its own, and binary masks."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from equisvm.io import archives, outlines
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset
from equisvm.io.folders import image_of_mask, is_named_as_mask, masks_among
from equisvm.io.images.raster import open_header
from equisvm.io.images.source import check_decoded_size, decoding
from equisvm.io.naming import label_files

_EIGHT_NEIGHBOURS = np.ones((3, 3))


def among(images: list[Path], has_given_images: bool) -> list[Path]:
    """Where the images are elsewhere, the name of a mask or of its folder must say what it is."""
    return list(masks_among(images)) or list(filter(is_named_as_mask, images if has_given_images else ()))


def read(sources: list[Path], collector: Collector) -> None:
    from scipy import ndimage

    pairs = masks_among([*collector.files, *sources])
    for source in collector.each(sources):
        header = open_header(source)
        name = str(pairs[source]) if source in pairs and not collector.finder.given else image_of_mask(source)
        if (sheet := collector.named(name, (header.width, header.height))) is None:
            continue
        for label, numbered in _classes(_values(source), collector):
            tag = collector.tag(label)
            for number, place in enumerate(ndimage.find_objects(numbered), 1):
                if place is not None:
                    sheet.mask(tag, numbered[place] == number, (place[1].start, place[0].start))


def _values(path: Path) -> np.ndarray:
    """As they are stored, since a palette only colours the numbers. Colours become numbers."""
    with decoding(str(path)):
        if path.suffix.lower().startswith(".tif"):
            with tifffile.TiffFile(archives.on_disk(path)) as file:
                check_decoded_size(str(path), file.series[0].size, 1, 4)
                values, is_stack = file.asarray(), len(file.series[0].axes.strip("S")) > 2
        else:
            with archives.opened(path) as content, Image.open(io.BytesIO(content.read())) as picture:
                values, is_stack = np.asarray(picture), False
    if is_stack and len(values) > 1:
        raise ValueError("it is a stack. Save each plane and its mask as images of their own.")
    values = values[0] if is_stack else values
    if values.ndim == 3 and values.shape[2] in (2, 4):
        values = values[..., -1:] if not values[..., :-1].any() else values[..., :-1] * (values[..., -1:] > 0)
    if values.ndim == 3:
        is_grey = (values == values[..., :1]).all()
        values = values[..., 0] if is_grey else values.astype(np.int64) @ 65536 ** np.arange(values.shape[2])
    return values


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
        if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.9 and not mask.all():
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
    """PNG holds neither a stack nor more than 65,535 objects."""
    names = label_files(dataset, target, "_masks.png")
    return [
        name.with_suffix(".tif") if image.planes > 1 or len(image.annotations) > 65535 else name
        for name, image in zip(names, dataset.images, strict=True)
    ]


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    for image, file in zip(dataset.images, files(dataset, target), strict=True):
        (draft / file).parent.mkdir(parents=True, exist_ok=True)
        check_decoded_size(image.name, image.width, image.height, 4)
        shape, kind = (image.height, image.width), np.uint32 if len(image.annotations) > 65535 else np.uint16
        by_plane: list[list[Annotation]] = [[] for _ in range(image.planes)]
        for each in image.annotations:
            by_plane[min(each.plane or 1, image.planes) - 1].append(each)
        planes = (_painted(own, np.zeros(shape, kind)) for own in by_plane)
        if file.suffix == ".tif":
            stacked = (image.planes, *shape) if image.planes > 1 else shape
            tifffile.imwrite(
                draft / file, planes, shape=stacked, dtype=kind, compression="zlib", photometric="minisblack"
            )
        else:
            Image.fromarray(next(planes)).save(content := io.BytesIO(), "PNG")
            (draft / file).write_bytes(content.getvalue())


def _painted(objects: list[Annotation], picture: np.ndarray) -> np.ndarray:
    """Where objects overlap, the first keeps its pixels."""
    for number, each in enumerate(objects, 1):
        window, inside = outlines.filled(each.outline(), picture.shape[1], picture.shape[0])
        picture[window.slices][inside & (picture[window.slices] == 0)] = number
    return picture
