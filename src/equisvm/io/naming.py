"""The names under which writers store images. They come from real paths, never from text in an annotation."""

import os
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.folders import absolute, series_ending
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.formats.lines import is_class_list
from equisvm.io.pairing.spellings import folded


def portable_names(dataset: Dataset) -> list[str]:
    """The images' own names if all lead downward, or else their paths from the folder that they share."""
    names = [image.name for image in dataset.images]
    if all(map(_leads_downward, names)):
        return names
    return [path.as_posix() for path in _from_common_folder([image.path for image in dataset.images])]


def shareable_names(paths: list[Path]) -> list[str]:
    """The same for paths as they were given. None tells where the user keeps their files."""
    names = [path.as_posix() for path in paths]
    return (
        names
        if all(map(_leads_downward, names))
        else [path.as_posix() for path in _from_common_folder(paths)]
    )


def _leads_downward(name: str) -> bool:
    return not PureWindowsPath(name).anchor and ".." not in PurePosixPath(name).parts


def label_files(dataset: Dataset, target: Path, suffix: str) -> list[Path]:
    """A relative path for the label file of each image, inside the output folder.

    If the images are in that folder, each file lands beside its image, where labelling tools look for it.
    """
    paths, target = [absolute(image.path) for image in dataset.images], absolute(target)
    if all(path.is_relative_to(target) and not archives.container_of(path) for path in paths):
        paths = [path.relative_to(target) for path in paths]
    else:
        paths = _from_common_folder(paths)
    # a.jpg and a.png would share a file, and an image named classes.png would take that of the class names.
    files = [path.with_name(path.stem + suffix) for path in paths]
    uses = Counter(folded(str(file)) for file in files)
    return [
        file if uses[folded(str(file))] == 1 and not is_class_list(file) else Path(f"{path}{suffix}")
        for path, file in zip(paths, files, strict=True)
    ]


class SeriesFile(NamedTuple):
    image: LabelledImage
    """With the marks of this series alone."""
    series: int
    path: Path


def series_files(dataset: Dataset, target: Path, suffix: str) -> list[SeriesFile]:
    """As `label_files`, for tools that open each series of a file as an image of its own."""
    files = []
    for image, path in zip(dataset.images, label_files(dataset, target, suffix), strict=True):
        count = len(image.opened.series) if image.opened else 1
        marks = defaultdict(list)
        for mark in image.marks:
            marks[mark.plane.series if mark.plane else 0].append(mark)
        for series in range(count):
            name = path.name.removesuffix(suffix) + series_ending(series) * (count > 1) + suffix
            files.append(SeriesFile(image.with_marks(marks[series]), series, path.with_name(name)))
    return files


def _from_common_folder(images: list[Path]) -> list[Path]:
    paths = list(map(absolute, images))
    try:
        common = os.path.commonpath([path.parent for path in paths])
    except ValueError as error:
        raise EquisvmError("The images are on several drives. Write those of each drive apart.") from error
    return [path.relative_to(common) for path in paths]
