"""Fiji's Cell Counter: an XML file of clicks for each image, in pixels whatever its calibration."""

from pathlib import Path

from equisvm.files.fields import number, optional_number
from equisvm.io import planes
from equisvm.io.collector import Collector
from equisvm.io.formats.xml_files import read_xml
from equisvm.io.recognition import Glance, Guess


def recognise(glance: Glance) -> Guess | None:
    return Guess("cell-counter") if glance.root == "cellcounter_marker_file" else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        root = read_xml(source)
        name = (root.findtext("image_properties/image_filename") or "").removeprefix("Counter Window - ")
        sheet = collector.named(name) if collector.finder.named(name, source) else collector.companion()
        for kind in collector.numbered(root.iterfind("marker_data/marker_type"), "type"):
            # The plugin saves all its types, used or not.
            if markers := kind.findall("marker"):
                tag = collector.tag(kind.findtext("name") or f"Type {kind.findtext('type')}")
                if sheet is None:
                    continue
                for marker in markers:
                    page = int(optional_number(marker.findtext("markerz")) or 1)
                    click = [number(marker.findtext(f"marker{axis}")) + 0.5 for axis in "xy"]
                    sheet.mark(sheet.placed(tag, planes.from_page, page), click)
