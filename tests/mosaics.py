"""Small georeferenced rasters, and layers over them, written by other libraries than ours."""

import json

import numpy as np
import rasterio
from rasterio import Affine

# On the central meridian of UTM zone 32, where a metre of the map is 1.0004 m on the ground.
WEST, NORTH = 500_000.0, 5_300_000.0


def write_geotiff(path, pixels, metres_per_pixel=0.1, nodata=None):
    height, width, count = pixels.shape
    transform = Affine(metres_per_pixel, 0, WEST, 0, -metres_per_pixel, NORTH)
    place = {"crs": "EPSG:32632", "transform": transform, "nodata": nodata}
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=pixels.dtype, tiled=True, **place
    ) as file:
        file.write(np.moveaxis(pixels, 2, 0))
    return path


def write_fields(path, fields, metres_per_pixel=0.1):
    """`fields` names upright boxes in the raster's pixels."""
    features = []
    for name, (left, top, right, bottom) in fields.items():
        ring = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
        on_map = (WEST, NORTH) + ring * (metres_per_pixel, -metres_per_pixel)
        geometry = {"type": "Polygon", "coordinates": [on_map.tolist()]}
        features.append({"type": "Feature", "properties": {"name": name}, "geometry": geometry})
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return path
