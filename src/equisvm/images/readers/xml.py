"""The XML in which image files describe themselves."""

from typing import Any

from lxml import etree


def parse(content: str | bytes) -> Any:
    """Its root, or None. Entities are not resolved, and what instruments write badly is passed over."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True, huge_tree=True)
    return etree.fromstring(content.encode() if isinstance(content, str) else content, parser)
