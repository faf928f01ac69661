"""Which files of the user's folders are searched, and why each other one that may be an image is not."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.io import archives
from equisvm.io.dataset import some_of
from equisvm.io.folders import IMAGE_KINDS, absolute, is_image, masks_among, originals_among, walk
from equisvm.io.images.raster import Window, open_header
from equisvm.io.pictures import is_our_picture

# Any other file is named, since the kinds of image that instruments save cannot be listed.
_SURELY_NO_IMAGE = re.compile(
    r"\.(csv|tsv|txt|md|rst|log|html?|xml|(geo)?json|ya?ml|toml|ini|cfg|names|xlsx?|ods|docx?|pptx?|py|ipynb|r|sh"
    r"|safetensors|roi|pnt|gpkg(-\w+)?|kml|shp|shx|dbf|prj|cpg|qix|sb[nx]|qml|qg[sz]|(tf|tif|jg|jpg|pg|png|bp|j2)w|wld|aux|ovr|msk|xmp|db)$"
    r"|roiset\.zip$|^(licen[cs]e|readme|makefile)$",
    re.IGNORECASE,
)
_DRAWN, _MASKS, _ORIGINALS = (
    "pictures that equisvm drew",
    "masks of other images",
    "originals of searched copies",
)
_NAMES_SHOWN = 20
_JUDGED_SIDE = 2048
_FLAT_SHARE = 0.6
"""Of a mask's pixels, even small objects' equal the next one. A photograph's noise leaves far fewer."""


@dataclass(frozen=True)
class Inventory:
    images: list[Path]
    """Each once, spelled as it was given."""
    passed_over: dict[Path, str]
    """What each is, as a plural."""


def take_inventory(paths: Iterable[str | os.PathLike[str]]) -> Inventory:
    """A file that is named itself is always an image."""
    images: dict[Path, Path] = {}
    passed_over: dict[Path, str] = {}
    for path in map(Path, paths):
        if not (path.exists() or archives.is_file(path)):
            raise EquisvmError(f"{path} does not exist.")
        own = _of_folder(path) if path.is_dir() or archives.is_zip(path) else Inventory([path], {})
        if not own.images:
            others = "".join(f" It has {line}." for line in reasons(own.passed_over))
            raise EquisvmError(f"{path} holds no images. {IMAGE_KINDS} files are read.{others}")
        for image in own.images:
            images.setdefault(absolute(image), image)
        passed_over |= own.passed_over
    return Inventory(
        list(images.values()), {k: why for k, why in passed_over.items() if absolute(k) not in images}
    )


def reasons(passed_over: dict[Path, str]) -> list[str]:
    """A line for each."""
    names = defaultdict(list)
    for path, reason in passed_over.items():
        names[reason].append(str(path))
    return [f"{reason} ({len(own):,}): {some_of(own, _NAMES_SHOWN)}" for reason, own in names.items()]


def warnings_of(passed_over: dict[Path, str]) -> list[str]:
    """Of those that the user may have wanted searched."""
    doubtful = {path: why for path, why in passed_over.items() if why not in (_DRAWN, _MASKS, _ORIGINALS)}
    return [f"passed over {line}" for line in reasons(doubtful)]


def _of_folder(folder: Path) -> Inventory:
    files = [file for file in walk(folder, strict=True) if _may_be_image(file)]
    passed_over = {file: _unread_kind(file) for file in files if not is_image(file)}
    passed_over |= dict.fromkeys(filter(is_our_picture, filter(is_image, files)), _DRAWN)
    theirs = [file for file in files if passed_over.get(file) != _DRAWN]
    passed_over |= dict.fromkeys(originals_among(theirs), _ORIGINALS)
    passed_over |= dict.fromkeys(filter(_is_flat, masks_among(theirs)), _MASKS)
    return Inventory([file for file in files if file not in passed_over], passed_over)


def _may_be_image(file: Path) -> bool:
    return is_image(file) or not _SURELY_NO_IMAGE.search(file.name)


def _unread_kind(file: Path) -> str:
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
