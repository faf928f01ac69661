"""Exports: the corrected objects in the format of a tool, and the count of each image."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from equisvm.detection.progress import Progress
from equisvm.detection.search.outputs import COUNTS
from equisvm.errors import EquisvmError
from equisvm.files.folders import RESULTS
from equisvm.images.image import PLACE_COLUMNS
from equisvm.images.series import Plane
from equisvm.io.dataset import Dataset
from equisvm.io.formats import FORMATS
from equisvm.io.replacing import Writer
from equisvm.io.spreadsheet import write_rows
from equisvm.io.writing import DETECTIONS, files_written, write_dataset
from equisvm.labelling.folder import Listing
from equisvm.labelling.jobs import Outcome
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.marks import BOX, OUTLINE, POINT
from equisvm.labelling.results.counts import NOT_SEARCHED, Count, FileCount
from equisvm.labelling.results.measuring import measured
from equisvm.labelling.results.models import Models
from equisvm.labelling.results.shelf import Shelf

TOOLS = {
    "csv": "Excel, R or Prism (CSV)",
    "imagej": "Fiji or ImageJ (ROIs)",
    "qupath": "QuPath",
    "napari": "napari",
    "masks": "Cellpose or StarDist (masks)",
    "gpkg": "QGIS (GeoPackage)",
    "shapefile": "ArcGIS (Shapefile)",
    "geojson": "Web maps (GeoJSON)",
    "kml": "Google Earth (KML)",
    "cvat": "CVAT",
    "labelme": "LabelMe",
    "coco": "COCO",
    "voc": "labelImg (Pascal VOC)",
    "yolo": "YOLO",
    "dota": "DOTA",
}
_COUNTS, _ABOUT = "counts.csv", "about.txt"
_WRITER = Writer("an export")


def formats_for(document: Document, listing: Listing) -> dict[str, str]:
    """Those that can hold this folder's objects, with the names of their tools."""
    found = {label for run in document.work.runs for label in run.classes.values()}
    kinds = {
        document.kinds[label] for label in document.work.names if document.marks_of(label) or label in found
    }
    has_stacks = any(picture.plane for picture in listing.usable.values())

    def can_work(name: str) -> bool:
        if POINT in kinds and not FORMATS[name].has("points"):
            return False
        if FORMATS[name].has("map"):
            return name in _map_formats(listing)
        return not ((name == "masks" and BOX in kinds) or (name in ("yolo", "dota") and has_stacks))

    return {name: tool for name, tool in TOOLS.items() if can_work(name)}


def export(count: Count, shelf: Shelf, models: Models, format: str | None, progress: Progress) -> Outcome:
    """Into a new folder. With no format, the counts alone."""
    if count.loaded.fault:
        raise EquisvmError(count.loaded.fault)
    if format and format not in formats_for(count.document, count.listing):
        raise EquisvmError(f"This folder's objects cannot be written as {format}.")
    # An image without a file of labels is not searched. With an empty one, it would pass for empty.
    files = [file for file in count.files if file.status != NOT_SEARCHED or any(file.marked)]
    if not files:
        raise EquisvmError("There is nothing to export yet. Mark some objects, or count all images.")
    data = measured(count, files, progress) if format else None
    name, notes, parts = shelf.unused("export"), _notes(count), list[Path]()
    folder = shelf.path(name)
    if data and format:
        parts, losses = _write_objects(data, count, models, folder / "objects", format)
        notes += losses
    with COUNTS.file(folder / _COUNTS) as draft:
        rows = list(_rows(count))
        header = list(dict.fromkeys(column for row in rows for column in row if column not in PLACE_COLUMNS))
        header += [column for column in PLACE_COLUMNS if any(column in row for row in rows)]
        write_rows(draft, header, [[row.get(column) for column in header] for row in rows])
    with _WRITER.file(folder / _ABOUT) as draft:
        draft.write_text("\n".join([count.origin(), *notes, ""]), encoding="utf-8", errors="replace")
    download = folder / _COUNTS if not format else parts[0] if format == "csv" else _zipped(folder, parts)
    return Outcome(f"Downloaded, with a copy in {RESULTS}/{name}:", notes, f"exports/{name}/{download.name}")


