"""Which format a file is in, from a glance at its content."""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from equisvm.errors import EquisvmError
from equisvm.io import fields
from equisvm.io.documents import read_json, read_start, read_text
from equisvm.io.faults import shown_path
from equisvm.io.formats import lines
from equisvm.io.formats.table_layout import find_layout
from equisvm.io.formats.xml_files import root_tag

_XML_ROOTS = {"annotation": "voc", "annotations": "cvat", "dataset": "imglab"}
_QUPATH_MARKS = re.compile(
    r'"(?:(?:objectType|object_type)"\s*:\s*"(?:annotation|detection|cell|tile|tmaCore|tma_core|root)"'
    r'|classification"\s*:\s*\{|isLocked"|PathAnnotationObject")'
)


class Guess(NamedTuple):
    format: str
    sure: bool = True
    """A file that may well be something other than labels is read only if the folder holds nothing better."""


def recognise(path: Path) -> Guess | None:
    """None for a file that holds no labels. One that is too damaged to tell is an error."""
    match path.suffix.lower():
        case ".json" | ".geojson":
            return _json(path)
        case ".xml":
            name = _XML_ROOTS.get(root_tag(path))
            return None if name is None else Guess(name)
        case ".txt":
            return _text(path)
        case ".csv" | ".tsv":
            return _table(read_text(path))
        case ".zip":
            return _archive(path)
        case ".roi":
            return Guess("imagej")
        case ".gpkg":
            return Guess("gpkg")
        case ".shp":
            return Guess("shapefile")
    return None


def _json(path: Path) -> Guess | None:
    """By its keys, so that a large file is parsed only once and a cut-off one is still known."""
    text = read_text(path)

    def has(*keys: str) -> bool:
        return any(re.search(rf'"{key}"\s*:', text) for key in keys)

    if has("shapes") and has("imagePath", "points") and not has("tracks"):  # CVAT's backups have tracks.
        return Guess("labelme")
    if re.search(r'"type"\s*:\s*"Feature(Collection)?"', text):
        is_qupath = _QUPATH_MARKS.search(text) and not has("crs")
        return Guess("qupath" if is_qupath else "geojson", sure=has("geometry"))
    if has("images") and has("file_name", "categories", "annotations"):
        return Guess("coco", sure=has("annotations"))
    if has("from_name", "original_width", "was_cancelled", "annotation_id"):
        return Guess("label-studio")
    if has("image", "imagefilename") and has("annotations", "annotation") and not has("data"):
        return Guess("createml", sure=has("coordinates"))
    read_json(path)
    return None


def _text(path: Path) -> Guess | None:
    if lines.is_class_list(path):
        return None
    start = read_start(path)
    if lines.DOTA_HEADER.match(start):
        return Guess("dota")
    line = next(filter(lines.words, start.splitlines()), "")
    parts = lines.words(line)
    count = lines.leading_numbers(parts)
    if count >= 8 and _is_dota(line, parts, count):
        return Guess("dota")
    if count == len(parts) >= 5:
        return Guess("yolo")
    return _table(start) if re.search("min|left|width", start[:4096], re.IGNORECASE) else None


def _is_dota(line: str, parts: list[str], count: int) -> bool:
    """Four corners before a name, or in pixels before nothing or before a class number and a difficulty."""
    if count < len(parts):
        return count == 8
    # VisDrone and MOT also have 8 and 10 numbers on a line, with only commas between them.
    return count in (8, 10) and len(line.split()) > 1 and max(fields.numbers(parts[1:7])) > 2


def _table(text: str) -> Guess | None:
    """Measurements, flight logs and detections are tables too, and are often saved among the labels."""
    layout = find_layout(text)
    if layout is None:
        return None
    names_images = layout.column(fields.IMAGE_FIELDS) is not None
    return Guess(
        "csv", names_images and layout.shape != "point" and layout.column(fields.SCORE_FIELDS) is None
    )


def _archive(path: Path) -> Guess | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return (
                Guess("imagej") if any(name.lower().endswith(".roi") for name in archive.namelist()) else None
            )
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise EquisvmError(f"{shown_path(path)} is not a ZIP file, or is cut off.") from error
