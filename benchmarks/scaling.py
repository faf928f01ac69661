"""How the detector's time and memory grow with threads, pixels and boxes, on generated scenes.

    python benchmarks/scaling.py [--shrink N] [PART]...

The parts are start-up, threads, tenfold, mosaic and photographs. All are run by default.
"""

import argparse
import json
import math
import os
import statistics
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from command_cost import equisvm
from PIL import Image

from equisvm import Detector, boxes
from equisvm.demo_scenes import LABEL, draw_scene, save_scenes
from equisvm.detection.evaluation.metrics import Comparison, Metrics
from equisvm.detection.geometry.overlaps import suppress
from equisvm.images.raster import open_header
from equisvm.io.spreadsheet import write_rows

SCENE_SIDE = 1024


@dataclass(frozen=True)
class Bench:
    folder: Path
    shrink: float
    """Every size is divided by this."""

    @property
    def model(self):
        return self.folder / "demo" / "cars.safetensors"

    @property
    def trained(self):
        return self.folder / "trained.safetensors"

    def detect(self, images, *options, model=None, env=None):
        output = self.folder / "found.csv"
        return equisvm("detect", model or self.model, images, "-o", output, *options, env=env)

    def train(self, data, *options):
        return equisvm("train", data, "-o", self.trained, *options)

    def mosaic(self, megapixels):
        """A tiled, compressed TIFF that is never whole in memory, and its true size in megapixels."""
        across = max(1, round(math.sqrt(megapixels * 1e6 / self.shrink) / SCENE_SIDE))
        down = max(1, round(megapixels * 1e6 / self.shrink / across / SCENE_SIDE**2))
        path = self.folder / f"mosaic-{megapixels}.tif"
        tiles = (scene(index % 7).pixels for index in range(across * down))
        shape = (down * SCENE_SIDE, across * SCENE_SIDE, 3)
        layout = {"tile": (SCENE_SIDE, SCENE_SIDE), "compression": "zlib", "compressionargs": {"level": 1}}
        tifffile.imwrite(path, tiles, shape=shape, dtype=np.uint8, photometric="rgb", **layout)
        return path, shape[0] * shape[1] / 1e6


@cache
def scene(seed):
    return draw_scene(seed, SCENE_SIDE, SCENE_SIDE, cars=12)


def row(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def start_up(bench):
    image = bench.folder / "demo" / "test" / "scene-100.png"
    row("`equisvm --help`", f"{statistics.median(equisvm('--help').seconds for _ in range(5)):.2f} s")
    row("`detect`, 640 × 480", f"{statistics.median(bench.detect(image).seconds for _ in range(5)):.2f} s")
    cold = bench.detect(image, env=os.environ | {"NUMBA_CACHE_DIR": str(bench.folder / "empty-cache")})
    row("the same on the first run, compiling", f"{cold.seconds:.1f} s")


def threads(bench):
    labelled = bench.folder / "labelled"
    save_scenes(labelled, range(3))
    bench.train(labelled, "--class", LABEL, "--method", "both")
    for route, model, size in (("templates", bench.model, 200), ("both routes", bench.trained, 100)):
        flight, count = bench.folder / f"flight-{size}", math.ceil(size / bench.shrink)
        flight.mkdir()
        for index in range(count):
            Image.fromarray(scene(index % 7).pixels).save(flight / f"{index}.jpg", quality=90)
        mosaic, megapixels = bench.mosaic(size)
        for name, images in (
            (f"{count} photographs", flight),
            (f"{megapixels:.0f} megapixels in one", mosaic),
        ):
            rounds = [
                [bench.detect(images, "--jobs", jobs, model=model).seconds for jobs in (1, 2)]
                for _ in range(2)
            ]
            one, two = np.mean(rounds, axis=0)
            row(f"two cores against one, {route}, {name}", f"{one / two:.2f}× ({one:.1f} s, {two:.1f} s)")


def tenfold(bench):
    detector = Detector.load(bench.model, n_jobs=1)

    def detection(megapixels):
        side = round(math.sqrt(megapixels * 1e6))
        repeats = math.ceil(side / SCENE_SIDE)
        image = np.tile(scene(0).pixels, (repeats, repeats, 1))[:side, :side].copy()
        return lambda: detector.detect(image)

    def suppression(count):
        found, scores = scattered_boxes(count, seed=0)
        return lambda: suppress(found, scores, 0.3)

    def evaluation(count):
        found, scores = scattered_boxes(count, seed=0)
        xyxy = boxes.enclosing(boxes.corners(found))
        comparison = Comparison(
            xyxy, scores, xyxy + np.random.default_rng(1).normal(0, 4, xyxy.shape), xyxy[::100]
        )
        return lambda: Metrics([comparison], 0.5).ap

    for work, size, unit in (
        (detection, 2, "megapixels"),
        (suppression, 1e4, "boxes"),
        (evaluation, 1e4, "boxes"),
    ):
        size /= bench.shrink
        small, large = least_cpu_seconds(work(size)), least_cpu_seconds(work(10 * size))
        what = f"{work.__name__}, {size:g} to {10 * size:g} {unit}"
        row(what, f"{large / small:.1f}× ({small:.3g} s, {large:.3g} s)")


def scattered_boxes(count, seed):
    """Oriented boxes and their scores, best first. The area grows with the count, as a mosaic's would."""
    random, count = np.random.default_rng(seed), round(count)
    centres = random.uniform(0, 40 * math.sqrt(count), (count, 2))
    shapes = random.uniform((35, 16, 0), (50, 24, 180), (count, 3))
    return np.hstack([centres, shapes]), np.linspace(1, 0, count)


def least_cpu_seconds(work):
    def once():
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(3))


