"""Which files of the user's folders are searched, and why each other one that may be an image is not."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError, plural, some_of
from equisvm.files import archives
from equisvm.files.folders import (
    IMAGE_KINDS,
    absolute,
    is_image,
    masks_among,
    originals_among,
    side_files_among,
    walk,
)
from equisvm.images import plates
from equisvm.images.image import Image, open_image
from equisvm.images.raster import Window, open_header

SIGNATURE = b"drawn by equisvm"
"""In the header of each picture that we draw."""
# Any other file is named, since the kinds of image that instruments save cannot be listed.
_SURELY_NO_IMAGE = re.compile(
    r"\.(csv|tsv|txt|md|rst|log|html?|xml|(geo)?json|ya?ml|toml|ini|cfg|names|xlsx?|ods|docx?|pptx?|py|ipynb|r|sh"
    r"|safetensors|roi|pnt|gpkg(-\w+)?|kml|shp|shx|dbf|prj|cpg|qix|sb[nx]|qml|qg[sz]|(tf|tif|jg|jpg|pg|png|bp|j2)w|wld|aux|ovr|msk|xmp|db|ome|htd|nd|ilp)$"
    r"|(roiset|_rois)\.zip$|^(licen[cs]e|readme|makefile)$",
    re.IGNORECASE,
)
_DRAWN, _MASKS, _ORIGINALS, _SIDE_FILES, _THUMBNAILS = _SURELY_UNWANTED = (
    "pictures that equisvm drew",
    "masks of other images",
    "originals of searched copies",
    "what Cellpose or ilastik saved beside an image",
    "thumbnails",
)
_SIDE_DATA = re.compile(r"_seg\.npy$|_(probabilities|simple segmentation)\.(h5|npy)$", re.IGNORECASE)
_NAMES_SHOWN = 20
_JUDGED_SIDE = 2048
_FLAT_SHARE = 0.6
"""Of a mask's pixels, even small objects' equal the next one. A photograph's noise leaves far fewer."""


@dataclass(frozen=True)
class Inventory:
    entries: dict[Path, Image | EquisvmError]
    """Each image once, by its first file as it was given: opened, or why it cannot be."""
    passed_over: dict[Path, str]
    """What each is, as a plural."""

    @property
    def paths(self) -> list[Path]:
        return list(self.entries)

    @property
    def images(self) -> list[Image]:
        return [entry for entry in self.entries.values() if isinstance(entry, Image)]

    @property
    def faults(self) -> list[EquisvmError]:
        return [entry for entry in self.entries.values() if isinstance(entry, EquisvmError)]

    def grouping(self) -> str | None:
        """How files were put together into images, if any were."""
        sets = [image for image in self.images if len(image.files) > 1]
        if not sets:
            return None
        example, files = sets[0], sum(len(image.files) for image in sets)
        series, names = example.series[0], some_of([file.name for file in example.files], 4)
        axes = [f"the channels {', '.join(series.band_names)}"] if series.channels > 1 else []
        axes += [
            f"{count} {axis}"
            for axis, count in (("depths", series.depths), ("times", series.times))
            if count > 1
        ]
        place = "".join(f", {name} {at}" for name, at in example.columns_of(None).items())
        return (
            f"Grouped {files:,} files into {plural(len(sets), 'image')}. The first is "
            f"{names}{place}"
            f"{', with ' * bool(axes)}{' and '.join(axes)}."
        )


def take_inventory(
    paths: Iterable[str | os.PathLike[str] | Image], progress: Callable[[float], None] = lambda share: None
) -> Inventory:
    """A file that is named itself is always an image, or a part of one."""
    given: dict[Path, Path | Image] = {}
    passed_over: dict[Path, str] = {}
    for entry in paths:
        if isinstance(entry, Image):
            given.setdefault(absolute(Path(entry.name)), entry)
            continue
        path = Path(entry)
        if not (path.exists() or archives.is_file(path)):
            raise EquisvmError(f"{path} does not exist.")
        is_folder = not archives.is_file(path) and path.is_dir()
        files, others = _of_folder(path) if is_folder or archives.is_zip(path) else ([path], {})
        if not files:
            lines = "".join(f" It has {line}." for line in reasons(others))
            raise EquisvmError(f"{path} holds no images. {IMAGE_KINDS} files are read.{lines}")
        for file in files:
            given.setdefault(absolute(file), file)
        passed_over |= others
    entries = _opened(given, progress)
    used = set(given) | {
        absolute(file) for entry in entries.values() if isinstance(entry, Image) for file in entry.files
    }
    return Inventory(entries, {path: why for path, why in passed_over.items() if absolute(path) not in used})


