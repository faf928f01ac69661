"""From a data set to the files of any format, written whole or not at all."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from equisvm.errors import EquisvmError, import_extra
from equisvm.io.atomic import check_writable, whole_file, whole_folder
from equisvm.io.dataset import Dataset
from equisvm.io.faults import faults_of
from equisvm.io.format_names import WRITABLE, format_name
from equisvm.io.formats import coco, cvat, dota, gis, labelme, qupath, table, voc, yolo
from equisvm.io.images.raster import open_header


class _Writer(NamedTuple):
    write: Callable[[Dataset, Path, Path], None]
    """Takes the data set, the path to write, and the path where that will end up."""
    suffix: str | None
    """None for a folder of files."""
    needs: tuple[str, ...] = ()
    """The modules of the geo extra that it uses."""


_WRITERS = {
    "csv": _Writer(table.write, ".csv"),
    "coco": _Writer(coco.write, ".json"),
    "cvat": _Writer(cvat.write, ".xml"),
    "geojson": _Writer(gis.write_geojson, ".geojson", ("rasterio",)),
    "gpkg": _Writer(gis.write_gpkg, ".gpkg", ("rasterio", "pyogrio", "shapely")),
    "voc": _Writer(voc.write, None),
    "yolo": _Writer(yolo.write, None),
    "dota": _Writer(dota.write, None),
    "labelme": _Writer(labelme.write, None),
    "qupath": _Writer(qupath.write, None),
}


def check_output(
    path: str | os.PathLike[str], format: str | None = None, *, images: Iterable[Path] = ()
) -> str:
    """Refuse now what `write_dataset` would refuse after the work, and give the name of the format."""
    format = _format_of(Path(path)) if format is None else format_name(format, WRITABLE)
    writer = _WRITERS[format]
    for module in writer.needs:
        import_extra(module, "geo", f"Writing {format}")
    check_writable(path, folder=writer.suffix is None)
    for image in images if writer.needs else ():
        try:
            raster = open_header(image)
        except EquisvmError:
            continue  # It is reported when its turn comes, and the other images go on.
        gis.georeference_for(raster, format)
    return format


def write_dataset(
    dataset: Dataset,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    scored: bool = False,
    oriented: bool = False,
) -> list[str]:
    """Write in the format that is named, or that the extension implies. Return warnings of what was lost.

    `scored` says that these are detections, whose CSV has other columns. `oriented` adds the rotated box.
    """
    target, format = Path(path), check_output(path, format)
    used = (annotation.label for image in dataset.images for annotation in image.annotations)
    dataset = replace(dataset, classes=tuple(dict.fromkeys([*dataset.classes, *used])))
    writer = _WRITERS[format]
    whole = whole_folder if writer.suffix is None else whole_file
    with whole(target) as draft, faults_of(f"{target} cannot be written"):
        if format == "csv" and scored:
            table.write_detections(dataset, draft, oriented)
        else:
            writer.write(dataset, draft, target)
    return _losses(dataset, format)


def _format_of(path: Path) -> str:
    by_suffix = {writer.suffix: name for name, writer in _WRITERS.items() if writer.suffix is not None}
    if path.suffix.lower() not in by_suffix:
        raise EquisvmError(
            f"The name {path} does not say which format to write. End it with {', '.join(by_suffix)}, "
            f"or give --to with one of: {', '.join(WRITABLE)}."
        )
    return by_suffix[path.suffix.lower()]


def _losses(dataset: Dataset, format: str) -> list[str]:
    warnings = []
    if points := sum(len(image.points) for image in dataset.images):
        warnings.append(f"skipped points, which have no size ({points}). `train --object-size` can use them.")
    ignored = sum(annotation.ignore for image in dataset.images for annotation in image.annotations)
    if ignored and format == "yolo":
        warnings.append(f"YOLO cannot mark an object as ignored, so those ({ignored}) are now ordinary ones.")
    return warnings
