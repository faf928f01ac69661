"""Small georeferenced rasters, and layers over them, written by other libraries than ours."""

import numpy as np
from label_files import collection, geotiff, ring, write

# On the central meridian of UTM zone 32, where a metre of the map is 1.0004 m on the ground.
WEST, NORTH = 500_000.0, 5_300_000.0


def write_geotiff(path, pixels, metres_per_pixel=0.1, nodata=None):
    transform = (metres_per_pixel, 0, WEST, 0, -metres_per_pixel, NORTH)
    return geotiff(path, pixels, transform=transform, nodata=nodata, tiled=True)


def write_fields(path, fields, metres_per_pixel=0.1):
    """`fields` names upright boxes in the raster's pixels."""
    features = []
    for name, box in fields.items():
        on_map = (WEST, NORTH) + np.array(ring(*box)) * (metres_per_pixel, -metres_per_pixel)
        features.append(("Polygon", [on_map.tolist()], {"name": name}))
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    return write(path, collection(*features, crs=crs))
