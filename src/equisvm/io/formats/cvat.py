"""CVAT's own XML, for images and for video."""

import re
from pathlib import Path

from lxml.etree import Element, SubElement

from equisvm.files.fields import IGNORE_FIELDS, flag, number, numbers, rounded
from equisvm.io import outlines
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, Point
from equisvm.io.formats.xml_files import Node, add_elements, read_xml, write_xml
from equisvm.io.naming import portable_names
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import LINES, Sheet

_CORNERS = ("xtl", "ytl", "xbr", "ybr")


def recognise(glance: Glance) -> Guess | None:
    return Guess("cvat") if glance.root == "annotations" else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        root = read_xml(source)
        if root.tag != "annotations":
            raise ValueError(f"a CVAT file starts with <annotations>, not <{root.tag}>.")
        for label in root.iterfind("meta/*/labels/label"):
            if label.findtext("type") != "tag" and label.find("parent") is None:
                collector.declare([label.findtext("name")])
        for image in collector.numbered(root.iterfind("image"), "image"):
            size = (image.get("width"), image.get("height"))
            sheet = collector.named(image.attrib["name"], size, hint=image.get("subset", ""))
            for shape in collector.numbered(image.iterchildren("*"), "shape"):
                _add(collector, sheet, shape, shape.get("label"))
        _read_tracks(root, collector)


def _read_tracks(root: Node, collector: Collector) -> None:
    """CVAT saves the frames of a video as frame_000000.PNG and so on, from 0 in each subset."""
    sheets: dict[tuple[str, int], Sheet | None] = {}
    for track in collector.numbered(root.iterfind("track"), "track"):
        for shape in collector.numbered(track.iterchildren("*"), "shape"):
            if shape.get("frame") is None or flag(shape.get("outside")):
                continue
            frame = track.get("subset", ""), int(number(shape.get("frame")))
            if frame not in sheets:
                sheets[frame] = collector.named(f"frame_{frame[1]:06d}", hint=frame[0])
            _add(collector, sheets[frame], shape, track.get("label"))


def _add(collector: Collector, sheet: Sheet | None, shape: Node, label: str | None) -> None:
    if shape.tag == "tag":
        return
    attributes = {attribute.get("name"): attribute.text for attribute in shape.iterchildren("attribute")}
    ignore = any(str(attributes.get(name)).lower() in ("true", "1", "yes") for name in IGNORE_FIELDS)
    tag = collector.tag(label, ignore, attributes.get("score"))
    if sheet is None:
        return
    tag = sheet.placed_by(tag, attributes)
    values, rotation = shape.attrib, number(shape.get("rotation") or 0)
    match shape.tag:
        case "box":
            sheet.turned_box(tag, [values[name] for name in _CORNERS], rotation)
        case "polygon":
            sheet.polygon(tag, _points(shape))
        case "points":
            sheet.mark(tag, _points(shape))
        case "ellipse":
            sheet.ellipse(tag, (values["cx"], values["cy"]), (values["rx"], values["ry"]), rotation)
        case "mask":
            left, top, width, height = numbers(values[name] for name in ("left", "top", "width", "height"))
            box = left, top, left + width, top + height
            try:
                runs = [int(run) for run in values["rle"].split(",")]
                sheet.mask(tag, outlines.from_runs(runs, int(height), int(width)), (left, top), box)
            except (ValueError, KeyError):  # The box is what counts.
                sheet.box(tag, box)
        case "polyline":
            sheet.skip(LINES)
        case _:
            sheet.skip(f"shapes of the kind {shape.tag!r}")


def _points(shape: Node) -> list[float]:
    return numbers(re.findall(r"[^,;\s]+", shape.attrib["points"]))


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    root = add_elements(Element("annotations"), version="1.1")
    task = add_elements(SubElement(SubElement(root, "meta"), "task"), size=len(dataset), mode="annotation")
    labels = SubElement(task, "labels")
    for name in dataset.classes:
        add_elements(SubElement(labels, "label"), name=name, type="any", attributes="")
    for index, (image, name) in enumerate(zip(dataset.images, portable_names(dataset), strict=True)):
        element = SubElement(
            root, "image", id=str(index), name=name, width=str(image.width), height=str(image.height)
        )
        element.extend(_shape(mark, image.place_of(mark)) for mark in image.marks)
    write_xml(draft, root)


def _shape(annotation: Annotation | Point, place: dict[str, int | str]) -> Node:
    shape = Element("box", label=annotation.label, source="file", occluded="0", z_order="0")
    corners = annotation.xyxy
    if isinstance(annotation, Point):
        shape.tag = "points"
        shape.set("points", ",".join(map(str, rounded(corners[:2]))))
    elif annotation.polygon is not None:
        shape.tag = "polygon"
        shape.set("points", ";".join(f"{x},{y}" for x, y in map(rounded, annotation.polygon)))
    else:
        if annotation.oriented is not None:
            cx, cy, length, width, degrees = annotation.oriented
            corners = (cx - length / 2, cy - width / 2, cx + length / 2, cy + width / 2)
            # Half a turn is the same box, and unlike no turn it is still a rotated one.
            shape.set("rotation", str(round(float(degrees), 4) or 180.0))
        shape.attrib.update(zip(_CORNERS, map(str, rounded(corners)), strict=True))
    if annotation.ignore:
        SubElement(shape, "attribute", name="ignore").text = "true"
    if annotation.score is not None:
        SubElement(shape, "attribute", name="score").text = str(float(annotation.score))
    for name, value in place.items():
        SubElement(shape, "attribute", name=name).text = str(value)
    return shape
