"""The polygons of a `--region` file, in the pixels of a raster."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from equisvm import boxes
from equisvm.errors import EquisvmError
from equisvm.io import fields
from equisvm.io.collector import faults_of
from equisvm.io.documents import read_json
from equisvm.io.formats import labelme
from equisvm.io.formats.features import Feature, Layer, property_text
from equisvm.io.formats.layer_files import in_pixels, layer_names, read_layer
from equisvm.io.images.raster import Raster, Window
from equisvm.io.recognition import recognise
from equisvm.io.sheet import Sheet, Tag

_NAME_FIELDS = ("name", "label", "region", "plot", "zone", "title", "classification")
_ID_FIELDS = ("id", "plotid", "regionid", "zoneid", "fid")


@dataclass(frozen=True, eq=False)
class Region:
    """A polygon in pixels. A point is inside if it lies within an odd number of the rings."""

    name: str
    rings: tuple[np.ndarray, ...]

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        return tuple(boxes.enclosing(np.concatenate(self.rings)).tolist())

    def contains(self, points: ArrayLike) -> np.ndarray:
        """A point on the border of two neighbouring regions is in exactly one of them."""
        x, y = np.reshape(points, (-1, 2)).T
        order = np.argsort(y)
        rows, crossings = self._crossings(y[order])
        to_the_left = np.bincount(order[rows][crossings <= x[order[rows]]], minlength=len(x))
        return to_the_left % 2 == 1

    def mask(self, window: Window, size: tuple[int, int] | None = None) -> np.ndarray:
        """Whether the centre of each pixel of a window is inside, at a `size` of (width, height)."""
        left, top, window_width, window_height = window
        width, height = size or (window_width, window_height)
        rows, crossings = self._crossings(top + (np.arange(height) + 0.5) * window_height / height)
        columns = np.ceil((crossings - left) * width / window_width - 0.5).clip(0, width).astype(int)
        changes = np.zeros((height, width + 1), bool)
        np.logical_xor.at(changes, (rows, columns), True)
        return np.logical_xor.accumulate(changes[:, :-1], axis=1)

    def _crossings(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the edges cross level lines at rising `heights`: the index of each line, and the x."""
        upper, lower = self._edges
        first, end = np.searchsorted(heights, upper[:, 1]), np.searchsorted(heights, lower[:, 1])
        counts = end - first
        edges = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(len(edges)) - np.repeat(np.cumsum(counts) - counts - first, counts)
        start, step = upper[edges], (lower - upper)[edges]
        return rows, start[:, 0] + (heights[rows] - start[:, 1]) * step[:, 0] / step[:, 1]

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The upper and lower end of every edge, so that a shared edge is computed alike on both sides."""
        starts = np.concatenate(self.rings)
        ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in self.rings])
        falls = (starts[:, 1] <= ends[:, 1])[:, None]
        return np.where(falls, starts, ends), np.where(falls, ends, starts)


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


def read_regions(path: str | os.PathLike[str], raster: Raster) -> list[Region]:
    return Regions(path).on(raster)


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
        from equisvm.io.formats import imagej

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
