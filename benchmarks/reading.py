"""Time reading 10,000 and 100,000 boxes in every format that we write, and decoding a JPEG beside OpenCV.

The boxes lie a hundred to an image, and every fourth is rotated. The files are made in a scratch folder.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import rasterio

from equisvm import boxes, read_dataset
from equisvm.io.dataset import Annotation, Dataset, LabelledImage
from equisvm.io.format_names import WRITABLE
from equisvm.io.images.raster import open_raster
from equisvm.io.writing import write_dataset

SIDE = 256
BOXES_AN_IMAGE = 100
COUNTS = (10_000, 100_000)
SUFFIXES = {"csv": ".csv", "coco": ".json", "cvat": ".xml", "geojson": ".geojson", "gpkg": ".gpkg"}


def best_seconds(function, rounds):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def labelled_image(path, rng):
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(0.1, 0, 500_000, 0, -0.1, 5_300_000)}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, 1, dtype="uint8", compress="deflate", **place) as file:
        file.write(np.zeros((1, SIDE, SIDE), np.uint8))
    oriented = rng.uniform([20, 20, 20, 8, 0], [SIDE - 20, SIDE - 20, 30, 15, 180], (BOXES_AN_IMAGE, 5))
    upright = boxes.enclosing(boxes.corners(oriented))
    annotations = [
        Annotation("car", tuple(upright[at]), None if at % 4 else tuple(oriented[at]))
        for at in range(BOXES_AN_IMAGE)
    ]
    return LabelledImage(path.name, path, SIDE, SIDE, tuple(annotations))


def time_readers(scratch):
    rng, datasets = np.random.default_rng(0), {}
    for count in COUNTS:
        (folder := scratch / f"images-{count}").mkdir()
        images = [labelled_image(folder / f"{at}.tif", rng) for at in range(count // BOXES_AN_IMAGE)]
        datasets[count] = Dataset(tuple(images), ("car",))
    print("| format | 10,000 boxes, s | 100,000 boxes, s | ratio |\n|---|---|---|---|")
    for format in WRITABLE:
        times = []
        for count, dataset in datasets.items():
            labels = scratch / f"{format}-{count}{SUFFIXES.get(format, '')}"
            write_dataset(dataset, labels, format)
            read = partial(read_dataset, labels, images=scratch / f"images-{count}")
            times.append(best_seconds(read, rounds=2))
        print(f"| {format} | {times[0]:.2f} | {times[1]:.2f} | {times[1] / times[0]:.1f} |", flush=True)


def time_decoding(scratch):
    path = str(scratch / "photograph.jpg")
    texture = np.random.default_rng(0).integers(0, 256, (900, 1400, 3), np.uint8)
    cv2.imwrite(path, cv2.resize(texture, (5472, 3648)))
    ours, peer = best_seconds(lambda: open_raster(path).read(), 5), best_seconds(lambda: cv2.imread(path), 5)
    print(f"\nA 20-megapixel JPEG: {ours:.3f} s, and {peer:.3f} s with OpenCV: {ours / peer:.2f} times.")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        time_readers(Path(name))
        time_decoding(Path(name))
