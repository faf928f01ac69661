"""The detector's accuracy on the test images of each task.

    python benchmarks/detection.py --shared DIR [--task NAME]... [PART]...

DIR holds `data/` and `benchmarks/`. Each part prints one table of the manual.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from command_cost import equisvm
from detection_tasks import EVERY_TASK, TASKS, Task, draw_objects, half_labelled, judge, parse_command, train
from tables import print_header, print_row

from equisvm import boxes
from equisvm._threads import libraries_on_one_thread
from equisvm.detection.config import CopySettings, Objective, Scan
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import upright
from equisvm.detection.model_file import load_model

DRAWS = 3
COUNTS = (5, 10, 25, 100)
TURNS = (15, 30, 45, 60)
PARTS_OF_THE_METHOD = {
    "the default: the worst half of the copies, 8 slots": {},
    "no transformations": {"setting": (CopySettings, "TRANSFORMED", False)},
    "augmentation: the mean of all copies": {"setting": (Objective, "WORST_FRACTION", 1)},
    "the supremum: the worst copy": {"setting": (Objective, "WORST_FRACTION", 0)},
    "one slot": {"setting": (Scan, "SLOTS", 1)},
    "the scan alone": {"scan_only": True},
    "the scan alone, with one slot": {"scan_only": True, "setting": (Scan, "SLOTS", 1)},
}


def commands(tasks, stated_size=False):
    print_header(
        "task", "labels", "route", "AP", "F1", "its estimate", "count bias", "angle error", "training"
    )
    for task in tasks:
        with tempfile.TemporaryDirectory() as folder:
            path, only = Path(folder, "model"), task.folder / "few.txt"
            flags = task.options if stated_size or not task.has_points else []
            cost = equisvm("train", task.data, "--only", only, "-o", path, "--jobs", 1, *flags)
            saved = load_model(path)
        model, summary = saved.finder_of(task.label), saved.summaries[task.label]
        metrics, estimate = judge(model, task.test), "none" if summary.f1 is None else f"{summary.f1:.2f}"
        route = "templates" if model.heatmap is None else "heatmap" if model.cascade is None else "both"
        labelled = sum(len(scene.labels) for scene in task.few)
        bias = f"{metrics.counted / metrics.labelled - 1:+.0%}"
        print_row(
            task.name,
            labelled,
            route,
            metrics.ap,
            metrics.f1,
            estimate,
            bias,
            angle_error(model, task.test),
            cost,
        )


def sized(tasks):
    commands([task for task in tasks if task.has_points], stated_size=True)


def labels(tasks):
    print_header("labelled objects", *(task.name for task in tasks))
    for count in COUNTS:
        print_row(
            count,
            *(spread(task, lambda rng, t=task, n=count: draw_objects(t.train, n, rng)) for task in tasks),
        )
    print_row("all", *(spread(task, lambda rng, t=task: t.train) for task in tasks))


def parts(tasks):
    print_header("from `few`", *(task.name for task in tasks))
    for name, keywords in PARTS_OF_THE_METHOD.items():
        print_row(name, *(spread(task, lambda rng, t=task: t.few, **keywords) for task in tasks))


def partly(tasks):
    print_header("half of the labels of `few`", *(task.name for task in tasks))
    for name, said in (("with `--partly-labelled`", True), ("without it", False)):
        print_row(
            name,
            *(
                spread(task, lambda rng, t=task: half_labelled(t.few, rng), partly_labelled=said)
                for task in tasks
            ),
        )


def angles(tasks):
    print_header("task", *(f"{degrees}°" for degrees in (0, *TURNS)))
    for task in tasks:
        model = train(task.few, method="template")
        print_row(task.name, *(judge(Turning(model, degrees), task.test).ap for degrees in (0, *TURNS)))


class Turning:
    """Detects in a turned copy of an image and turns the boxes back, since upright labels cannot turn."""

    def __init__(self, model, degrees):
        self.model, self.degrees = model, degrees

    def detect(self, pyramid, threshold):
        pixels = pyramid.window(np.array([0, 0, pyramid.width, pyramid.height]))
        size = np.array(pixels.shape[1::-1])
        turn = cv2.getRotationMatrix2D((0, 0), self.degrees, 1)[:, :2]
        extent = np.ceil(np.abs(turn) @ size).astype(int)
        # OpenCV counts from the centre of the first pixel.
        warp = np.column_stack([turn, (extent - 1) / 2 - turn @ (size - 1) / 2])
        turned = cv2.warpAffine(pixels, warp, extent, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        shown = cv2.warpAffine(np.ones(pixels.shape[:2], np.uint8), warp, extent, flags=cv2.INTER_NEAREST)
        found = self.model.detect(Pyramid(np.atleast_3d(turned), shown > 0), threshold)
        poses = found.oriented + np.array([0, 0, 0, 0, self.degrees])
        poses[:, :2] = (poses[:, :2] - extent / 2) @ turn + size / 2
        return replace(found, xyxy=np.clip(upright(poses, self.model.shape.roundness), 0, [*size, *size]))


def spread(task, draw, **keywords):
    """The mean AP over draws, each with a seed of its own, and the least and the greatest."""
    models = (
        train(draw(np.random.default_rng(seed)), seed=seed, method="template", **keywords)
        for seed in range(DRAWS)
    )
    aps = [judge(model, task.test).ap for model in models]
    return f"{np.mean(aps):.3f} ({min(aps):.2f}–{max(aps):.2f})"


def angle_error(model, scenes):
    """The median, modulo 180°, over the correct detections of objects whose labels have an angle."""
    errors = []
    for scene in scenes:
        if model.cascade and (oriented := [label for label in scene.labels if label.oriented is not None]):
            found = model.detect(Pyramid(scene.pixels), 0.5)
            overlaps = boxes.overlap(found.xyxy[:, None], np.array([label.xyxy for label in oriented]))
            errors += [
                found.oriented[i, 4] - oriented[j].oriented[4] for i, j in np.argwhere(overlaps >= 0.5)
            ]
    return f"{np.median(np.abs((np.array(errors) + 90) % 180 - 90)):.1f}°" if errors else ""


def main():
    arguments = parse_command(__doc__, (commands, sized, angles, partly, parts, labels))
    with libraries_on_one_thread():
        for part in arguments.part:
            usual = EVERY_TASK if part in (commands, sized) else TASKS
            part([Task(arguments.shared, name) for name in arguments.task or usual])


if __name__ == "__main__":
    main()