def _notes(count: Count) -> list[str]:
    notes = [*(f"Out of date: {reason}" for reason in count.reasons()), *count.notes()]
    if count.unsearched:
        notes.append(f"An image that is {NOT_SEARCHED} has its marks, and no count.")
    if count.overlapping:
        notes.append("The photographs overlap, so their counts must not be added up.")
    return [*notes, "No audit has corrected these counts."]


def _write_objects(
    data: Dataset, count: Count, models: Models, path: Path, format: str
) -> tuple[list[Path], list[str]]:
    """Gives the files that are worth sharing, and what the format cannot hold."""
    chosen = FORMATS[format]
    path = path if chosen.writes_folder else path.with_suffix(str(chosen.writes))
    if format == "csv":
        data = _with_origin(data, count)
    elif format in ("coco", "voc"):
        # These state each image's whole path, which would tell where the user keeps their files.
        data = replace(data, images=tuple(replace(each, path=Path("/", each.name)) for each in data.images))
    by_hand = sum(marked.total() for file in count.files for marked in file.marked)
    made = (models.provenance(count.run) if count.run else {}) | {
        "threshold": count.threshold,
        "by_hand": by_hand,
    }
    losses = write_dataset(data, path, format, replace(DETECTIONS, provenance=made))
    shapes = [shape for image in data.images for shape in image.annotations]
    if OUTLINE in count.document.kinds.values() and format == "masks":
        boxed = sum(shape.polygon is None for shape in shapes)
        losses += [f"{boxed:,} objects have only a box, and are rectangles in the masks."] * bool(boxed)
    # YOLO's settings name folders of this machine.
    return [
        file for file in files_written(data, path, format) if file.is_file() and file.suffix != ".yaml"
    ], losses


def _with_origin(data: Dataset, count: Count) -> Dataset:
    origin = count.columns()
    images = (
        image.with_marks(replace(each, measures={**each.measures, **origin}) for each in image.marks)
        for image in data.images
    )
    return replace(data, images=tuple(images), columns=(*data.columns, *origin))


def _rows(count: Count) -> Iterator[dict[str, object]]:
    """For each image and class, and for each series and time if there are such."""
    work, origin = count.document.work, count.columns()
    groups = {each.id: {"group": each.group, "replicate": each.replicate} for each in work.files}
    for file in count.files:
        for plane, (tallies, marked) in _over_the_depths(file, count.threshold).items():
            for label, name in work.names.items():
                yield {
                    "image": file.first.name,
                    "label": name,
                    "count": None if file.status == NOT_SEARCHED else tallies[label],
                    "marked": marked[label],
                    "status": file.status,
                    **origin,
                    **{column: value for column, value in groups[file.first.file_id].items() if value},
                    **file.first.file.columns_of(plane),
                }


def _over_the_depths(file: FileCount, threshold: float) -> dict[Plane, tuple[Counter[str], Counter[str]]]:
    """The objects of each class, and those of them that are marks."""
    sums: dict[Plane, tuple[Counter[str], Counter[str]]] = {}
    for objects, tallies, marked in zip(file.planes, file.tallies(threshold), file.marked, strict=True):
        own = sums.setdefault((objects.picture.plane or Plane()).all_depths, (Counter(), Counter()))
        own[0].update(tallies)
        own[1].update(marked)
    return sums


def _zipped(folder: Path, parts: list[Path]) -> Path:
    with (
        _WRITER.file(folder / "objects.zip") as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for file in (*parts, folder / _COUNTS, folder / _ABOUT):
            archive.write(file, file.relative_to(folder))
    return folder / "objects.zip"


@lru_cache(maxsize=1)
def _map_formats(listing: Listing) -> tuple[str, ...]:
    images = [own[0].file for own in listing.files.values()]
    if not (
        all(image.is_georeferenced for image in images) and find_spec("rasterio") and find_spec("pyogrio")
    ):
        return ()
    places = [image.georeference for image in images]
    is_on_earth = all(place and place.is_on_earth for place in places)
    return ("gpkg", "shapefile") * all(places) + ("geojson", "kml") * is_on_earth
