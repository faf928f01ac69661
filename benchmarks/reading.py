"""Time reading 10,000 and 100,000 boxes in every format, and decoding a JPEG beside OpenCV.

Every fourth box is rotated, where the format allows it. The files are made in a scratch folder.
"""

import argparse
import json
import tempfile
import time
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pyogrio.raw
import rasterio
from roifile import ImagejRoi

from equisvm import boxes, read_dataset
from equisvm.images.raster import open_raster
from equisvm.io.dataset import Annotation, Dataset, LabelledImage
from equisvm.io.writing import write_dataset

SIDE = 256
COUNTS = (10_000, 100_000)
WRITTEN_BY_US = ("coco", "voc", "yolo", "dota", "cvat", "labelme", "csv", "qupath", "geojson", "gpkg")
SUFFIXES = {"csv": ".csv", "coco": ".json", "cvat": ".xml", "geojson": ".geojson", "gpkg": ".gpkg"}


def seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def labelled_image(path, count, rng):
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(0.1, 0, 500_000, 0, -0.1, 5_300_000)}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, 1, dtype="uint8", compress="deflate", **place) as file:
        file.write(np.zeros((1, SIDE, SIDE), np.uint8))
    oriented = rng.uniform([20, 20, 20, 8, 0], [SIDE - 20, SIDE - 20, 30, 15, 180], (count, 5))
    upright = boxes.enclosing(boxes.corners(oriented)).round(2).tolist()
    annotations = [
        Annotation("car", tuple(upright[at]), None if at % 4 else tuple(oriented[at])) for at in range(count)
    ]
    return LabelledImage(path.name, path, SIDE, SIDE, tuple(annotations))


def sized_boxes(image, scale=1.0):
    for left, top, right, bottom in (np.multiply(item.xyxy, scale).tolist() for item in image.annotations):
        yield {"x": left, "y": top, "width": right - left, "height": bottom - top}


def write_label_studio(dataset, folder):
    def task(image):
        values = (box | {"rectanglelabels": ["car"]} for box in sized_boxes(image, 100 / SIDE))
        results = [{"from_name": "label", "value": value} for value in values]
        return {"data": {"image": image.name}, "annotations": [{"result": results}]}

    (folder / "tasks.json").write_text(json.dumps([task(image) for image in dataset.images]))


def write_createml(dataset, folder):
    def entry(image):
        objects = [{"label": "car", "coordinates": box} for box in sized_boxes(image)]
        return {"image": image.name, "annotations": objects}

    (folder / "images.json").write_text(json.dumps([entry(image) for image in dataset.images]))


def write_imglab(dataset, folder):
    box = "<box left='{x}' top='{y}' width='{width}' height='{height}'><label>car</label></box>"
    images = (
        f"<image file='{image.name}'>{''.join(map(box.format_map, sized_boxes(image)))}</image>"
        for image in dataset.images
    )
    (folder / "images.xml").write_text(f"<dataset><images>{''.join(images)}</images></dataset>")


def write_imagej(dataset, folder):
    for image in dataset.images:
        with zipfile.ZipFile(folder / f"{image.path.stem}.zip", "w") as archive:
            for at, item in enumerate(image.annotations):
                archive.writestr(f"{at}.roi", ImagejRoi.frompoints(item.outline(), name="car").tobytes())


def write_shapefile(dataset, folder):
    write_dataset(dataset, package := folder.with_suffix(".gpkg"))
    meta, _, shapes, columns = pyogrio.raw.read(package)
    pyogrio.raw.write(
        folder / "a.shp", shapes, columns, meta["fields"], geometry_type="Polygon", crs=meta["crs"]
    )


ONLY_READ = {
    "label-studio": write_label_studio,
    "createml": write_createml,
    "imglab": write_imglab,
    "imagej": write_imagej,
    "shapefile": write_shapefile,
}


def reader_of(dataset, format, scratch):
    """Write the data set, and give a function that reads it and checks that no box is lost."""
    images, count = dataset.images[0].path.parent, dataset.counts()["car"]
    (folder := scratch / f"{format}-{count}").mkdir()
    if format in ONLY_READ:
        ONLY_READ[format](dataset, folder)
    else:
        write_dataset(dataset, folder / f"labels{SUFFIXES.get(format, '')}", format)

    def read():
        assert read_dataset(folder, images=images).counts() == {"car": count}

    return read


def time_readers(scratch, formats, per_image):
    rng, datasets = np.random.default_rng(0), []
    for count in COUNTS:
        (folder := scratch / f"images-{count}").mkdir()
        each = min(per_image, count)
        images = [labelled_image(folder / f"{at}.tif", each, rng) for at in range(count // each)]
        datasets.append(Dataset(tuple(images), ("car",)))
    print("| format | 10,000 boxes, s | 100,000 boxes, s | ratio |\n|---|---|---|---|")
    for format in formats:
        read_few, read_many = (reader_of(dataset, format, scratch) for dataset in datasets)
        read_few()  # The first call imports the reader.
        # As many boxes are read in small calls as in the large one, half before it and half after.
        times = [seconds(read) for read in [read_few] * 5 + [read_many] + [read_few] * 5]
        many, few = times.pop(5), np.mean(times)
        print(f"| {format} | {few:.2f} | {many:.2f} | {many / few:.1f} |", flush=True)


def time_decoding(scratch):
    path = str(scratch / "photograph.jpg")
    texture = np.random.default_rng(0).integers(0, 256, (900, 1400, 3), np.uint8)
    cv2.imwrite(path, cv2.resize(texture, (5472, 3648)))
    decoders = (lambda: open_raster(path).read(), lambda: cv2.imread(path))
    ours, peer = np.median([[seconds(decode) for decode in decoders] for _ in range(7)], axis=0)
    print(f"\nA 20-megapixel JPEG: {ours:.3f} s, and {peer:.3f} s with OpenCV: {ours / peer:.2f} times.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=[*WRITTEN_BY_US, *ONLY_READ])
    parser.add_argument("--per-image", type=int, default=100, help="the most boxes on one image")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        time_readers(Path(name), arguments.formats, arguments.per_image)
        time_decoding(Path(name))