def mosaic(bench):
    costs = {"detect": [], "train": []}
    for megapixels in (30, 300):
        path, true_size = bench.mosaic(megapixels)
        costs["detect"].append(bench.detect(path))
        labels, region = label_some_scenes(path)
        costs["train"].append(bench.train(labels, "--region", region))
        for command, own in costs.items():
            row(f"`{command}`, a mosaic of {true_size:.0f} megapixels", own[-1])
    for command, (small, large) in costs.items():
        row(f"`{command}`, the larger against the smaller", f"{large.cpu_seconds / small.cpu_seconds:.1f}×")


def label_some_scenes(mosaic):
    """A table of the cars in every fourth scene of a mosaic, and a LabelMe file that outlines them."""
    raster = open_header(mosaic)
    corners = np.mgrid[: raster.height : SCENE_SIDE, : raster.width : SCENE_SIDE].reshape(2, -1).T[:, ::-1]
    rows, shapes = [], []
    for index, corner in list(enumerate(corners))[::4]:
        rows += [[mosaic.name, LABEL, *box] for box in (scene(index % 7).xyxy + np.tile(corner, 2)).tolist()]
        points = [corner.tolist(), (corner + SCENE_SIDE).tolist()]
        shapes.append({"label": str(index), "shape_type": "rectangle", "points": points})
    labels, region = mosaic.with_suffix(".csv"), mosaic.with_suffix(".json")
    write_rows(labels, ["image", "label", "xmin", "ymin", "xmax", "ymax"], rows)
    region.write_text(json.dumps({"imagePath": mosaic.name, "shapes": shapes}))
    return labels, region


def photographs(bench):
    width, height = (round(side / math.sqrt(bench.shrink)) for side in (5472, 3648))
    for length in (44, 16):
        folder = bench.folder / f"photographs-{length}"
        save_scenes(folder, range(3), width=width, height=height, cars=25, car_length=length)
        row(f"`train`, three images of {width} × {height}, cars of {length} pixels", bench.train(folder))


PARTS = {
    "start-up": start_up,
    "threads": threads,
    "tenfold": tenfold,
    "mosaic": mosaic,
    "photographs": photographs,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--shrink", type=float, default=1, help="divide every size by N, for a quick look")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        equisvm("demo", "--out", Path(folder, "demo"))
        print("| work | figure |\n|---|---|")
        for part in arguments.parts or PARTS:
            PARTS[part](Bench(Path(folder), arguments.shrink))


if __name__ == "__main__":
    main()
