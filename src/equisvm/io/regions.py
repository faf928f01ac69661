"""The polygons of a `--region` file, in the pixels of a raster."""

import os
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.io import fields
from equisvm.io.documents import read_json
from equisvm.io.faults import faults_of
from equisvm.io.formats import imagej, labelme
from equisvm.io.formats.features import Feature, Layer, property_text
from equisvm.io.formats.layer_files import in_pixels, layer_names, read_layer
from equisvm.io.images.raster import Raster
from equisvm.io.recognition import recognise
from equisvm.io.region import Region
from equisvm.io.sheet import Sheet, Tag

_NAME_FIELDS = ("name", "label", "region", "plot", "zone", "title", "classification")
_ID_FIELDS = ("id", "plotid", "regionid", "zoneid", "fid")


class Regions:
    """A file of polygons: a map layer, or outlines in pixels from QuPath, LabelMe or ImageJ."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise EquisvmError(f"{path} does not exist, or is not a file.")
        guess = recognise(self.path)
        format = guess.format if guess else "geojson" if self.path.suffix.lower().endswith("json") else None
        self._is_in_pixels = format in ("qupath", "labelme", "imagej")
        with faults_of(self.path):
            self._layer = _read(self.path, format)
            self._features = [feature for feature in self._layer.features if len(feature.polygons)]
            if not any(len(feature.polygons[0][0]) for feature in self._features):
                raise ValueError("it holds no polygon. A region is an area, not a line or a point.")
            self.names = _names(self._features)

    def on(self, raster: Raster) -> list[Region]:
        """Every polygon, in the order of `names`, even those that lie off the raster."""
        with faults_of(self.path):
            features = (
                self._features if self._is_in_pixels else in_pixels(self._layer, self._features, raster)
            )
        return [
            Region(name, tuple(ring for rings in feature.polygons for ring in rings))
            for name, feature in zip(self.names, features, strict=True)
        ]


def _read(path: Path, format: str | None) -> Layer:
    if format in ("geojson", "qupath", "shapefile"):
        return read_layer(path)
    if format == "gpkg":
        return read_layer(path, _region_layer(path))
    sheet = Sheet(0, 0, skip=lambda reason: None)
    if format == "labelme":
        for shape in read_json(path)["shapes"]:
            labelme.add_shape(sheet, Tag(fields.class_name(shape.get("label"))), shape)
    elif format == "imagej":
        for roi in imagej.read_rois(path):
            imagej.add_roi(sheet, Tag(roi.name), roi)
    else:
        raise ValueError("regions are read from GeoJSON, GeoPackage, Shapefile, LabelMe and ImageJ files.")
    shapes = sheet.annotations
    return Layer(
        [Feature({"name": shape.label}, [[shape.outline()]], np.empty((0, 2))) for shape in shapes], None
    )


def _region_layer(path: Path) -> str:
    """The only layer, or the one whose name says that it is the region, as when the labels share the file."""
    names = layer_names(path)
    likely = [name for name in names if name.lower().startswith(("region", "aoi", "roi"))]
    if len(names) != 1 and len(likely) != 1:
        raise ValueError(
            f"it has {len(names)} layers: {', '.join(names)}. Name one of them `region`, or export it alone."
        )
    return (likely or names)[0]


def _names(features: list[Feature]) -> tuple[str, ...]:
    """From a field of a usual name, or else the first text field, or an id. Each is made distinct."""
    texts = [
        name
        for name, value in features[0].properties.items()
        if isinstance(value, str) and name != "objectType"
    ]
    every = list(dict.fromkeys(name for feature in features for name in feature.properties))
    field = (
        fields.find_field(every, _NAME_FIELDS)
        or next(iter(texts), None)
        or fields.find_field(every, _ID_FIELDS)
    )
    names: dict[str, None] = {}
    for count, feature in enumerate(features, 1):
        name = fields.class_name(property_text(feature.properties.get(field or "")))
        name = str(count) if name == fields.NO_CLASS else name
        while name in names:
            name = f"{name} ({count})"
        names[name] = None
    return tuple(names)
