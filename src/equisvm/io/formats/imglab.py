"""dlib's imglab: one XML file of images and boxes."""

import math
from pathlib import Path

from equisvm.io.collector import Collector
from equisvm.io.documents import read_xml
from equisvm.io.fields import number, numbers


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        root = read_xml(source)
        if root.tag != "dataset":
            raise ValueError(f"an imglab file starts with <dataset>, not <{root.tag}>.")
        for image in collector.numbered(root.iterfind("images/image"), "image"):
            sheet = collector.named(
                _as_typed(image.attrib["file"]), (image.get("width"), image.get("height"))
            )
            for box in collector.numbered(image.findall("box"), "box"):
                tag = collector.tag(_as_typed(box.findtext("label") or ""), box.get("ignore"))
                left, top, width, height = numbers(
                    box.attrib[key] for key in ("left", "top", "width", "height")
                )
                degrees = math.degrees(number(box.get("angle") or 0))
                if sheet is not None:
                    sheet.turned_box(tag, (left, top, left + width, top + height), degrees)


def _as_typed(text: str) -> str:
    """imglab always declares ISO-8859-1, and then writes the bytes that it was given, which are UTF-8."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text
