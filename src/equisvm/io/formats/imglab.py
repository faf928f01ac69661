"""dlib's imglab: one XML file of images and boxes."""

from pathlib import Path

from equisvm.files.fields import degrees_of, numbers
from equisvm.io.collector import Collector
from equisvm.io.formats.xml_files import read_xml
from equisvm.io.recognition import Glance, Guess


def recognise(glance: Glance) -> Guess | None:
    return Guess("imglab") if glance.root == "dataset" else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        root = read_xml(source)
        if root.tag != "dataset":
            raise ValueError(f"an imglab file starts with <dataset>, not <{root.tag}>.")
        for image in collector.numbered(root.iterfind("images/image"), "image"):
            sheet = collector.named(image.attrib["file"], (image.get("width"), image.get("height")))
            for box in collector.numbered(image.findall("box"), "box"):
                tag = collector.tag(box.findtext("label"), box.get("ignore"))
                left, top, width, height = numbers(
                    box.attrib[key] for key in ("left", "top", "width", "height")
                )
                degrees = degrees_of(box.get("angle") or 0)
                if sheet is not None:
                    sheet.turned_box(tag, (left, top, left + width, top + height), degrees)
