"""The VGG Image Annotator: the JSON, CSV and project files of versions 1 and 2, and the projects of 3."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from equisvm.files import fields
from equisvm.io.collector import Collector
from equisvm.io.documents import read_json
from equisvm.io.formats.records import has_columns, records
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import LINES, Sheet, Tag

Region = tuple[str, list[Any], dict[str, Any]]
"""The kind of shape, its numbers, and its attributes."""

_COLUMNS = ("filename", "regionshapeattributes", "regionattributes")
_NUMBERS = {"rect": "x y width height", "circle": "cx cy r", "ellipse": "cx cy rx ry theta", "point": "cx cy"}
_KINDS_OF_3 = {
    1: "point",
    2: "rect",
    3: "circle",
    4: "ellipse",
    7: "polygon",
    8: "extreme",
    9: "extreme circle",
}


def recognise(glance: Glance) -> Guess | None:
    if glance.suffix != ".json":
        return Guess("via") if has_columns(glance.start, _COLUMNS) else None
    is_via = glance.has("shape_attributes", "_via_img_metadata", "fid_list")
    return Guess("via") if is_via or (glance.has("file_attributes") and glance.has("regions")) else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        images = (
            _from_json(read_json(source))
            if source.suffix.lower() == ".json"
            else _from_table(source, collector)
        )
        field = _class_field([each[2] for regions in images.values() for each in regions], collector)
        for name, regions in collector.numbered(images.items(), "image"):
            sheet = collector.named(name)
            for kind, values, attributes in collector.numbered(regions, "region"):
                tag = collector.tag(_text(attributes.get(field)))
                if sheet is not None:
                    _add(sheet, tag, kind, fields.numbers(values))


def _from_table(source: Path, collector: Collector) -> dict[str, list[Region]]:
    images: dict[str, list[Region]] = {}
    for row in records(source, _COLUMNS, collector.cursor):
        shape, attributes = (json.loads(row[column] or "{}") for column in _COLUMNS[1:])
        images.setdefault(row["filename"], []).extend([_region(shape, attributes)] if shape else [])
    return images


def _from_json(document: Any) -> dict[str, list[Region]]:
    if "view" in document and "metadata" in document:
        return dict(_from_version_3(document))
    return {
        image["filename"]: [
            _region(each["shape_attributes"], each["region_attributes"]) for each in _items(image["regions"])
        ]
        for image in _items(
            document.get("_via_img_metadata", document) if isinstance(document, dict) else document
        )
    }


def _items(items: Any) -> list[Any]:
    return list(filter(None, items.values() if isinstance(items, dict) else items))


def _region(shape: dict[str, Any], attributes: dict[str, Any]) -> Region:
    if "all_points_x" in shape:
        corners = zip(shape["all_points_x"], shape["all_points_y"], strict=True)
        return shape["name"], [value for corner in corners for value in corner], attributes
    return (
        shape["name"],
        [({"theta": 0} | shape)[key] for key in _NUMBERS.get(shape["name"], "").split()],
        attributes,
    )


def _from_version_3(project: dict[str, Any]) -> Iterator[tuple[str, list[Region]]]:
    regions: dict[str, list[Region]] = {view: [] for view in project["view"]}
    for entry in (entry for entry in project["metadata"].values() if entry["xy"]):
        attributes = {}
        for key, value in entry["av"].items():
            attribute = project["attribute"][key]
            attributes[attribute["aname"]] = (attribute.get("options") or {}).get(str(value), value)
        regions[str(entry["vid"])].append(
            (_KINDS_OF_3.get(entry["xy"][0], "line"), entry["xy"][1:], attributes)
        )
    for view, own in regions.items():
        file = project["file"][str(project["view"][view]["fid_list"][0])]
        yield file["fname"] or file["src"], own


def _class_field(attributes: list[dict[str, Any]], collector: Collector) -> str:
    names = list(dict.fromkeys(name for own in attributes for name, value in own.items() if value))
    if collector.label_field is not None:
        return fields.chosen_field(names, collector.label_field)
    # VIA's own template has `name` for a remark on one object, beside `type`.
    field = fields.find_field(names, fields.LABEL_FIELDS) or (names[0] if len(names) == 1 else None)
    collector.note_unused_fields([] if field else names)
    return field or ""


def _text(value: Any) -> Any:
    """Check boxes give the names that are ticked."""
    return ", ".join(name for name, ticked in value.items() if ticked) if isinstance(value, dict) else value


def _add(sheet: Sheet, tag: Tag, kind: str, values: list[float]) -> None:
    match kind, values:
        case "point", _:
            sheet.mark(tag, values)
        case "rect", [left, top, width, height]:
            sheet.box(tag, (left, top, left + width, top + height))
        case "circle", [x, y, radius]:
            sheet.ellipse(tag, (x, y), (radius, radius))
        case "ellipse", [x, y, first, second, *theta]:
            sheet.ellipse(tag, (x, y), (first, second), fields.degrees_of(sum(theta)))
        case "polygon", _:
            sheet.polygon(tag, values)
        case "extreme", _:
            sheet.box_around(tag, values)
        case _:
            sheet.skip(LINES if kind.endswith("line") else f"shapes of the kind {kind!r}")
