"""Small images and label files, as the tools write them."""

import json

import numpy as np
from PIL import Image

from equisvm.io.formats import FORMATS, WRITABLE

WIDTH, HEIGHT = 200, 100
UTM = "EPSG:32632"
SUFFIXES = {name: FORMATS[name].writes for name in WRITABLE if not FORMATS[name].writes_folder}


def image(path, size=(WIDTH, HEIGHT), orientation=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.new("RGB", size, (90, 120, 60)).save(path, exif=exif)
    return path


def write(path, content):
    """Text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


def geotiff(path, pixels=None, crs=UTM, transform=(0.1, 0, 500_000, 0, -0.1, 5_300_000), **options):
    import rasterio

    pixels = np.full((HEIGHT, WIDTH, 3), 90, np.uint8) if pixels is None else pixels
    height, width, count = pixels.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    place = {"crs": crs, "transform": rasterio.Affine(*transform)}
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **place, **options
    ) as file:
        file.write(np.moveaxis(pixels, 2, 0))
    return path


def voc(name="a.png", label="car", box=(10, 20, 50, 40), size=(WIDTH, HEIGHT), more=""):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
    return (
        f"<annotation><filename>{name}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>{label}</name><bndbox>{corners}</bndbox>{more}</object></annotation>"
    )


def coco(*names, **annotation):
    """One car on each image."""
    return {
        "images": [
            {"id": at, "file_name": name, "width": WIDTH, "height": HEIGHT} for at, name in enumerate(names)
        ],
        "categories": [{"id": 7, "name": "car"}, {"id": 0, "name": "boat"}],
        "annotations": [
            {"id": at, "image_id": at, "category_id": 7, "bbox": [10 + at, 20, 40 - at, 20]} | annotation
            for at in range(len(names))
        ],
    }


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def collection(*features, **members):
    """Each feature is its kind of geometry, its coordinates and its properties."""
    entries = [
        {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}
        for kind, coordinates, properties in features
    ]
    return {"type": "FeatureCollection", "features": entries, **members}


def rows(dataset):
    return [
        (image.name, item.label, *(round(value, 2) for value in item.xyxy))
        for image in dataset.images
        for item in image.marks
    ]
