"""The detection tasks as scenes in memory, and the training and judging that the experiments share."""

import argparse
import json
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np

from equisvm import read_dataset
from equisvm.detection.data.annotated import from_dataset
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import examples_in, open_image, stated_size
from equisvm.detection.evaluation.metrics import Comparison, Metrics
from equisvm.detection.geometry.matching import match_points
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.options import Options
from equisvm.detection.progress import silent
from equisvm.detection.training.finder import FinderTrainer
from equisvm.features.backbone import NAME, load_backbone
from equisvm.images.raster import open_raster
from equisvm.images.values import ValueMapping

TASKS = ("nwpu-vehicles", "hit-uav-thermal", "kit-ais-munich", "blood-rbc", "blood-wbc")
"""Those of rigid objects."""
LIVING = (
    "neon-conifers",
    "wheat-heads",
    "naip-street-trees",
    "penguins",
    "adipocytes",
    "nuclei-histo",
    "nuclei-fluo",
)
EVERY_TASK = TASKS + LIVING


class Task:
    """A folder with `task.json`, and the lists of images `few.txt`, `train.txt` and `test.txt`."""

    def __init__(self, shared, name):
        self.name, self.folder = name, shared / "benchmarks" / name
        facts = json.loads((self.folder / "task.json").read_text())
        self.data, self.options = self.folder / facts["data"], facts["options"]
        self.images = self.folder / facts["images"]
        flags = list(zip(self.options[::2], self.options[1::2], strict=True))
        self.label = dict(flags).get("--class") or read_dataset(self.data).classes[0]
        self.has_points = facts.get("points", False)
        self.ignored = tuple(value for flag, value in flags if flag == "--ignore")
        self._choices = Options(ignore=self.ignored, object_size=dict(flags).get("--object-size"))

    @cached_property
    def few(self):
        return self._scenes("few")

    @cached_property
    def train(self):
        return self._scenes("train")

    @cached_property
    def test(self):
        return self._scenes("test")

    @cached_property
    def _values(self):
        images = self._objects("few")
        rasters = (open_raster(each.image.annotated.source) for each in images)
        return ValueMapping.fit(rasters, None, [each.xyxy for each in images])

    def _objects(self, part):
        data = from_dataset(read_dataset(self.data, only=self.folder / f"{part}.txt"))
        images = [open_image(image, self._choices, None, []) for image in data.images]
        sizes = {self.label: stated_size(self.label, images)}
        return [examples_in(image, (self.label,), sizes, self.ignored) for image in images]

    def _scenes(self, part):
        def scene(objects):
            image = objects.image.annotated
            return Crop(
                image.name, self._values.open(image.source).read()[0], objects.labels, objects.ignored
            )

        return [scene(objects) for objects in self._objects(part)]


def parse_command(description, parts):
    """`--shared`, `--task`, and as `part` those of these functions that it names, or else all."""
    known = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--task", action="append", choices=EVERY_TASK)
    parser.add_argument("part", nargs="*", default=list(known), help=f"any of {', '.join(known)}")
    arguments = parser.parse_args()
    arguments.part = [known[name] for name in arguments.part]
    return arguments


def train(scenes, setting=None, **choices):
    """The finder. `setting` is a group of `config`, the name of one of its settings, and another value."""
    classes = tuple({label.name for scene in scenes for label in scene.labels})
    trainer = FinderTrainer(1, lambda: load_backbone(NAME).compact)
    with patch.object(*setting) if setting else nullcontext():
        trainer.update(classes, scenes, Options(**choices))
        return trainer.finish(silent).finder


def compared(xyxy, scores, scene):
    """A click is found by the best detection whose centre lies in the square around it."""
    objects = np.reshape([label.xyxy for label in scene.labels], (-1, 4))
    if any(label.from_point for label in scene.labels):
        target = match_points(centres(xyxy), objects)
        xyxy = np.where(
            target[:, None] >= 0, objects[target], np.tile(centres(xyxy), 2) + np.array([0, 0, 1, 1])
        )
    return Comparison(xyxy, scores, objects, scene.ignored)


def judge(model, scenes):
    def comparison(scene):
        found = model.detect(Pyramid(scene.pixels, scene.valid), 0)
        return compared(found.xyxy, found.scores, scene)

    return Metrics([comparison(scene) for scene in scenes], threshold=0.5)


def best_f1(metrics):
    recall, precision = metrics.curve()
    return float(np.max(2 * recall * precision / np.maximum(recall + precision, 1e-9), initial=0))


def draw_objects(scenes, count, rng):
    """Whole images at random until they hold `count` objects. Those beyond it are ignored."""
    drawn = []
    for index in rng.permutation(len(scenes)):
        if count > 0 and scenes[index].labels:
            kept, others = split_labels(scenes[index], count, rng)
            ignored = np.vstack([scenes[index].ignored, *(label.xyxy for label in others)])
            drawn.append(replace(scenes[index], labels=kept, ignored=ignored))
            count -= len(kept)
    return drawn


def half_labelled(scenes, rng):
    """The scenes with a random half of all their labels forgotten."""
    total = sum(len(scene.labels) for scene in scenes)
    stays = iter(rng.permutation(total) < (total + 1) // 2)
    return [replace(scene, labels=[label for label in scene.labels if next(stays)]) for scene in scenes]


def split_labels(scene, count, rng):
    labels = [scene.labels[index] for index in rng.permutation(len(scene.labels))]
    return labels[:count], labels[count:]
