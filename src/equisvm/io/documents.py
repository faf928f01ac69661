"""Text, JSON, XML and YAML files, within our limits. No entity is expanded and no code is run."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import webencodings
import yaml
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from equisvm.errors import EquisvmError
from equisvm.io import limits
from equisvm.io.faults import shown_path

_START_BYTES = 1 << 16
_NOT_JSON_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def check_size(path: Path, size: int, limit: int | None = None) -> None:
    limit = limit or limits.ANNOTATION_BYTES
    if size > limit:
        raise EquisvmError(
            f"{shown_path(path)} is too large: {size >> 20} MB, where the limit is {limit >> 20} MB."
        )


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    with _opening(path):
        check_size(path, path.stat().st_size, limit)
        return path.read_bytes()


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EquisvmError(f"{shown_path(path)} cannot be read: {error.strerror}.") from error


def read_text(path: Path, limit: int | None = None) -> str:
    """UTF-8, or what a byte-order mark says."""
    try:
        return webencodings.decode(read_bytes(path, limit), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EquisvmError(
            f"{shown_path(path)}, line {line}: the encoding is not UTF-8. "
            'Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from error


def read_start(path: Path) -> str:
    """Enough of a text file to tell what it is, whatever it holds."""
    with _opening(path), path.open("rb") as file:
        return webencodings.decode(file.read(_START_BYTES), "utf-8")[0]


def read_json(path: Path) -> Any:
    text = read_text(path)
    _check_nesting(path, _json_depth(text))
    try:
        return json.loads(text)
    except ValueError as error:
        raise EquisvmError(f"{shown_path(path)} is not valid JSON, or is cut off: {error}.") from error


def read_xml(path: Path) -> ElementTree.Element:
    content = read_bytes(path).lstrip(b" \t\r\n")
    # Entities are declared before the root. From there on the standard parser is safe, and much faster.
    _root_tag(path, content)
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise EquisvmError(f"{shown_path(path)} is not valid XML, or is cut off: {error}.") from error
    level, depth = [root], 0
    while level and depth <= limits.NESTING:
        level, depth = [child for element in level for child in element], depth + 1
    _check_nesting(path, depth)
    return root


def xml_root_tag(path: Path) -> str:
    return _root_tag(path, read_bytes(path).lstrip(b" \t\r\n"))


def read_yaml(path: Path) -> Any:
    """Every scalar is a string, so that classes named `no` or `007` keep their names."""
    text = read_text(path, limits.SETTINGS_BYTES)
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            _check_nesting(path, depth)
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise EquisvmError(f"{shown_path(path)} is not valid YAML: {' '.join(str(error).split())}") from error


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")


def write_json(path: Path, document: Any, indent: int | None = None) -> None:
    """In ASCII, since pycocotools and LabelMe open a file in the encoding of the user's system."""
    write_text(path, json.dumps(document, indent=indent) + "\n")


def write_xml(path: Path, root: ElementTree.Element) -> None:
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    if forbidden := _NOT_IN_XML.search(text):
        raise EquisvmError(f"A name holds the character {forbidden[0]!r}, which XML cannot store.")
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n')


def add_elements(parent: ElementTree.Element, **texts: object) -> ElementTree.Element:
    for tag, text in texts.items():
        ElementTree.SubElement(parent, tag).text = str(text)
    return parent


def _json_depth(text: str) -> int:
    without_escapes = re.sub(rb"\\.", b"", text.encode(errors="replace"))
    marks = np.frombuffer(without_escapes.translate(None, _NOT_JSON_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(opens.astype(np.int8) * 2 - 1, dtype=np.int32).max(initial=0))


def _check_nesting(path: Path, depth: int) -> None:
    if depth > limits.NESTING:
        raise EquisvmError(f"{shown_path(path)} is nested too deeply: the limit is {limits.NESTING} levels.")


class _RootReached(Exception):
    pass


class _StopAtRoot:
    def start(self, tag: str, attributes: object) -> None:
        raise _RootReached(tag)


def _root_tag(path: Path, content: bytes) -> str:
    try:
        parser = DefusedXMLParser(target=_StopAtRoot())
        parser.feed(content)
    except _RootReached as reached:
        return str(reached)
    except DefusedXmlException as error:
        raise EquisvmError(
            f"{shown_path(path)} declares XML entities, which are not expanded. Remove them."
        ) from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise EquisvmError(f"{shown_path(path)} is not valid XML, or is cut off: {error}.") from error
    raise EquisvmError(f"{shown_path(path)} is not valid XML, or is cut off: it has no element.")