def _opened(
    given: dict[Path, Path | Image], progress: Callable[[float], None]
) -> dict[Path, Image | EquisvmError]:
    """The files of one image are opened once.

    A virtual raster comes first, since its tiles do not know of it.
    """
    entries: dict[Path, Image | EquisvmError] = {}
    taken: set[Path] = set()
    for done, location in enumerate(sorted(given, key=lambda path: path.suffix.lower() != ".vrt")):
        progress(done / len(given))
        if location in taken:
            continue
        try:
            image = open_image(given[location])
        except EquisvmError as fault:
            entries[location] = EquisvmError(str(fault))
            continue
        others = {absolute(file) for file in image.files} - {location}
        # Only a file that was given without the others of its image says which channel is meant.
        entries[location] = (
            replace(image, named_band=None) if any(other in given for other in others) else image
        )
        taken |= others
    kept = [location for location in given if location in entries and location not in taken]
    return {_as_given(given[location]): entries[location] for location in kept}


def _as_given(entry: Path | Image) -> Path:
    return entry if isinstance(entry, Path) else Path(entry.name)


def reasons(passed_over: dict[Path, str]) -> list[str]:
    """A line for each."""
    names = defaultdict(list)
    for path, reason in passed_over.items():
        names[reason].append(str(path))
    return [f"{reason} ({len(own):,}): {some_of(own, _NAMES_SHOWN)}" for reason, own in names.items()]


def warnings_of(passed_over: dict[Path, str]) -> list[str]:
    """Of those that the user may have wanted searched."""
    doubtful = {path: why for path, why in passed_over.items() if why not in _SURELY_UNWANTED}
    return [f"passed over {line}" for line in reasons(doubtful)]


def _of_folder(folder: Path) -> tuple[list[Path], dict[Path, str]]:
    files = [file for file in walk(folder, strict=True) if _may_be_image(file)]
    passed_over = {file: _unread_kind(file) for file in files if not is_image(file)}
    passed_over |= dict.fromkeys(filter(is_our_picture, filter(is_image, files)), _DRAWN)
    theirs = [file for file in files if passed_over.get(file) != _DRAWN]
    passed_over |= dict.fromkeys(originals_among(theirs), _ORIGINALS)
    passed_over |= dict.fromkeys(filter(_is_flat, masks_among(theirs)), _MASKS)
    images = list(filter(is_image, theirs))
    passed_over |= dict.fromkeys(side_files_among(images), _SIDE_FILES)
    stems = {image.with_suffix("") for image in images}
    passed_over |= {image: _THUMBNAILS for image in images if plates.is_thumbnail(image, stems)}
    return [file for file in files if file not in passed_over], passed_over


def is_our_picture(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(256)


def _may_be_image(file: Path) -> bool:
    return is_image(file) or not _SURELY_NO_IMAGE.search(file.name)


def _unread_kind(file: Path) -> str:
    if _SIDE_DATA.search(file.name):
        return _SIDE_FILES
    if archives.is_zip(file):
        return "ZIP files, which are searched only when they are named"
    return f"files of a kind that is not read, as {IMAGE_KINDS} are"


def _is_flat(path: Path) -> bool:
    """Whether a file that is named like a mask looks like one.

    A photograph may be called plot_seg.png too.
    """
    try:
        raster = open_header(path)
        width, height = min(raster.width, _JUDGED_SIDE), min(raster.height, _JUDGED_SIDE)
        middle = Window((raster.width - width) // 2, (raster.height - height) // 2, width, height)
        values = raster.read(middle)[0][..., 0]
    except EquisvmError:
        return False  # The search then names its fault.
    # The ground of a fluorescent image is often flat too, so the least value is left out.
    is_object = values[:, 1:] > values.min()
    return bool(np.sum(is_object & (values[:, 1:] == values[:, :-1])) >= _FLAT_SHARE * is_object.sum())
