"""The polygons of a `--region` file, in the pixels of a raster."""

import copy
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.files import fields
from equisvm.images.raster import Raster, Window
from equisvm.io.documents import read_json
from equisvm.io.faults import faults_of
from equisvm.io.formats import imagej, labelme
from equisvm.io.formats.features import Feature, Layer, property_text
from equisvm.io.formats.layer_files import in_pixels, layer_names, read_layer
from equisvm.io.recognition import recognise
from equisvm.io.sheet import Sheet, Tag

_NAME_FIELDS = ("name", "label", "region", "plot", "zone", "title", "classification")
_ID_FIELDS = ("id", "plotid", "regionid", "zoneid", "fid")
# A point is tested a hair to its lower right, at a slope that no drawn edge has.
_OFF_THE_BORDER = (1e-6, 1e-6 / np.pi)


@dataclass(frozen=True, eq=False)
class Region:
    """An area of a raster."""

    name: str
    geometry: Any
    """A valid shapely Polygon or MultiPolygon, in pixels. It may reach past the raster."""

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        return self.geometry.bounds

    @property
    def area(self) -> float:
        """In square pixels."""
        return self.geometry.area

    @cached_property
    def rings(self) -> tuple[np.ndarray, ...]:
        """The vertices (k, 2) of every outline and hole."""
        import shapely

        return tuple(map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(self.geometry))))

    def contains(self, points: ArrayLike) -> np.ndarray:
        """A point on the border of two neighbouring regions is in exactly one of them."""
        return self._holds(*np.reshape(points, (-1, 2)).T)

    def mask(self, window: Window, size: tuple[int, int] | None = None) -> np.ndarray:
        """Whether the centre of each pixel of a window is inside, at a `size` of (width, height)."""
        import shapely

        left, top, window_width, window_height = window
        width, height = size or (window_width, window_height)
        if self.geometry.covers(shapely.box(left, top, left + window_width, top + window_height)):
            return np.ones((height, width), bool)
        x = left + (np.arange(width) + 0.5) * window_width / width
        y = top + (np.arange(height) + 0.5) * window_height / height
        return self._holds(x, y[:, None])

    def _holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        import shapely

        geometry = copy.copy(self.geometry)  # Threads cannot share a prepared geometry.
        shapely.prepare(geometry)
        return shapely.contains_xy(geometry, x + _OFF_THE_BORDER[0], y + _OFF_THE_BORDER[1])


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
            self._features = [feature for feature in self._layer.features if _area_of(feature).area > 0]
            if not self._features:
                raise ValueError("it holds no polygon. A region is an area, not a line or a point.")
            self.names = _names(self._features)

    def on(self, raster: Raster) -> list[Region]:
        """Every polygon, in the order of `names`, even those that lie off the raster."""
        with faults_of(self.path):
            features = (
                self._features if self._is_in_pixels else in_pixels(self._layer, self._features, raster)
            )
        return [Region(name, _area_of(feature)) for name, feature in zip(self.names, features, strict=True)]


def _area_of(feature: Feature) -> Any:
    """A hand-drawn outline may cross itself, and parts may overlap."""
    import shapely

    polygons = [
        shapely.Polygon(outline, [hole for hole in holes if len(hole) > 2])
        for outline, *holes in feature.polygons
        if len(outline) > 2
    ]
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(np.array(polygons, object))))
    return shapely.union_all([shapely.Polygon(), *(part for part in parts if part.area > 0)])


def _read(path: Path, format: str | None) -> Layer:
    if format in ("geojson", "qupath", "shapefile", "kml"):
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
        raise ValueError(
            "regions are read from GeoJSON, GeoPackage, Shapefile, KML, LabelMe and ImageJ files."
        )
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
