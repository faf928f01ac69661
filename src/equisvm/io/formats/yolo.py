"""YOLO: one text file an image, with boxes, polygons or oriented boxes in fractions of its size."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import yaml

from equisvm.files import archives
from equisvm.files.fields import numbers, optional_number
from equisvm.files.folders import absolute
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, LabelledImage
from equisvm.io.documents import read_text, write_text
from equisvm.io.formats.lines import (
    CLASS_LIST,
    first_line,
    is_class_list,
    leading_numbers,
    words,
    write_class_list,
    write_lines,
)
from equisvm.io.formats.yolo_names import ORIGINALS, YAML_SUFFIXES, Settings, SettingsFinder
from equisvm.io.naming import label_files
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import Sheet, Tag

_FURTHEST_OUTSIDE = 1.0
"""A corner may lie past the edge, but a value further out than the image is wide is in pixels."""


def recognise(glance: Glance) -> Guess | None:
    parts = [] if is_class_list(glance.path) else words(first_line(glance.start))
    return Guess("yolo") if leading_numbers(parts) == len(parts) >= 5 else None


def read(sources: list[Path], collector: Collector) -> None:
    chosen = next((source for source in sources if source.suffix.lower() in YAML_SUFFIXES), None)
    finder = SettingsFinder(collector.folder, list(collector.files), chosen)
    sources = [source for source in sources if source != chosen]
    for folder in dict.fromkeys(source.parent for source in sources):
        collector.declare(finder.of(folder).names.values())
    top = finder.at_the_top()
    elsewhere = top.originals or (() if any(map(collector.finder.twin, sources)) else top.image_folders)
    if elsewhere and collector.finder.given is None:
        collector.finder.search_instead(elsewhere)
    for source in collector.each(sources):
        sheet, settings = collector.beside(), finder.of(source.parent)
        lines = list(map(words, read_text(source).splitlines()))
        tracked = _are_tracked(list(filter(None, lines)))
        for parts in collector.numbered(lines, "line"):
            if parts:
                values, score = _coordinates(parts[1 : -1 if tracked else None], settings)
                tag = collector.tag(_label(parts[0], settings, collector), score=score)
                if sheet is not None:
                    _add(sheet, tag, values)


def _are_tracked(lines: list[list[str]]) -> bool:
    """Tracking ends each line with a small whole number, which no two objects of a frame share.

    A lone 1 after six numbers could be the corner of a triangle, but then no tool draws triangles.
    """
    ids = [parts[-1] for parts in lines]
    if not all(len(parts) > 5 and parts[-1].isdecimal() and int(parts[-1]) > 0 for parts in lines):
        return False
    is_outline = all(len(parts) % 2 and len(parts) > 7 for parts in lines) and set(ids) == {"1"}
    has_keypoints = all(_ends_in_keypoints(numbers(parts[1:])) and len(parts) > 8 for parts in lines)
    return len(set(ids)) == len(ids) and not is_outline and not has_keypoints


def _label(word: str, settings: Settings, collector: Collector) -> str:
    index = optional_number(word)
    if index is None:
        return word
    if not index.is_integer() or index < 0:
        raise ValueError(f"{word} is not a class number. A line starts with the class, counted from 0.")
    return collector.name_of(int(index), settings.names)


def _coordinates(parts: list[str], settings: Settings) -> tuple[list[float], float | None]:
    """The coordinates of a line, and the confidence that a prediction has after them."""
    values = numbers(parts)
    if settings.has_keypoints or _ends_in_keypoints(values):
        values = values[:4]
    if len(values) < 4:
        raise ValueError(
            f"it has {len(values) + 1} values. A box is a class, a centre, a width and a height."
        )
    score = values.pop() if len(values) % 2 else None
    if min(values) < -_FURTHEST_OUTSIDE or max(values) > 1 + _FURTHEST_OUTSIDE:
        worst = max(values, key=abs)
        raise ValueError(f"{worst:g} is not in 0..1. YOLO coordinates are fractions of the image size.")
    if score is not None and not 0 <= score <= 1:
        raise ValueError(f"the last value, {score:g}, is neither half of a point nor a confidence in 0..1.")
    return values, score


def _ends_in_keypoints(values: list[float]) -> bool:
    """After the box, each keypoint is x, y and a visibility of 0, 1 or 2. No outline reaches 2."""
    visibilities = set(values[6::3])
    return len(values) % 3 == 1 and 2 in visibilities and visibilities <= {0, 1, 2}


def _add(sheet: Sheet, tag: Tag, fractions: list[float]) -> None:
    sides = (sheet.width, sheet.height)
    pixels = [value * sides[at % 2] for at, value in enumerate(fractions)]
    if len(pixels) > 4:
        sheet.polygon(tag, pixels)
    else:
        cx, cy, width, height = pixels
        sheet.box(tag, (cx - width / 2, cy - height / 2, cx + width / 2, cy + height / 2))


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    """Training programs want one kind of line throughout, so one outline makes every box an outline."""
    outlines = not all(
        annotation.is_plain_box for image in dataset.images for annotation in image.annotations
    )
    indices = {name: index for index, name in enumerate(dataset.classes)}
    places = _places(dataset, target)
    for image, place, file in zip(dataset.images, places, map(_labels_of, places), strict=True):
        lines = [f"{indices[item.label]} {_fractions(item, image, outlines)}" for item in image.annotations]
        write_lines(draft / file, lines)
        if absolute(target / place) != absolute(image.path):
            _link(image.path, draft / place)
    write_class_list(draft / _class_list(places), dataset.classes)
    folders = sorted({os.fspath(absolute(target / place).parent) for place in places})
    # Folders are searched with their subfolders.
    folders = [folder for folder in folders if not set(map(str, Path(folder).parents)) & set(folders)]
    settings = {"train": folders, "val": list(folders), "nc": len(indices), "names": list(dataset.classes)}
    if (draft / "images").exists():
        settings[ORIGINALS] = sorted({os.fspath(absolute(image.path).parent) for image in dataset.images})
    write_text(draft / "data.yaml", yaml.safe_dump(settings, allow_unicode=True, sort_keys=False))


def files(dataset: Dataset, target: Path) -> list[Path]:
    places = _places(dataset, target)
    return [*map(_labels_of, places), _class_list(places), Path("data.yaml")]


def _class_list(places: list[Path]) -> Path:
    has_folder = any(_labels_of(place).parts[0] == "labels" for place in places)
    return Path("labels" if has_folder else "", CLASS_LIST)


def _places(dataset: Dataset, target: Path) -> list[Path]:
    """Where each image lies in the output, so that the rule of ultralytics leads from it to its labels."""
    names, target = label_files(dataset, target, ".txt"), absolute(target)
    places = [name.with_suffix(image.path.suffix) for name, image in zip(names, dataset.images, strict=True)]
    in_place = all(
        target / place == absolute(image.path) for place, image in zip(places, dataset.images, strict=True)
    )
    if in_place and all("images" in place.parts[:-1] or "images" not in target.parts for place in places):
        return places
    start = 1 if all(place.parts[0] == "images" for place in places) else 0
    return [Path("images", *place.parts[start:]) for place in places]


def _labels_of(image: Path) -> Path:
    """The last folder named `images` becomes `labels`. With none, the labels lie beside the image."""
    return Path("/labels/".join(f"/{image.as_posix()}".rsplit("/images/", 1)).lstrip("/")).with_suffix(".txt")


def _link(image: Path, link: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # Windows, and memory cards, may allow none.
        if archives.container_of(image) is None:
            link.symlink_to(image.resolve())
            return
    with archives.opened(image) as source, link.open("wb") as copy:
        shutil.copyfileobj(source, copy)


def _fractions(annotation: Annotation, image: LabelledImage, outline: bool) -> str:
    left, top, right, bottom = annotation.xyxy
    box = [((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top)]
    pairs = annotation.outline().tolist() if outline else box
    return " ".join(f"{x / image.width:.8f} {y / image.height:.8f}" for x, y in pairs)
