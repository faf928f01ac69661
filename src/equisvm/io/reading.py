"""From a folder or a file in any format to a data set."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.folders import absolute, is_clutter, is_image, walk
from equisvm.io.collector import Collector
from equisvm.io.dataset import Dataset
from equisvm.io.faults import faults_of, shown_path
from equisvm.io.formats import FORMATS, READABLE, format_name
from equisvm.io.formats.yolo_names import YAML_SUFFIXES
from equisvm.io.pairing.finder import ImageFinder
from equisvm.io.pairing.selection import Only, Selection
from equisvm.io.survey import Choice, choose_in_folder, files_of, format_of_file, with_archives

PathLike = str | os.PathLike[str]


def read_dataset(
    path: PathLike,
    *,
    format: str | None = None,
    images: PathLike | None = None,
    layer: str | None = None,
    label_field: str | None = None,
    only: Only | None = None,
) -> Dataset:
    """Read labelled images, from the files of any labelling tool that the manual lists.

    No pixels are decoded: an image is opened only to learn its size and that it is whole.

    Parameters
    ----------
    path
        A folder, a ZIP of one, or one annotation file.
    format
        The name of the format, for when the files leave it in doubt.
    images
        The folder of the images, or the raster under a map layer, if it is not with the labels.
    layer
        The layer to read, where there are several.
    label_field
        The column of a table or a layer that holds the class.
    only
        The names of the images to read, or a text file that lists them, one a line.

    Raises
    ------
    EquisvmError
        If a file cannot be used. The message names it and the cause.
    """
    return read_without(
        path, (), format=format, images=images, layer=layer, label_field=label_field, only=only
    )


def read_without(
    path: PathLike,
    not_labels: Iterable[PathLike],
    *,
    format: str | None = None,
    images: PathLike | None = None,
    layer: str | None = None,
    label_field: str | None = None,
    only: Only | None = None,
    among: Sequence[Path] = (),
) -> Dataset:
    """`read_dataset`, passing over files of the folder that the caller knows to be something else.

    `among` are the images that names are looked for in, if not those around the labels.
    """
    for given in (path, images):
        if given is not None and not os.path.exists(given):  # noqa: PTH110
            raise EquisvmError(f"{given} does not exist.")
    data = absolute(Path(path))
    format = None if format is None else format_name(format, READABLE)
    folder = data if data.is_dir() else data.parent
    given_images = None if images is None else absolute(Path(images))
    selection = None if only is None else Selection(only)
    if data.is_dir() or data.suffix.lower() in YAML_SUFFIXES:
        files = with_archives(files_of(data, [absolute(Path(other)) for other in not_labels]), format)
        finder = ImageFinder(folder, given_images, files)
        choice = choose_in_folder(data, files, finder, format if data.is_dir() else "yolo", layer)
    elif archives.is_zip(data) and (files := with_archives([data], format)) != [data]:
        finder = ImageFinder(folder, given_images, files if any(map(is_image, files)) else list(walk(folder)))
        choice = choose_in_folder(data, files, finder, format, layer)
    else:
        files = sorted(file for file in folder.iterdir() if not is_clutter(file.name))
        finder = ImageFinder(folder, given_images)
        choice = Choice(format or format_of_file(data), [data])
    if among:
        finder.search_among(among)
    _check_options(choice.format, data, layer, label_field)
    collector = Collector(
        folder, finder, files, selection, layer, label_field, FORMATS[choice.format].has("stored")
    )
    for note in choice.notes:
        collector.note(note)
    reader = FORMATS[choice.format].module
    with faults_of(collector.cursor):
        reader.read(
            [*choice.sources, data] if data.suffix.lower() in YAML_SUFFIXES else choice.sources, collector
        )
    return collector.dataset(choice.format)


def _check_options(format: str, data: Path, layer: str | None, label_field: str | None) -> None:
    if layer is not None and not FORMATS[format].has("map"):
        raise EquisvmError(
            f"{shown_path(data)} is in the {format} format, which has no layers: leave out --layer."
        )
    if label_field is not None and not FORMATS[format].has("fields"):
        raise EquisvmError(
            f"{shown_path(data)} is in the {format} format, which has no fields: leave out --label-field."
        )
