"""Map layers in GeoJSON, GeoPackage and Shapefile files, and their way into the pixels of a raster."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.errors import EquisvmError, import_extra
from equisvm.files import archives
from equisvm.images.georeference import LONGITUDE_LATITUDE
from equisvm.images.image import PLACE_COLUMNS
from equisvm.images.raster import Raster
from equisvm.io.documents import check_size
from equisvm.io.formats import short_names
from equisvm.io.formats.features import Feature, Layer, feature_of, geometry_of, moved
from equisvm.io.formats.geojson import read_geojson
from equisvm.io.formats.kml import read_kml

# GDAL goes by a file's content, and some of its other formats can point to further files or to servers.
_STARTS = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}


def layer_names(path: Path) -> list[str]:
    if path.suffix.lower() != ".gpkg":
        return [path.stem]
    with _gdal(path) as pyogrio:
        return [
            name
            for name, geometry in pyogrio.list_layers(archives.on_disk(path).absolute())
            if geometry is not None
        ]


def read_layer(path: Path, name: str | None = None) -> Layer:
    if path.suffix.lower() not in _STARTS:
        return read_kml(path) if path.suffix.lower() == ".kml" else read_geojson(path)
    import shapely

    with _gdal(path) as pyogrio:
        chosen = name if path.suffix.lower() == ".gpkg" else None
        meta, _, geometries, columns = pyogrio.raw.read(
            archives.on_disk(path).absolute(), layer=chosen, force_2d=True
        )
        shapes = [
            None if shape is None else shape.__geo_interface__ for shape in shapely.from_wkb(geometries)
        ]
    names = [short_names.LONG.get(field, field) for field in meta["fields"]]
    table = {field: column.tolist() for field, column in zip(names, columns, strict=True)}
    features = [
        feature_of(shape, {field: values[row] for field, values in table.items()})
        for row, shape in enumerate(shapes)
    ]
    return Layer(features, None if meta["crs"] is None or "Undefined" in meta["crs"] else meta["crs"])


@contextmanager
def _gdal(path: Path) -> Iterator[Any]:
    pyogrio = import_extra("pyogrio", "geo", f"Reading {path}")
    try:
        check_size(path, archives.size_of(path) if path.suffix.lower() == ".shp" else 0)
        with archives.opened(path) as file:
            if not file.read(16).startswith(_STARTS[path.suffix.lower()]):
                raise ValueError(f"it is not a {path.suffix} file")
        if path.suffix.lower() == ".shp":
            _check_parts(archives.on_disk(path))
        with warnings.catch_warnings(action="ignore"):
            yield pyogrio
    except EquisvmError:
        raise
    except Exception as error:  # GDAL, GEOS and their bindings each have errors of their own.
        raise EquisvmError(f"{path} cannot be read as a map layer: {' '.join(str(error).split())}") from error


def _check_parts(path: Path) -> None:
    """GDAL would give a cut-off file's last shapes as empty, and those without a .dbf as unlabelled."""
    for suffix in (".shp", ".shx", ".dbf"):
        spellings = path.with_suffix(suffix), path.with_suffix(suffix.upper())
        if (part := next(filter(Path.exists, spellings), None)) is None:
            raise ValueError(f"its {suffix} file is missing. A Shapefile is several files: copy them all")
        with part.open("rb") as file:
            header = file.read(28)
        if len(header) < 28 or _stated_size(header, suffix) > part.stat().st_size:
            raise ValueError(f"its {suffix} file is cut off")


def _stated_size(header: bytes, suffix: str) -> int:
    if suffix != ".dbf":
        return 2 * int.from_bytes(header[24:28], "big")
    rows, header_bytes, row_bytes = struct.unpack_from("<IHH", header, 4)
    return header_bytes + rows * row_bytes


def in_pixels(layer: Layer, features: list[Feature], raster: Raster) -> list[Feature]:
    """Features in the pixels of a raster."""
    place, crs = raster.georeference, _system(layer)
    if place is None:
        return _on_plain_image(layer, features, raster)
    try:
        return moved(features, lambda vertices: place.to_pixels(vertices, crs))
    except EquisvmError as error:
        raise ValueError(f"over {raster.name}, {error}") from error


