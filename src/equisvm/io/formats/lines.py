"""Label files of one object a line, as YOLO and DOTA have them, and their lists of class names."""

import re
from collections.abc import Iterable
from pathlib import Path

from equisvm.errors import EquisvmError
from equisvm.files.fields import optional_number
from equisvm.io.documents import read_text, write_text

CLASS_LIST = "classes.txt"
DOTA_HEADER = re.compile(r"\s*(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
_CLASS_LISTS = re.compile(r"(predefined)?_?class(es)?(_?names)?\.txt|.*\.(names|labels)", re.I)


def words(line: str) -> list[str]:
    """The values of a line, without its comment. A comma between digits is decimal if spaces separate."""
    parts = line.partition(" # ")[0].replace(";", " ").replace(", ", " ").split()
    if len(parts) == 1:
        parts = parts[0].rstrip(",").split(",")
    return [] if not parts or parts[0].startswith("#") else parts


def first_line(text: str) -> str:
    return next(filter(words, text.splitlines()), "")


def leading_numbers(parts: list[str]) -> int:
    return next((at for at, part in enumerate(parts) if optional_number(part) is None), len(parts))


def is_class_list(path: Path) -> bool:
    return _CLASS_LISTS.fullmatch(path.name) is not None


def read_class_list(path: Path) -> dict[int, str]:
    """One name a line, perhaps after its number. A line's number is its class, even below empty lines."""
    # Python on Windows can double the carriage return of a line's end.
    lines = [line.strip() for line in re.split(r"\r*\n|\r", read_text(path))]
    names = list(filter(None, lines))
    numbered = [re.fullmatch(rf"{index}\s*[:=,;\s]\s*(\D.*)", name) for index, name in enumerate(names)]
    if all(numbered):
        return dict(enumerate(match[1] for match in numbered if match))
    return {index: name for index, name in enumerate(lines) if name}


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_class_list(path: Path, classes: Iterable[str]) -> None:
    for name in classes:
        if len(name.splitlines()) != 1:
            raise EquisvmError(f"The class {name!r} holds a line break, which this format cannot store.")
    write_lines(path, classes)
