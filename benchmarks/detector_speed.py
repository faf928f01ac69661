"""The detector's training and detection against dlib's, in CPU seconds.

    python benchmarks/detector_speed.py [--shared DIR] [--task NAME]... [--test-images N]

DIR holds `data/` and `benchmarks/`. Without it the scenes are generated.
"""

import argparse
import tempfile
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dlib_peer
import numpy as np
from command_cost import equisvm
from detection_tasks import TASKS, Task
from tables import print_header, print_row

from equisvm import Detector, boxes, read_dataset
from equisvm._threads import libraries_on_one_thread
from equisvm.demo_scenes import LABEL, draw_scene, save_scenes
from equisvm.detection.model_file import load_model
from equisvm.errors import EquisvmWarning
from equisvm.images.display import for_display
from equisvm.images.raster import open_raster

DETECTION_TASKS = ("nwpu-vehicles", "generated")


@dataclass(frozen=True)
class Contest:
    name: str
    train_arguments: list
    training: list
    """For each image its pixels, its objects as oriented boxes, and the upright boxes to ignore."""
    test: list
    """The same, with upright boxes for the objects."""


def on_generated_scenes(scratch):
    save_scenes(scratch / "labelled", range(3))
    training, test = [draw_scene(seed) for seed in range(3)], [draw_scene(seed) for seed in range(100, 120)]
    return Contest(
        "generated",
        [scratch / "labelled", "--class", LABEL],
        [(scene.pixels, scene.oriented, np.empty((0, 4))) for scene in training],
        [(scene.pixels, scene.xyxy, np.empty((0, 4))) for scene in test],
    )


def on_real_images(task):
    def examples(split, shapes_of):
        for image in read_dataset(task.data, only=task.folder / split).images:
            known = [mark for mark in image.annotations if mark.label in (task.label, *task.ignored)]
            objects = [mark for mark in known if mark.label == task.label and not mark.ignore]
            pixels = np.ascontiguousarray(for_display(open_raster(image.path)))
            yield pixels, shapes_of(objects), upright([mark for mark in known if mark not in objects])

    arguments = [task.data, "--only", task.folder / "few.txt", *task.options]
    training, test = list(examples("few.txt", oriented)), list(examples("test.txt", upright))
    return Contest(task.name, arguments, training, test)


def upright(annotations):
    return np.reshape([annotation.xyxy for annotation in annotations], (-1, 4))


def oriented(annotations):
    return np.reshape([boxes.least_rectangle(annotation.outline()) for annotation in annotations], (-1, 5))


def seconds_a_megapixel(detectors, test):
    """They take turns on each image, so that a slow spell of the machine meets all alike."""
    seconds = np.zeros(len(detectors))
    for image, _, _ in test:
        for index, detect in enumerate(detectors):
            started = time.process_time()
            detect(image)
            seconds[index] += time.process_time() - started
    return seconds / sum(image[..., 0].size / 1e6 for image, _, _ in test)


def compare(contest, model, test_images):
    test = contest.test[:test_images]
    training = equisvm("train", *contest.train_arguments, "-o", model, "--jobs", 1, "--method", "template")
    detector = Detector.load(model, n_jobs=1)
    print_ratio(
        f"training, {contest.name}",
        training.cpu_seconds,
        dlib_peer.Upright(contest.training).training_seconds,
    )
    if contest.name in DETECTION_TASKS:
        turned = dlib_peer.Turned(contest.training)
        detector.detect(test[0][0])
        seconds = seconds_a_megapixel(
            [
                partial(detector.detect, object_size=load_model(model).typical_length),
                lambda image: turned.detect(image, 0.0),
            ],
            test,
        )
        print_ratio(f"detection of a megapixel, {contest.name}", *seconds)


def print_ratio(work, ours, theirs):
    print_row(work, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path)
    parser.add_argument("--task", action="append", choices=TASKS)
    parser.add_argument("--test-images", type=int, help="use only the first N test images")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", EquisvmWarning)
    with tempfile.TemporaryDirectory() as folder, libraries_on_one_thread():
        scratch = Path(folder)
        equisvm("demo", "--out", scratch / "demo")  # Compiled code is in its cache from here on.
        print_header("work", "ours, CPU s", "dlib, CPU s", "ratio")
        if arguments.shared:
            contests = (on_real_images(Task(arguments.shared, name)) for name in arguments.task or TASKS)
        else:
            contests = [on_generated_scenes(scratch)]
        for contest in contests:
            compare(contest, scratch / "model.safetensors", arguments.test_images)


if __name__ == "__main__":
    main()
