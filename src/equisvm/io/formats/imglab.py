"""dlib's imglab: one XML file of images and boxes.

imglab always declares ISO-8859-1, and then writes the bytes that it was given, which are often UTF-8.
"""

import math
from pathlib import Path

from ftfy import fix_encoding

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
                fix_encoding(image.attrib["file"]), (image.get("width"), image.get("height"))
            )
            for box in collector.numbered(image.findall("box"), "box"):
                tag = collector.tag(fix_encoding(box.findtext("label") or ""), box.get("ignore"))
                left, top, width, height = numbers(
                    box.attrib[key] for key in ("left", "top", "width", "height")
                )
                degrees = math.degrees(number(box.get("angle") or 0))
                if sheet is not None:
                    sheet.turned_box(tag, (left, top, left + width, top + height), degrees)
