"""From a data set to the files of any format, written whole or not at all."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from equisvm.errors import EquisvmError, import_extra
from equisvm.images.image import Image
from equisvm.images.raster import open_header
from equisvm.io import stored_pixels
from equisvm.io.atomic import check_writable
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.faults import faults_of
from equisvm.io.formats import FOLDER, FORMATS, WRITABLE, format_name, short_names
from equisvm.io.naming import label_files, series_files
from equisvm.io.replacing import Writer

LABELS, DETECTIONS = Writer("labels"), Writer("detections")
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_NOT_IN_XML = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ud800-\\udfff\\ufffe\\uffff]")


def check_output(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    images: Iterable[Path | Image] = (),
    classes: Iterable[str] = (),
) -> str:
    """Refuse now what `write_dataset` would refuse after the work, and give the name of the format."""
    name = _format_of(Path(path)) if format is None else format_name(format, WRITABLE)
    chosen, images = FORMATS[name], list(images)
    for module in (
        ("rasterio", *(["pyogrio"] if name in ("gpkg", "shapefile") else [])) if chosen.has("map") else ()
    ):
        import_extra(module, "geo", f"Writing {name}")
    check_writable(path, folder=chosen.writes_folder)
    if name == "shapefile" and Path(path).suffix != ".shp":
        raise EquisvmError(f"{path}: the name of a Shapefile ends with .shp, in lower case.")
    names = [image.name if isinstance(image, Image) else str(image) for image in images]
    for text in filter(_NOT_IN_XML.search, [*names, *classes] if chosen.has("xml") else ()):
        raise EquisvmError(
            f"{path} cannot be written: XML cannot hold the name {text!a}, which has control characters or "
            "is not valid text. Rename it, or choose another format."
        )
    for image in images if chosen.has("map") else ():
        try:
            raster = open_header(image)
        except EquisvmError:
            continue  # It is reported when its turn comes, and the other images go on.
        chosen.module.georeference_for(raster, name)
    return name


def write_dataset(
    dataset: Dataset,
    path: str | os.PathLike[str],
    format: str | None = None,
    writer: Writer = LABELS,
) -> list[str]:
    """Write in the format that is named, or that the extension implies. Return warnings of what was lost."""
    used = (mark.label for image in dataset.images for mark in image.marks)
    dataset, target = replace(dataset, classes=tuple(dict.fromkeys([*dataset.classes, *used]))), Path(path)
    name = check_output(
        path, format, images=[image.opened or image.path for image in dataset.images], classes=dataset.classes
    )
    if any(image.points for image in dataset.images) and not any(
        image.annotations for image in dataset.images
    ):
        check_holds_points(name)
    chosen = FORMATS[name]
    if chosen.has("stored"):
        dataset = replace(dataset, images=tuple(map(_in_stored_pixels, dataset.images)))
    has_scores = name == "csv" and writer.kind == DETECTIONS.kind
    write = getattr(chosen.module, "write_detections" if has_scores else chosen.writer)
    whole = writer.folder if chosen.writes_folder else writer.file
    with whole(target) as draft, faults_of(f"{target} cannot be written"):
        write(dataset, draft, target)
    return _losses(dataset, name) + (short_names.notes(dataset) if name == "shapefile" else [])


def _in_stored_pixels(image: LabelledImage) -> LabelledImage:
    if (opened := image.opened) is None or not stored_pixels.is_turned(opened):
        return image
    return image.with_marks(stored_pixels.to_stored(mark, opened) for mark in image.marks)


def check_holds_points(format: str) -> None:
    if not FORMATS[format].has("points"):
        others = ", ".join(name for name in WRITABLE if FORMATS[name].has("points"))
        raise EquisvmError(f"{format} cannot hold points, and there is nothing else. Choose from: {others}.")


def files_written(dataset: Dataset, target: Path, format: str) -> list[Path]:
    """The files that writing would replace. It takes only the images of the data set."""
    chosen = FORMATS[format]
    if not chosen.writes_folder:
        target = target.resolve() if target.is_symlink() else target
        return list(map(target.with_suffix, _SHAPEFILE_PARTS)) if format == "shapefile" else [target]
    own, ending = getattr(chosen.module, "files", None), str(chosen.writes).removeprefix(FOLDER)
    if chosen.has("series") and not own:
        return [target / file.path for file in series_files(dataset, target, ending)]
    return [target / file for file in (own(dataset, target) if own else label_files(dataset, target, ending))]


def _format_of(path: Path) -> str:
    by_suffix = {
        str(FORMATS[name].writes): name for name in WRITABLE[::-1] if not FORMATS[name].writes_folder
    }
    if path.suffix.lower() not in by_suffix:
        raise EquisvmError(
            f"The name {path} does not say which format to write. End it with {', '.join(by_suffix)}, "
            f"or give --to with one of: {', '.join(WRITABLE)}."
        )
    return by_suffix[path.suffix.lower()]


def _losses(dataset: Dataset, format: str) -> list[str]:
    warnings, shapes = [], [shape for image in dataset.images for shape in image.annotations]
    if (points := sum(len(image.points) for image in dataset.images)) and not FORMATS[format].has("points"):
        warnings.append(f"skipped points, which {format} cannot hold ({points}).")
    if format in ("yolo", "masks", "napari") and (ignored := sum(shape.ignore for shape in shapes)):
        warnings.append(
            f"{format} cannot mark an object as ignored, so those ({ignored}) are now ordinary ones."
        )
    if format in ("masks", "napari") and len({shape.label for shape in shapes}) > 1:
        warnings.append(f"{format} cannot name the class of a shape, so all are now of one.")
    if format in ("yolo", "dota") and any(shape.plane for shape in shapes):
        warnings.append(
            f"{format} cannot name the plane of an object, so those of all planes are now together."
        )
    if partly := sum(
        any(areas is not None for areas in (image.done, *image.done_by_plane.values()))
        for image in dataset.images
    ):
        warnings.append(
            f"{format} cannot say that only a part of an image is labelled ({partly}). Train on it with "
            "--partly-labelled."
        )
    return warnings
