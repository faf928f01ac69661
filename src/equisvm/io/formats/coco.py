"""COCO: one JSON file of images, categories and annotations."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset
from equisvm.io.documents import read_json, write_json
from equisvm.io.fields import class_name, flag, number, numbers, rounded
from equisvm.io.folders import absolute
from equisvm.io.naming import portable_names
from equisvm.io.sheet import Sheet, Tag


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        document = read_json(source)
        if not isinstance(document, dict):
            raise ValueError(
                'a COCO file is an object with "images" and "annotations". A list has no file names.'
            )
        if "annotations" not in document:
            collector.skip("COCO files that only list images")
            continue
        names = _class_names(document.get("categories") or ())
        collector.declare(names.values())
        sheets = _sheets(document, collector)
        for entry in collector.numbered(document["annotations"] or (), "annotation"):
            if "caption" in entry and "bbox" not in entry:
                continue
            category = entry.get("category_id")
            label = None if category is None else collector.name_of(_id(category), names)
            tag = collector.tag(label, _is_ignored(entry), entry.get("score"))
            image = _id(entry["image_id"])
            if image not in sheets:
                collector.skip("annotations of an image id that the file does not list")
            elif (sheet := sheets[image]) is not None:
                _add(sheet, tag, entry)


def _id(value: Any) -> str:
    """Scripts write the same id as 1, 1.0 and "1"."""
    return str(value) if isinstance(value, int) else class_name(value)


def _class_names(categories: Iterable[dict[str, Any]]) -> dict[str, str]:
    names: dict[str, str] = {}
    for category in categories:
        _enter(names, _id(category["id"]), class_name(category.get("name", category["id"])))
    return names


def _enter(names: dict[str, str], key: str, name: str) -> None:
    """Files that were merged without new ids use one id for two things."""
    if names.setdefault(key, name) != name:
        raise ValueError(f"{names[key]} and {name} have the same id, {key}.")


def _sheets(document: dict[str, Any], collector: Collector) -> dict[str, Sheet | None]:
    sheets: dict[str, Sheet | None] = {}
    names: dict[str, str] = {}
    for image in collector.numbered(document["images"], "image"):
        key, name = _id(image["id"]), image.get("file_name") or image.get("coco_url")
        if not name:
            raise ValueError("'file_name' is missing.")
        _enter(names, key, name)
        if key not in sheets:
            sheets[key] = collector.named(
                name, (image.get("width"), image.get("height")), elsewhere=image.get("path")
            )
    return sheets


def _is_ignored(entry: dict[str, Any]) -> bool:
    return flag(entry.get("ignore")) or flag(entry.get("iscrowd"))


def _is_one_click(entry: dict[str, Any]) -> bool:
    """COCO has no points, so tools export one as a single keypoint with an empty box."""
    return len(entry.get("keypoints") or ()) == 3 and not any(numbers((entry.get("bbox") or ())[2:]))


def _add(sheet: Sheet, tag: Tag, entry: dict[str, Any]) -> None:
    outline = entry.get("segmentation")
    # A mask in run lengths is an object, alone or in a list.
    parts = [part for part in outline if not isinstance(part, dict)] if isinstance(outline, list) else []
    if parts and not isinstance(parts[0], list):
        parts = [parts]
    if not parts and _is_one_click(entry):
        sheet.mark(tag, entry["keypoints"][:2])
        return
    if not entry.get("bbox"):
        if parts:
            sheet.polygons(tag, parts)
        else:
            sheet.skip("annotations with neither a box nor a polygon")
        return
    if len(entry["bbox"]) != 4:
        raise ValueError(f"a bbox is left, top, width and height, but this has {len(entry['bbox'])} values.")
    left, top, width, height = numbers(entry["bbox"])
    xyxy = (left, top, left + width, top + height)
    attributes = entry.get("attributes")
    rotation = number(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
    if rotation:
        sheet.turned_box(tag, xyxy, rotation)
        return
    try:
        sheet.polygons(tag, parts, xyxy)
    except (ValueError, TypeError):  # The box is what counts, and mask converters leave broken outlines.
        sheet.box(tag, xyxy)


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    category_ids = {name: count for count, name in enumerate(dataset.classes, 1)}
    images = []
    annotations: list[dict[str, Any]] = []
    for image_id, (image, name) in enumerate(zip(dataset.images, portable_names(dataset), strict=True), 1):
        size = {"width": image.width, "height": image.height}
        images.append({"id": image_id, "file_name": name, **size, "path": absolute(image.path).as_posix()})
        for annotation in image.annotations:
            ids = {
                "id": len(annotations) + 1,
                "image_id": image_id,
                "category_id": category_ids[annotation.label],
            }
            annotations.append(ids | _entry(annotation))
    categories = [{"id": count, "name": name, "supercategory": ""} for name, count in category_ids.items()]
    write_json(
        draft,
        {"info": {}, "licenses": [], "categories": categories, "images": images, "annotations": annotations},
    )


def _entry(annotation: Annotation) -> dict[str, Any]:
    left, top, right, bottom = annotation.xyxy
    entry = {
        "bbox": rounded([left, top, right - left, bottom - top]),
        "area": round(float((right - left) * (bottom - top)), 3),
        "segmentation": [] if annotation.is_plain_box else [rounded(annotation.outline().ravel())],
        "iscrowd": int(annotation.ignore),
    }
    return entry if annotation.score is None else entry | {"score": float(annotation.score)}
