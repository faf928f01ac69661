"""Text, JSON and YAML files, within our limits. No code is run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from equisvm.errors import EquisvmError
from equisvm.files import archives, limits
from equisvm.io.faults import shown_path

_START_BYTES = 1 << 16


def check_size(path: Path, size: int, limit: int | None = None) -> None:
    limit = limit or limits.ANNOTATION_BYTES
    if size > limit:
        raise EquisvmError(
            f"{shown_path(path)} is too large: {size >> 20} MB, where the limit is {limit >> 20} MB."
        )


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    with _opening(path):
        check_size(path, archives.size_of(path), limit)
        with archives.opened(path) as file:
            return file.read()


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EquisvmError(f"{shown_path(path)} cannot be read: {error.strerror}.") from error


def read_text(path: Path, limit: int | None = None) -> str:
    return _decoded(read_bytes(path, limit))


def read_start(path: Path) -> str:
    """Enough of a text file to tell what it is, whatever it holds."""
    with _opening(path), archives.opened(path) as file:
        return _decoded(file.read(_START_BYTES))


def _decoded(content: bytes) -> str:
    """As a byte-order mark says, or as UTF-8, or as the Windows-1252 of Excel's plain CSV."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except RecursionError as error:
        raise too_deep(path) from error
    except ValueError as error:
        raise EquisvmError(f"{shown_path(path)} is not valid JSON, or is cut off: {error}.") from error


def read_yaml(path: Path) -> Any:
    """Every scalar is a string, so that classes named `no` or `007` keep their names."""
    text = read_text(path, limits.SETTINGS_BYTES)
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.NESTING:
                raise too_deep(path)
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}," if mark else ""
        cause = " ".join(str(getattr(error, "problem", error)).split())
        raise EquisvmError(f"{shown_path(path)}{line} is not valid YAML: {cause}.") from error


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")


def write_json(path: Path, document: Any, indent: int | None = None) -> None:
    """In ASCII, since pycocotools and LabelMe open a file in the encoding of the user's system."""
    write_text(path, json.dumps(document, indent=indent) + "\n")


def too_deep(path: Path) -> EquisvmError:
    return EquisvmError(f"{shown_path(path)} is nested too deeply to be a file of labels.")
