"""The layout of a KML file, which Google Earth opens: placemarks in longitude and latitude."""

from pathlib import Path

import numpy as np
from lxml.etree import Element, SubElement

from equisvm.files.fields import numbers
from equisvm.images.georeference import LONGITUDE_LATITUDE
from equisvm.io.formats.features import Feature, Layer, anticlockwise
from equisvm.io.formats.xml_files import Node, add_elements, read_xml, write_xml


def read_kml(path: Path) -> Layer:
    return Layer([_feature(placemark) for placemark in read_xml(path).iter("placemark")], LONGITUDE_LATITUDE)


def _feature(placemark: Node) -> Feature:
    def vertices(element: Node) -> np.ndarray:
        return np.reshape([numbers(each.split(",")[:2]) for each in (element.text or "").split()], (-1, 2))

    properties = {"name": placemark.findtext("name")}
    properties |= {data.get("name"): data.findtext("value") for data in placemark.iter("data")}
    properties |= {data.get("name"): data.text for data in placemark.iter("simpledata")}
    polygons = [list(map(vertices, polygon.iter("coordinates"))) for polygon in placemark.iter("polygon")]
    points = [np.empty((0, 2)), *map(vertices, placemark.iterfind(".//point/coordinates"))]
    return Feature(properties, polygons, np.concatenate(points), len(placemark.findall(".//linestring")))


def write_kml(path: Path, features: list[Feature]) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = add_elements(SubElement(root, "Document"), name=path.stem)
    style = SubElement(document, "Style", id="object")
    add_elements(SubElement(style, "LabelStyle"), scale=0)
    add_elements(SubElement(style, "LineStyle"), color="ff19e1ff", width=2)
    add_elements(SubElement(style, "PolyStyle"), fill=0)
    for feature in features:
        placemark = add_elements(
            SubElement(document, "Placemark"), name=feature.properties["label"], styleUrl="#object"
        )
        extended = SubElement(placemark, "ExtendedData")
        for name, value in feature.properties.items():
            add_elements(SubElement(extended, "Data", name=name), value="" if value is None else value)
        parent = SubElement(placemark, "MultiGeometry") if len(feature.polygons) > 1 else placemark
        places = [(SubElement(parent, "Point"), feature.points)] if len(feature.points) else []
        for rings in feature.polygons:
            boundary = SubElement(SubElement(parent, "Polygon"), "outerBoundaryIs")
            places.append((SubElement(boundary, "LinearRing"), anticlockwise(rings[0])))
        for element, vertices in places:
            add_elements(element, coordinates=" ".join(f"{x:.11f},{y:.11f}" for x, y in vertices.tolist()))
    write_xml(path, root)
