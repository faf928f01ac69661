"""The file that `equisvm label` keeps. docs/formats.md defines it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.files.fields import class_name, optional_number, rounded
from equisvm.images.series import Plane
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Point
from equisvm.io.documents import read_json
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import Sheet, Tag, ordered

FILE_NAME = "equisvm-labels.json"
JOURNAL_NAME = ".equisvm-labels.latest"
"""Beside a large file, the changes of the last seconds."""
VERSION_KEY, VERSION = "equisvm_labels", 2
_KEY = re.compile(r"(.*?)(?:#(\d+))?", re.DOTALL)
Entry = dict[str, Any]


def recognise(glance: Glance) -> Guess | None:
    return Guess("equisvm") if glance.path.name == FILE_NAME or f'"{VERSION_KEY}"' in glance.start else None


def read_document(path: Path) -> Entry:
    """In the layout of the present version."""
    document = read_json(path)
    if document[VERSION_KEY] > VERSION:
        raise ValueError("it is from a newer equisvm. Upgrade equisvm.")
    if document[VERSION_KEY] == 1:
        sizes = document.get("sizes", {})
        document["classes"] = [
            {"name": name, "size": sizes.get(name)} for name in document.get("classes", [])
        ]
    return document


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        document = read_document(source)
        if source.with_name(JOURNAL_NAME).exists():
            collector.note(
                f"{FILE_NAME} lacks the latest changes. To add them, open its folder with equisvm label"
            )
        sizes = {each["name"]: each.get("size") for each in document["classes"] if not each.get("is_gone")}
        collector.declare(sizes)
        for key, image in collector.numbered(document["images"].items(), "image"):
            name, number = split_key(key)
            if (image["marks"] or image["done"] or image["rejected"]) and (sheet := collector.named(name)):
                collector.declare(mark["label"] for mark in image["marks"])
                _fill(sheet, image, sizes, number)


def key_of(name: str, number: int) -> str:
    """For the plane of that number, from 1, of the image of that name."""
    return name if number == 1 else f"{name}#{number}"


def split_key(key: str) -> tuple[str, int]:
    name, number = _KEY.fullmatch(key).groups("1")  # type: ignore[union-attr]
    return name, int(number)


def _fill(sheet: Sheet, image: Entry, sizes: dict[str, float], number: int) -> None:
    plane = sheet.placed_by(Tag(""), {"plane": number}).plane
    if plane is None and number > 1:
        raise ValueError(f"it is on plane {number}, and its image has only one.")
    for mark in image["marks"]:
        add_mark(sheet, mark, optional_number(sizes.get(mark["label"])), plane)
    rejected = [mark["box"] for mark in image["rejected"]]
    if plane is None or sheet.image is None:
        sheet.done = known_ground(image["done"], rejected, sheet.width, sheet.height)
    else:
        series = sheet.image.series[plane.series]
        sheet.done_by_plane[plane] = known_ground(image["done"], rejected, series.width, series.height)


def known_ground(
    done: Sequence[Sequence[float]], rejected: Sequence[Sequence[float]], width: int, height: int
) -> tuple[tuple[float, ...], ...] | None:
    """The upright boxes in which every object is marked. None is the whole image."""
    areas = [ordered(area) for area in done]
    if any(max(area[:2]) <= 0 and area[2] >= width and area[3] >= height for area in areas):
        return None
    middles = middle_halves(np.reshape([ordered(box) for box in rejected], (-1, 4)))
    return *areas, *map(tuple, middles.tolist())


def middle_halves(xyxy: np.ndarray) -> np.ndarray:
    """Only this part of a rejected proposal is surely no object's centre."""
    return 0.75 * xyxy + 0.25 * xyxy[:, [2, 3, 0, 1]]


def add_mark(sheet: Sheet, mark: Entry, size: float | None = None, plane: Plane | None = None) -> None:
    tag = Tag(class_name(mark["label"]), bool(mark.get("ignore")), plane=plane)
    if "point" in mark:
        sheet.mark(tag, mark["point"], size)
    elif "outline" in mark:
        sheet.polygon(tag, mark["outline"])
    else:
        sheet.turned_box(tag, mark["box"], float(mark.get("degrees", 0)))


def as_entry(mark: Annotation | Point) -> Entry:
    entry: Entry = {"label": mark.label} | ({"ignore": True} if mark.ignore else {})
    if isinstance(mark, Point):
        return entry | {"point": rounded([mark.x, mark.y])}
    if mark.polygon is not None:
        return entry | {"outline": mark.polygon.round(3).tolist()}
    if mark.oriented is None:
        return entry | {"box": rounded(mark.xyxy)}
    x, y, length, width, degrees = mark.oriented
    box = rounded([x - length / 2, y - width / 2, x + length / 2, y + width / 2])
    return entry | {"box": box, "degrees": round(degrees, 3) or 180.0}
