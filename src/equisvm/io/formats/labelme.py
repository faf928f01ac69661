"""LabelMe, and X-AnyLabeling with its rotated boxes and four-point rectangles: one JSON file an image."""

import math
from pathlib import Path
from typing import Any

from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset
from equisvm.io.documents import read_json, write_json
from equisvm.io.fields import field_key, rounded
from equisvm.io.folders import relative_name
from equisvm.io.naming import label_files
from equisvm.io.sheet import LINES, Sheet, Tag, vertices


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        document = read_json(source)
        shapes = document["shapes"]
        size = (document.get("imageWidth"), document.get("imageHeight"))
        sheet = collector.beside([document.get("imagePath") or ""], size)
        for shape in collector.numbered(shapes or (), "shape"):
            flags = shape.get("flags") or {}
            ignore = shape.get("difficult") or flags.get("ignore") or flags.get("difficult")
            tag = collector.tag(shape.get("label"), ignore, shape.get("score"))
            if sheet is not None:
                add_shape(sheet, tag, shape)


def add_shape(sheet: Sheet, tag: Tag, shape: dict[str, Any]) -> None:
    points = vertices(shape["points"])
    match field_key(shape.get("shape_type") or "polygon"):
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
            "shapes": [_shape(annotation) for annotation in image.annotations],
            "imagePath": relative_name(image.path, (target / file).parent),
            "imageData": None,
            "imageHeight": image.height,
            "imageWidth": image.width,
        }
        write_json(draft / file, document, indent=2)


def _shape(annotation: Annotation) -> dict[str, Any]:
    """A rotated box is a polygon, which both LabelMe and X-AnyLabeling open."""
    points = vertices(annotation.xyxy) if annotation.is_plain_box else annotation.outline()
    shape = {
        "label": annotation.label,
        "points": [rounded(point) for point in points.tolist()],
        "group_id": None,
        "description": "",
        "shape_type": "rectangle" if annotation.is_plain_box else "polygon",
        "flags": {"ignore": True} if annotation.ignore else {},
    }
    return shape if annotation.score is None else shape | {"score": float(annotation.score)}
