"""XML files, in the encoding that they declare. No entity is expanded, and nothing else is fetched."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Node

from equisvm.errors import EquisvmError
from equisvm.files import limits
from equisvm.io.documents import read_bytes, too_deep, write_text
from equisvm.io.faults import shown_path

__all__ = ["Node", "add_elements", "read_xml", "root_tag", "write_xml"]

_PARSING = {"resolve_entities": False, "no_network": True, "remove_comments": True, "remove_pis": True}


def read_xml(path: Path) -> Node:
    """The root. Tags are in lower case and have no namespace, since scripts vary in both."""
    content = _content(path)
    _first_element(path, content)
    with _parsing(path):
        root = etree.fromstring(content, etree.XMLParser(**_PARSING))
    if root.xpath("/*" * (limits.NESTING + 1)):
        raise too_deep(path)
    for element in root.iter(etree.Element):
        if (tag := _plain_tag(element)) != element.tag:
            element.tag = tag
    return root


def root_tag(path: Path) -> str:
    """Only the start is parsed, so a file that is cut off is still known."""
    return _plain_tag(_first_element(path, _content(path)))


def write_xml(path: Path, root: Node) -> None:
    text = etree.tostring(root, encoding="unicode", pretty_print=True)
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}')


def add_elements(parent: Node, **texts: object) -> Node:
    for tag, text in texts.items():
        etree.SubElement(parent, tag).text = str(text)
    return parent


def _content(path: Path) -> bytes:
    """Templates leave a blank line above the declaration, which XML forbids."""
    return read_bytes(path).lstrip(b" \t\r\n")


def _first_element(path: Path, content: bytes) -> Node:
    """Entities are declared before the root, so a file that has any is refused here."""
    with _parsing(path):
        _, root = next(etree.iterparse(io.BytesIO(content), ("start",), **_PARSING))
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise EquisvmError(f"{shown_path(path)} declares XML entities, which are not expanded. Remove them.")
    return root


def _plain_tag(element: Node) -> str:
    return element.tag.rpartition("}")[2].lower()


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = " ".join(error.msg.split())
        raise EquisvmError(f"{shown_path(path)} is not valid XML, or is cut off: {cause}.") from error
