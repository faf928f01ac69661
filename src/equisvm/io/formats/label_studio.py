"""Label Studio's JSON, JSON-MIN and CSV: a list of tasks, with shapes in percentages of the image."""

import base64
import io
import json
import math
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from equisvm.files.fields import number, optional_number
from equisvm.files.folders import is_image
from equisvm.images.source import check_decoded_size
from equisvm.io import outlines
from equisvm.io.collector import Collector
from equisvm.io.documents import read_json
from equisvm.io.formats.records import has_columns, records
from equisvm.io.pairing.claims import StatedSize
from equisvm.io.pairing.spellings import without_address
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import LINES, Sheet, Tag, vertices

Region = dict[str, Any]
_SHAPE_KEYS = ("x", "points", "rle", "vertices", "imageDataURL")
_COLUMNS = ("annotationid", "annotator")


def recognise(glance: Glance) -> Guess | None:
    if glance.suffix != ".json":
        return Guess("label-studio") if has_columns(glance.start, _COLUMNS) else None
    return (
        Guess("label-studio")
        if glance.has("from_name", "original_width", "was_cancelled", "annotation_id")
        else None
    )


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        document: Any = (
            read_json(source) if source.suffix.lower() == ".json" else _from_table(source, collector)
        )
        seen: set[str] = set()
        for task in collector.numbered(document if isinstance(document, list) else [document], "task"):
            if isinstance(task.get("task"), dict):  # Cloud storage holds one annotation a file.
                task = task["task"] | {"annotations": [task]}
            regions = _regions(task, collector) if "data" in task else _minimal_regions(task)
            if regions is None:
                collector.skip("tasks that nobody has annotated")
                continue
            reference = _reference(task.get("data", task))
            if reference in seen:
                collector.skip("further annotations of an image that is already labelled")
                continue
            seen.add(reference)
            sheet = collector.named(reference)
            for region in collector.numbered(regions, "region"):
                tag = collector.tag(_label(region), score=region.get("score"))
                if sheet is not None:
                    _check_proportions(sheet, (region.get("original_width"), region.get("original_height")))
                    _add(sheet, tag, region)


def _from_table(source: Path, collector: Collector) -> list[dict[str, Any]]:
    """Its rows are those of JSON-MIN, with JSON in the cells of the shapes."""
    rows = records(source, _COLUMNS, collector.cursor)
    return [
        {key: json.loads(cell) if re.match(r"\[\s*\{", cell) else cell for key, cell in row.items()}
        | {"annotation_id": row["annotationid"]}
        for row in rows
    ]


def _regions(task: dict[str, Any], collector: Collector) -> list[Region] | None:
    """The shapes of the accepted or the latest annotation. None if nobody has labelled the task."""
    done = [
        item
        for item in task.get("annotations") or task.get("completions") or ()
        if not item.get("was_cancelled")
    ]
    if not done:
        return None
    if len(done) > 1:
        collector.note("some tasks have several annotations: the ground truth is used, or else the latest")
    chosen = max(
        reversed(done), key=lambda item: (bool(item.get("ground_truth")), str(item.get("updated_at") or ""))
    )
    regions = [result | (result.get("value") or {}) for result in chosen["result"]]
    if len({(region.get("to_name"), region.get("item_index")) for region in filter(_is_shape, regions)}) > 1:
        raise ValueError("it labels several images at once. Only tasks of one image are read.")
    return _joined(regions)


def _minimal_regions(task: dict[str, Any]) -> list[Region] | None:
    lists = (value for value in task.values() if isinstance(value, list))
    regions = _joined([item for items in lists for item in items if isinstance(item, dict)])
    return regions if regions or task.get("annotation_id") else None


def _joined(results: list[Region]) -> list[Region]:
    """With the tools <Rectangle> and <Labels>, a shape and its label are two results in one place."""
    regions: dict[str, Region] = {}
    for result in filter(_is_shape, results):
        place = str([result.get(key) for key in ("id", "y", "width", "height", *_SHAPE_KEYS)])
        regions[place] = regions.get(place, {}) | result
    return list(regions.values())


def _is_shape(result: Region) -> bool:
    return any(key in result for key in _SHAPE_KEYS)


def _reference(data: dict[str, Any]) -> str:
    for value in (data.get("image"), *data.values()):
        if isinstance(value, str) and is_image(Path(without_address(value))):
            return value
    raise ValueError("its data names no image file.")


def _label(region: Region) -> Any:
    for key in (*(key for key in region if key.endswith("labels")), "choices"):
        if isinstance(region.get(key), list) and region[key]:
            return region[key][0]
    return None


def _check_proportions(sheet: Sheet, stated: StatedSize) -> None:
    """Percentages survive resizing, but not cropping or turning."""
    width, height = map(optional_number, stated)
    if width and height and abs(width * sheet.height / (height * sheet.width) - 1) > 0.02:
        raise ValueError(
            f"it was drawn on an image of {width:g} x {height:g}, but the file is "
            f"{sheet.width} x {sheet.height}. It was cropped, turned or replaced after it was labelled."
        )


def _add(sheet: Sheet, tag: Tag, region: Region) -> None:
    scale = (sheet.width / 100, sheet.height / 100)

    def pixels(across: str, down: str) -> tuple[float, float]:
        return number(region[across]) * scale[0], number(region[down]) * scale[1]

    degrees = number(region.get("rotation") or 0)
    if "points" in region:
        sheet.polygon(tag, vertices(region["points"]) * scale)
    elif "vertices" in region and region.get("closed"):
        sheet.polygon(tag, vertices([[each["x"], each["y"]] for each in region["vertices"]]) * scale)
    elif "rle" in region or "imageDataURL" in region:
        if "rle" in region:
            size = (
                int(region.get("original_height") or sheet.height),
                int(region.get("original_width") or sheet.width),
            )
            mask = _brush_mask(bytes(region["rle"]), size)
        else:
            mask = outlines.decoded_mask(base64.b64decode(region["imageDataURL"].rpartition(",")[2]))
        sheet.mask(
            tag,
            cv2.resize(mask.astype(np.uint8), (sheet.width, sheet.height), interpolation=cv2.INTER_NEAREST),
        )
    elif "x" not in region:
        sheet.skip(LINES)
    elif "radiusX" in region:
        sheet.ellipse(tag, pixels("x", "y"), pixels("radiusX", "radiusY"), degrees)
    elif "height" not in region:
        sheet.mark(tag, pixels("x", "y"))
    else:
        # The box is turned about its first corner, not its centre.
        (x, y), (width, height) = pixels("x", "y"), pixels("width", "height")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        cx, cy = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
        sheet.turned_box(tag, (cx - width / 2, cy - height / 2, cx + width / 2, cy + height / 2), degrees)


def _brush_mask(coded: bytes, size: tuple[int, int]) -> np.ndarray:
    """RGBA values in runs, packed bit by bit. Each run is of one value, or lists its own."""
    bits = io.StringIO("".join(f"{byte:08b}" for byte in coded))

    def take(count: int) -> int:
        return int(bits.read(count), 2)

    check_decoded_size("its mask", *size, 4)
    if len(coded) < 7 or take(32) != 4 * size[0] * size[1]:
        raise ValueError("its brush mask is not of the image's size.")
    values, at = np.zeros(4 * size[0] * size[1], np.uint8), 0
    word, lengths = take(5) + 1, [take(4) + 1 for _ in range(4)]
    while at < len(values):
        repeats, count = take(1), take(lengths[take(2)]) + 1
        values[at : at + count] = take(word) if repeats else [take(word) for _ in range(count)]
        at += count
    return values[3::4].reshape(size) > 127
