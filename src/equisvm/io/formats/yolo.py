"""YOLO: one text file an image, with boxes, polygons or oriented boxes in fractions of its size."""

import os
from pathlib import Path

import yaml

from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, LabelledImage
from equisvm.io.documents import read_text, write_text
from equisvm.io.fields import numbers, optional_number
from equisvm.io.folders import absolute
from equisvm.io.formats.lines import CLASS_LIST, words, write_class_list, write_lines
from equisvm.io.formats.yolo_names import YAML_SUFFIXES, Settings, SettingsFinder
from equisvm.io.naming import label_files
from equisvm.io.sheet import Sheet, Tag

_FURTHEST_OUTSIDE = 1.0
"""A corner may lie past the edge, but a value further out than the image is wide is in pixels."""


def read(sources: list[Path], collector: Collector) -> None:
    chosen = next((source for source in sources if source.suffix.lower() in YAML_SUFFIXES), None)
    finder = SettingsFinder(collector.folder, list(collector.files), chosen)
    sources = [source for source in sources if source != chosen]
    for folder in dict.fromkeys(source.parent for source in sources):
        collector.declare(finder.of(folder).names.values())
    elsewhere = finder.image_folders()
    if elsewhere and collector.finder.given is None and not any(map(collector.finder.twin, sources)):
        collector.finder.search_instead(elsewhere)
    for source in collector.each(sources):
        sheet, settings = collector.beside(), finder.of(source.parent)
        for line in collector.numbered(read_text(source).splitlines(), "line"):
            if parts := words(line):
                values, score = _coordinates(parts[1:], settings)
                tag = collector.tag(_label(parts[0], settings, collector), score=score)
                if sheet is not None:
                    _add(sheet, tag, values)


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
    files = _in_labels_folder(label_files(dataset, target, ".txt"))
    for image, file in zip(dataset.images, files, strict=True):
        lines = [f"{indices[item.label]} {_fractions(item, image, outlines)}" for item in image.annotations]
        write_lines(draft / file, lines)
    write_class_list(draft / "labels" / CLASS_LIST, dataset.classes)
    folders = sorted({os.fspath(absolute(image.path).parent) for image in dataset.images})
    settings = {"train": folders, "val": list(folders), "nc": len(indices), "names": list(dataset.classes)}
    write_text(draft / "data.yaml", yaml.safe_dump(settings, allow_unicode=True, sort_keys=False))


def _in_labels_folder(files: list[Path]) -> list[Path]:
    """The labels of images/train go in labels/train."""
    start = 1 if all(file.parts[0] == "images" for file in files) else 0
    return [Path("labels", *file.parts[start:]) for file in files]


def _fractions(annotation: Annotation, image: LabelledImage, outline: bool) -> str:
    left, top, right, bottom = annotation.xyxy
    box = [((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top)]
    pairs = annotation.outline().tolist() if outline else box
    return " ".join(f"{x / image.width:.8f} {y / image.height:.8f}" for x, y in pairs)
