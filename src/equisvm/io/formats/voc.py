"""Pascal VOC, with the rotated boxes of roLabelImg: one XML file an image."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from lxml.etree import Element, SubElement

from equisvm.files.fields import degrees_of, flag, number, optional_number, rounded
from equisvm.files.folders import absolute, relative_name
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point
from equisvm.io.formats.xml_files import Node, add_elements, read_xml, write_xml
from equisvm.io.naming import label_files
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import Sheet, Tag

_LABELS = ("name", "n", "class", "label")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_ROTATED = ("cx", "cy", "w", "h", "angle")
_VERTEX = re.compile(r"[xy](\d*|_(left|right)_\w+)")


def recognise(glance: Glance) -> Guess | None:
    return Guess("voc") if glance.root == "annotation" else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        root = read_xml(source)
        if root.tag != "annotation":
            raise ValueError(f"a VOC file starts with <annotation>, not <{root.tag}>.")
        references = [root.findtext("filename") or "", root.findtext("path") or ""]
        sheet = collector.beside(references, (root.findtext("size/width"), root.findtext("size/height")))
        for element in collector.numbered(root.findall("object") + root.findall("objects/object"), "object"):
            texts = _texts(element)
            if flag(texts.get("deleted")):
                continue
            label = next((texts[name] for name in _LABELS if name in texts), None)
            tag = collector.tag(label, texts.get("difficult"), texts.get("score") or texts.get("confidence"))
            if sheet is not None:
                _add(sheet, sheet.placed_by(tag, texts), element)


def _add(sheet: Sheet, tag: Tag, element: Node) -> None:
    children = {child.tag: child for child in element}
    rotated, upright, polygon = map(children.get, ("robndbox", "bndbox", "polygon"))
    if polygon is not None and (points := _points(polygon)):
        sheet.polygon(tag, points, None if upright is None else _values(upright, _CORNERS))
    elif rotated is not None and rotated.find("cx") is None and (points := _points(rotated)):
        sheet.polygon(tag, points)
    elif rotated is not None and (upright is None or element.findtext("type") != "bndbox"):
        *box, angle = _values(rotated, _ROTATED)
        sheet.rotated_box(tag, [*box, degrees_of(angle)])
    elif upright is None and (point := children.get("point")) is not None:
        sheet.mark(tag, _points(point))
    elif upright is None:
        sheet.skip("objects with no <bndbox>")  # X-AnyLabeling exports its other shapes so.
    elif "xmin" not in _texts(upright) and len(points := _points(upright)) > 2:
        sheet.polygon(tag, points)
    else:
        for box in element.iterchildren("bndbox"):  # Some scripts list all boxes of a class in one object.
            if optional_number(box.findtext("angle")):
                raise ValueError("the unit of an <angle> in a <bndbox> is unknown. Write a <robndbox>.")
            sheet.turned_box(tag, _values(box, _CORNERS), _cvat_rotation(children.get("attributes", ())))


def _texts(element: Node) -> dict[str, str | None]:
    return {child.tag: child.text for child in element}


def _values(element: Node, names: tuple[str, ...]) -> list[str]:
    texts = _texts(element)
    values = [texts.get(name) or "" for name in names]
    if not all(values):
        raise ValueError(f"<{element.tag}> has no <{names[values.index('')]}>.")
    return values


def _points(element: Node) -> list[float]:
    """Roboflow writes <x1>, <y1> and so on, DIOR <x_left_top>, and LabelMe a <pt> for each vertex."""
    leaves = (leaf for leaf in element.iter("*") if _VERTEX.fullmatch(leaf.tag))
    by_axis: dict[str, list[float]] = {"x": [], "y": []}
    for leaf in leaves:
        by_axis[leaf.tag[0]].append(number(leaf.text))
    if len(by_axis["x"]) != len(by_axis["y"]):
        raise ValueError("the points are not pairs of x and y.")
    return [value for point in zip(by_axis["x"], by_axis["y"], strict=True) for value in point]


def _cvat_rotation(attributes: Iterable[Node]) -> float:
    """CVAT exports the box as it was before it was turned, and the angle as an attribute."""
    for texts in map(_texts, attributes):
        if texts.get("name") == "rotation":
            return number(texts.get("value") or 0)
    return 0


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    for image, file in zip(dataset.images, label_files(dataset, target, ".xml"), strict=True):
        write_xml(draft / file, _document(image, (target / file).parent))


def _document(image: LabelledImage, folder: Path) -> Node:
    path = absolute(image.path)
    root = add_elements(
        Element("annotation"), folder=path.parent.name, filename=path.name, path=relative_name(path, folder)
    )
    add_elements(SubElement(root, "size"), width=image.width, height=image.height, depth=3)
    add_elements(root, segmented=0)
    root.extend(_object(mark, image.place_of(mark)) for mark in image.marks)
    return root


def _object(annotation: Annotation | Point, place: dict[str, int | str]) -> Node:
    """A rotated box has an upright one too, for the programs that know no other."""
    element = add_elements(
        Element("object"),
        type="point"
        if isinstance(annotation, Point)
        else "bndbox"
        if annotation.oriented is None
        else "robndbox",
        name=annotation.label,
        pose="Unspecified",
        truncated=0,
        difficult=int(annotation.ignore),
    )
    if annotation.score is not None:
        add_elements(element, score=float(annotation.score))
    add_elements(element, **place)
    if isinstance(annotation, Point):
        add_elements(SubElement(element, "point"), **dict(zip("xy", rounded(annotation.xyxy), strict=False)))
        return element
    # roLabelImg opens no corner with decimals, and those of a detection mean little.
    places = 3 if annotation.score is None else 0
    corners = [int(value) if value.is_integer() else value for value in rounded(annotation.xyxy, places)]
    add_elements(SubElement(element, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    if annotation.oriented is not None:
        *box, degrees = annotation.oriented
        values = [*rounded(box), round(math.radians(degrees), 6)]
        add_elements(SubElement(element, "robndbox"), **dict(zip(_ROTATED, values, strict=True)))
    if annotation.polygon is not None:
        polygon = SubElement(element, "polygon")
        for count, (x, y) in enumerate(map(rounded, annotation.polygon), 1):
            add_elements(polygon, **{f"x{count}": x, f"y{count}": y})
    return element
