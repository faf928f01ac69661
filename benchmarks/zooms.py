"""The search over scale: F1 on resized images that state no scale, and its cost where it is not needed.

    python benchmarks/zooms.py --shared DIR [--validation] [--models DIR] [TASK]...

A model learns from each task's few images. With --validation the other training images are searched, on which
the settings were chosen, and otherwise the test images.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import tifffile
from detection_tasks import Task, compared
from tables import print_header, print_row

from equisvm import Detector
from equisvm.detection.evaluation.metrics import Metrics
from equisvm.detection.model_file import load_model
from equisvm.images.raster import open_raster

TASKS = ("blood-rbc", "nwpu-vehicles", "kit-ais-munich", "hit-uav-thermal", "nuclei-fluo", "nuclei-histo")
TASKS += ("adipocytes", "penguins", "naip-street-trees")
FACTORS = (0.45, 0.7, 1.35, 1.6, 2.2, 2.5)
MOST_IMAGES, MOST_OBJECTS = 20, 600


def trained(task, folder):
    path = folder / f"{task.name}.safetensors"
    if not path.exists():
        command = [
            "train",
            task.data,
            "--only",
            task.folder / "few.txt",
            *task.options,
            "-o",
            path,
            "--jobs",
            "1",
        ]
        subprocess.run([sys.executable, "-m", "equisvm", *command], check=True, capture_output=True)
    return path


def scenes_of(task, validation):
    learned = {scene.name for scene in task.few}
    scenes = [scene for scene in task.train if scene.name not in learned] if validation else task.test
    objects = sum(len(scene.labels) for scene in scenes)
    return scenes[:: math.ceil(max(len(scenes) / MOST_IMAGES, objects / MOST_OBJECTS))]


def resized(task, scenes, factor, folder):
    paths = []
    for number, scene in enumerate(scenes):
        raster = open_raster(task.images / Path(scene.name).name)
        pixels, _ = raster.read(size=(round(raster.width * factor), round(raster.height * factor)))
        paths.append(folder / f"{factor}-{number}.tif")
        tifffile.imwrite(
            paths[-1],
            pixels,
            photometric="rgb" if raster.channels == 3 else "minisblack",
            planarconfig="contig" if raster.channels > 1 else None,
        )
    return paths


def searched(detector, paths, scenes, factor, **options):
    """F1, the detections, and the CPU seconds."""
    start = time.process_time()
    found = list(detector.detect_all(paths, **options).images.values())
    seconds = time.process_time() - start
    comparisons = [
        compared(each.xyxy / factor, each.scores, scene) for each, scene in zip(found, scenes, strict=True)
    ]
    return Metrics(comparisons, threshold=0.5).f1 or 0.0, found, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--models", type=Path, help="a folder that keeps the models between runs")
    parser.add_argument("tasks", nargs="*", default=TASKS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header("task", "F1", *(f"at {factor}" for factor in FACTORS), "images changed at 1", "time at 1")
    for task in (Task(arguments.shared, name) for name in arguments.tasks):
        with tempfile.TemporaryDirectory() as scratch:
            model, scenes = (
                trained(task, arguments.models or Path(scratch)),
                scenes_of(task, arguments.validation),
            )
            detector, length = Detector.load(model, n_jobs=1), load_model(model).typical_length
            paths = resized(task, scenes, 1, Path(scratch))
            searched(detector, paths, scenes, 1)  # The first search loads the compiled code.
            _, plain, plain_seconds = searched(detector, paths, scenes, 1, object_size=length)
            f1, found, seconds = searched(detector, paths, scenes, 1)
            changed = sum(
                len(a) != len(b) or abs(a.xyxy - b.xyxy).max(initial=0) > 0.01
                for a, b in zip(plain, found, strict=True)
            )
            cells = []
            for factor in FACTORS:
                paths = resized(task, scenes, factor, Path(scratch))
                told = searched(detector, paths, scenes, factor, object_size=length * factor)[0]
                cells.append(f"{searched(detector, paths, scenes, factor)[0]:.2f} ({told:.2f})")
            print_row(
                task.name,
                f"{f1:.2f}",
                *cells,
                f"{changed} of {len(scenes)}",
                f"{seconds / plain_seconds:.2f}",
            )


if __name__ == "__main__":
    main()