def _on_plain_image(layer: Layer, features: list[Feature], raster: Raster) -> list[Feature]:
    """QGIS hangs a plain image below the x axis, and a layer drawn on it claims the project's system."""
    if layer.extent is None:
        return features
    span, (x, y) = np.ptp(layer.extent, axis=0).max(), layer.extent.mean(axis=0)
    hangs_below = 0 <= x <= raster.width and -raster.height <= y < 0
    if hangs_below and span >= 1:
        return moved(features, lambda vertices: vertices * (1, -1))
    if layer.crs is not None or 0 < span < 1:
        raise ValueError(f"it is in map coordinates, but {raster.name} is not georeferenced.")
    return features


def near(layer: Layer, raster: Raster) -> np.ndarray:
    """Which features may lie on a raster, so that a layer over many tiles is not reprojected for each."""
    everywhere = np.ones(len(layer.features), bool)
    if raster.georeference is None:
        return everywhere
    # The margin covers the curving of the raster's edges in another projection.
    corners = boxes.upright_corners([-0.1, -0.1, 1.1, 1.1]) * [raster.width, raster.height]
    try:
        low, high = np.split(boxes.enclosing(raster.georeference.to_map(corners, _system(layer))), 2)
    except EquisvmError:
        return everywhere
    meets = (layer.bounds[:, :2] <= high) & (layer.bounds[:, 2:] >= low)
    # Longitudes jump at 180, and some count to 360, so there only the latitudes tell.
    in_degrees = np.abs([low[1], high[1]]).max() <= 90 and np.abs([low[0], high[0]]).max() <= 360
    wraps = in_degrees and (
        high[0] - low[0] > 180 or max(high[0], np.nanmax(layer.bounds[:, 2], initial=0)) > 180
    )
    return meets[:, 1] & (meets[:, 0] | wraps)


def _system(layer: Layer) -> str | None:
    """GeoJSON is in degrees by its standard, but scripts often write the raster's own coordinates."""
    if layer.crs is not None or not layer.is_geojson or layer.extent is None:
        return layer.crs
    return LONGITUDE_LATITUDE if (np.abs(layer.extent) <= (360, 90)).all() else None


def write_layer(path: Path, driver: str, features: list[Feature], crs: str | None) -> None:
    import shapely.geometry

    pyogrio = import_extra("pyogrio", "geo", "Writing a map layer")
    types: dict[str, Any] = {"image": object, "label": object, "ignore": np.int32, "shape": object}
    others = dict.fromkeys(name for feature in features for name in feature.properties if name not in types)
    of_places = {name: np.int32 if kind is int else object for name, kind in PLACE_COLUMNS.items()}
    types |= {name: of_places.get(name, float) for name in others}
    columns = [
        np.array(
            [feature.properties.get(name, 0 if kind is np.int32 else None) for feature in features], kind
        )
        for name, kind in types.items()
    ]
    shapes = [shapely.geometry.shape(geometry_of(feature, 12)) for feature in features]
    kinds = {shape.geom_type for shape in shapes} or {"Polygon"}
    if len(kinds) > 1 and driver != "GPKG":
        raise ValueError(
            "a Shapefile holds points or polygons, and these labels have both. Write a GeoPackage."
        )
    # A layer is named after its file, as QGIS shows it, but GeoPackage keeps some names for itself.
    layer = (
        path.stem
        if path.stem[:1].isalpha() and not path.stem.lower().startswith(("gpkg", "sqlite"))
        else "objects"
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            pyogrio.raw.write(
                path if driver == "GPKG" else path.with_suffix(".shp"),
                shapely.to_wkb(np.array(shapes, object)),
                columns,
                list(types if driver == "GPKG" else short_names.shortened(types).values()),
                layer=layer if driver == "GPKG" else None,
                driver=driver,
                geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
                crs=crs,
            )
            _check_written(pyogrio, path, len(features), crs)
    except (RuntimeError, ValueError) as error:
        raise OSError(" ".join(str(error).split())) from error


def _check_written(pyogrio: Any, path: Path, count: int, crs: str | None) -> None:
    """GDAL says nothing when the disk fills up as it closes a file."""
    if path.suffix == ".shp":
        _check_parts(path)
    meta, _, _, columns = pyogrio.raw.read(path, columns=["label"], read_geometry=False)
    if [len(column) for column in columns] != [count] or (crs and not meta["crs"]):
        raise ValueError("it is cut off")
