"""COCO: one JSON file of images, categories and annotations."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.files.fields import class_name, flag, number, numbers, rounded
from equisvm.files.folders import relative_name
from equisvm.io import outlines
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, Point
from equisvm.io.documents import read_json, write_json
from equisvm.io.naming import portable_names
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import Sheet, Tag


def recognise(glance: Glance) -> Guess | None:
    is_coco = glance.has("images") and glance.has("file_name", "categories", "annotations")
    return Guess("coco", sure=glance.has("annotations")) if is_coco else None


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
                _add(sheet, sheet.placed_by(tag, entry), entry)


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
        if isinstance(outline, dict) and not tag.ignore:
            sheet.mask(tag, _mask(outline), xyxy=xyxy)
        else:
            sheet.polygons(tag, parts, xyxy)
    except (
        ValueError,
        TypeError,
        LookupError,
    ):  # The box is what counts, and mask converters leave broken outlines.
        sheet.box(tag, xyxy)


def _mask(coded: dict[str, Any]) -> np.ndarray:
    """Runs go down the columns. As text, each has five bits a letter, and is told from the last but one."""
    runs, (height, width) = coded["counts"], coded["size"]
    if isinstance(runs, str):
        letters, runs, value, shift = [ord(letter) - 48 for letter in runs], [], 0, 0
        for bits in letters:
            value, shift = value | (bits & 31) << shift, min(shift + 5, 64)
            if not bits & 32:
                runs.append(value - ((bits & 16) << shift - 4) + (runs[-2] if len(runs) > 2 else 0))
                value, shift = 0, 0
    return outlines.from_runs(runs, width, height).T


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    images = [
        {
            "id": count,
            "file_name": name,
            "width": image.width,
            "height": image.height,
            "path": relative_name(image.path, target.parent),
        }
        for count, (image, name) in enumerate(zip(dataset.images, portable_names(dataset), strict=True), 1)
    ]
    annotations = [{"id": count} | entry for count, entry in enumerate(_entries(dataset), 1)]
    clicked = {point.label for image in dataset.images for point in image.points}
    categories = [
        {"id": count, "name": name, "supercategory": ""}
        | ({"keypoints": ["centre"], "skeleton": []} if name in clicked else {})
        for count, name in enumerate(dataset.classes, 1)
    ]
    write_json(
        draft,
        {"info": {}, "licenses": [], "categories": categories, "images": images, "annotations": annotations},
    )


def write_results(dataset: Dataset, draft: Path, target: Path) -> None:
    """The bare list that `COCO.loadRes` takes. It makes a box of any outline that is left out."""
    kept = ("image_id", "category_id", "bbox", "score", "segmentation", "keypoints")
    entries = [{key: entry[key] for key in kept if entry.get(key, []) != []} for entry in _entries(dataset)]
    write_json(draft, [{"score": 1.0} | entry for entry in entries])


def _entries(dataset: Dataset) -> list[dict[str, Any]]:
    categories = {name: count for count, name in enumerate(dataset.classes, 1)}
    return [
        {"image_id": count, "category_id": categories[mark.label]} | _entry(mark) | image.place_of(mark)
        for count, image in enumerate(dataset.images, 1)
        for mark in image.marks
    ]


def _entry(mark: Annotation | Point) -> dict[str, Any]:
    left, top, right, bottom = mark.xyxy
    entry: dict[str, Any] = {"bbox": rounded([left, top, right - left, bottom - top])}
    if isinstance(mark, Point):
        entry |= {"area": 0.0, "segmentation": [], "keypoints": [*entry["bbox"][:2], 2], "num_keypoints": 1}
    else:
        entry["area"] = round(outlines.enclosed_area(mark.outline()), 3)
        entry["segmentation"] = [] if mark.is_plain_box else [rounded(mark.outline().ravel())]
    attributes = {"attributes": dict(mark.measures)} if mark.measures else {}
    stated = {"iscrowd": int(mark.ignore), "score": mark.score}
    return entry | {key: value for key, value in stated.items() if value is not None} | attributes
