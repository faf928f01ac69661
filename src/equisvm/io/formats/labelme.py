"""LabelMe, and X-AnyLabeling with its rotated boxes and four-point rectangles: one JSON file an image."""

import base64
import math
from pathlib import Path
from typing import Any

from equisvm import boxes
from equisvm.files.fields import field_key, rounded
from equisvm.files.folders import relative_name
from equisvm.io import outlines
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, Point
from equisvm.io.documents import read_json, write_json
from equisvm.io.naming import label_files
from equisvm.io.pairing.finder import Match
from equisvm.io.pairing.index import EXACT
from equisvm.io.pairing.spellings import path_parts
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import LINES, Sheet, Tag, vertices


def recognise(glance: Glance) -> Guess | None:
    is_backup = glance.has("tracks")  # CVAT's have shapes too.
    return (
        Guess("labelme")
        if glance.has("shapes") and glance.has("imagePath", "points") and not is_backup
        else None
    )


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        document = read_json(source)
        shapes = document["shapes"]
        size = (document.get("imageWidth"), document.get("imageHeight"))
        name = document.get("imagePath") or ""
        if document.get("imageData") and not collector.finder.beside(source, [name]) and source.is_file():
            held = source / (path_parts(name) or [f"{source.stem}.png"])[-1].lstrip(".")
            sheet = collector.sheet(Match((EXACT,), held), name, size)
        else:
            sheet = collector.beside([name], size)
        groups: dict[Any, list[tuple[Tag, dict[str, Any]]]] = {}
        for shape in collector.numbered(shapes or (), "shape"):
            flags = shape.get("flags") or {}
            ignore = shape.get("difficult") or flags.get("ignore") or flags.get("difficult")
            tag = collector.tag(shape.get("label"), ignore, shape.get("score"))
            tag = sheet.placed_by(tag, shape) if sheet else tag
            if shape.get("group_id") is not None and shape.get("shape_type") not in (
                "point",
                "points",
                "line",
                "linestrip",
            ):
                groups.setdefault((tag.label, shape["group_id"]), []).append((tag, shape))
            elif sheet is not None:
                add_shape(sheet, tag, shape)
        if sheet is not None:
            for pieces in groups.values():
                _add_group(sheet, pieces)


def _add_group(sheet: Sheet, pieces: list[tuple[Tag, dict[str, Any]]]) -> None:
    """Shapes of one label and group are the pieces of one object."""
    before = len(sheet.annotations)
    for tag, shape in pieces:
        add_shape(sheet, tag, shape)
    if len(added := sheet.annotations[before:]) > 1:
        del sheet.annotations[before:]
        sheet.box_around(pieces[0][0], [value for piece in added for value in piece.xyxy])


def add_shape(sheet: Sheet, tag: Tag, shape: dict[str, Any]) -> None:
    points = vertices(shape["points"])
    match field_key(shape.get("shape_type") or "polygon"):
        case "mask" if shape.get("mask"):
            box = boxes.enclosing(points).tolist()
            try:
                sheet.mask(tag, outlines.decoded_mask(base64.b64decode(shape["mask"])), box[:2], box)
            except ValueError:  # The box is what counts.
                sheet.box(tag, box)
        case "rectangle" | "mask":
            sheet.box_around(tag, points)
        case "polygon" | "rotation" | "quadrilateral" | "orientedrectangle":
            sheet.polygon(tag, points)
        case "circle":
            radius = math.dist(points[0], points[-1])
            sheet.ellipse(tag, points[0].tolist(), (radius, radius))
        case "point" | "points":
            sheet.mark(tag, points)
        case "line" | "linestrip":
            sheet.skip(LINES)
        case other:
            sheet.skip(f"shapes of the kind {other!r}")


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    for image, file in zip(dataset.images, label_files(dataset, target, ".json"), strict=True):
        document: dict[str, Any] = {
            "version": "5.4.1",
            "flags": {},
            "shapes": [_shape(mark) | image.place_of(mark) for mark in image.marks],
            "imagePath": relative_name(image.path, (target / file).parent),
            "imageData": None,
            "imageHeight": image.height,
            "imageWidth": image.width,
        }
        write_json(draft / file, document, indent=2)


def _shape(mark: Annotation | Point) -> dict[str, Any]:
    """A rotated box is a polygon, which both LabelMe and X-AnyLabeling open."""
    if isinstance(mark, Point):
        kind, points = "point", vertices([mark.x, mark.y])
    else:
        kind, points = (
            ("rectangle", vertices(mark.xyxy)) if mark.is_plain_box else ("polygon", mark.outline())
        )
    shape = {
        "label": mark.label,
        "points": [rounded(point) for point in points.tolist()],
        "group_id": None,
        "description": "",
        "shape_type": kind,
        "flags": {"ignore": True} if mark.ignore else {},
    }
    return shape if mark.score is None else shape | {"score": mark.score}
