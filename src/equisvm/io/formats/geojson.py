"""The layout of a GeoJSON file, whether its coordinates are pixels or places on a map."""

import re
from pathlib import Path
from typing import Any

from equisvm.files import fields
from equisvm.io.documents import read_json
from equisvm.io.formats.features import Feature, Layer, feature_of, geometry_of


def read_geojson(path: Path) -> Layer:
    """A collection, a single feature, or the bare list that QuPath writes."""
    document = read_json(path)
    if isinstance(document, list):
        entries, crs = document, None
    else:
        entries = document["features"] if document["type"] == "FeatureCollection" else [document]
        crs = _named_system(document.get("crs"))
    features = []
    for count, entry in enumerate(entries, 1):
        try:
            geometry = entry.get("geometry", None if entry.get("type") == "Feature" else entry)
            features.append(feature_of(geometry, entry.get("properties")))
        except ValueError as error:
            raise ValueError(f"feature {count}: {error}") from error
    return Layer(features, crs, is_geojson=True)


def _named_system(member: dict[str, Any] | None) -> str | None:
    """Only a code is passed on, since GDAL would follow a path or an address that stood in its place."""
    if not member:
        return None
    properties = member["properties"]
    name = f"EPSG:{properties['code']}" if "code" in properties else properties["name"]
    # A compound system names the horizontal one first, and then that of the heights.
    horizontal = re.sub(r"\+\D*\d+$", "", name.split(",")[1] if ",crs:" in name.lower() else name)
    words = horizontal.upper().replace("/", ":").split(":")
    if words[-1] == "CRS84":
        return "OGC:CRS84"
    authority = next((word for word in words if word in ("EPSG", "ESRI")), None)
    if authority is None or not words[-1].isdecimal():
        raise ValueError(
            f"its coordinate system, {fields.shown(name)}, is not known. Export it with an EPSG code."
        )
    return f"{authority}:{words[-1]}"


def as_geojson(features: list[Feature], places: int) -> dict[str, Any]:
    entries = [
        {
            "type": "Feature",
            "properties": feature.properties,
            "geometry": geometry_of(feature, places),
        }
        for feature in features
    ]
    return {"type": "FeatureCollection", "features": entries}
