"""DOTA: one text file an image, with four corners in pixels, a class and a difficulty on each line."""

from collections.abc import Iterable
from pathlib import Path

from equisvm import boxes
from equisvm.files.fields import numbers, optional_number, rounded
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset
from equisvm.io.documents import read_text
from equisvm.io.formats import lines
from equisvm.io.naming import label_files
from equisvm.io.recognition import Glance, Guess

_CLASS_LIST = "classes.names"
"""Training programs take every .txt in the folder for labels."""


def recognise(glance: Glance) -> Guess | None:
    """Four corners before a name, or in pixels before nothing or before a class number and a difficulty."""
    if lines.is_class_list(glance.path):
        return None
    line = lines.first_line(glance.start)
    parts = lines.words(line)
    count = lines.leading_numbers(parts)
    # VisDrone and MOT also have 8 and 10 numbers on a line, with only commas between them.
    is_bare = (
        count == len(parts) and count in (8, 10) and len(line.split()) > 1 and max(numbers(parts[1:7])) > 2
    )
    return (
        Guess("dota") if lines.DOTA_HEADER.match(glance.start) or is_bare or 8 == count < len(parts) else None
    )


def read(sources: list[Path], collector: Collector) -> None:
    class_lists = [file for file in collector.files if file.name in (_CLASS_LIST, lines.CLASS_LIST)]
    classes = (
        list(lines.read_class_list(class_lists[0]).values())
        if len({file.parent for file in class_lists}) == 1
        else []
    )
    collector.declare(classes)
    names = {word: name for name, word in _as_words(classes).items()}
    for source in collector.each(sources):
        sheet = collector.beside()
        for line in collector.numbered(read_text(source).splitlines(), "line"):
            if lines.DOTA_HEADER.match(line) or not (parts := lines.words(line)):
                continue
            if len(parts) < 8:
                raise ValueError(
                    f"it has {len(parts)} values. DOTA has 8 coordinates, a class and a difficulty."
                )
            corners, rest = numbers(parts[:8]), parts[8:]
            last = optional_number(rest[-1]) if len(rest) > 1 else None
            if last is not None and last >= 10:  # No difficulty, but the end of a name such as Boeing 737.
                last = None
            label = " ".join(rest if last is None else rest[:-1])
            # Detectors write their confidence where labels have the difficulty.
            is_score = last is not None and 0 < last < 1
            tag = collector.tag(
                names.get(label, label), None if is_score else last, last if is_score else None
            )
            if sheet is not None:
                sheet.polygon(tag, corners)


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    words = _as_words(dataset.classes)
    for image, file in zip(dataset.images, label_files(dataset, target, ".txt"), strict=True):
        rows = [f"{_corners(item)} {words[item.label]} {int(item.ignore)}" for item in image.annotations]
        lines.write_lines(draft / file, rows)
    lines.write_class_list(draft / _CLASS_LIST, dataset.classes)


def files(dataset: Dataset, target: Path) -> list[Path]:
    return [*label_files(dataset, target, ".txt"), Path(_CLASS_LIST)]


def _corners(annotation: Annotation) -> str:
    outline = annotation.outline()
    corners = outline if len(outline) == 4 else boxes.upright_corners(annotation.xyxy)
    return " ".join(map(str, rounded(corners.ravel())))


def _as_words(classes: Iterable[str]) -> dict[str, str]:
    """A distinct word for each class, since DOTA splits at spaces. The class list restores the names."""
    words = {name: "_".join(name.replace(";", " ").replace(",", " ").split()) or "_" for name in classes}
    taken = {name for name, word in words.items() if name == word}
    for name in [name for name in words if name not in taken]:
        while words[name] in taken:
            words[name] += "_"
        taken.add(words[name])
    return words
