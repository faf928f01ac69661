"""A task's test images as a survey, with its labels as the truth."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
from command_cost import equisvm

from equisvm.counting.gathering import gather
from equisvm.counting.odd_places import find_odd_places
from equisvm.counting.survey import Found
from equisvm.images.image import open_image


def survey_of(task, found, names=None):
    """The survey of these images, or else of all, and its true objects as (image, x, y, class)."""
    every = (task.folder / "test.txt").read_text().split()
    if not found.exists():
        model = found.with_suffix(".safetensors")
        equisvm("train", task.data, "--only", task.folder / "few.txt", "-o", model, *task.options)
        equisvm("detect", model, *(task.images / name for name in every), "--threshold", 0, "-o", found)
    survey, _ = gather(
        found, [open_image(task.images / name) for name in names or every], 0.5, (), None, None
    )
    numbers = {Path(name).name: number for number, name in enumerate(names or every)}
    truth = []
    with (task.folder / "truth.csv").open() as file:
        for row in csv.DictReader(file):
            if row["ignore"] == "0" and (name := Path(row["image"]).name) in numbers:
                centre = [(float(row[f"{axis}min"]) + float(row[f"{axis}max"])) / 2 for axis in "xy"]
                label = survey.classes.index(row["label"]) if len(survey.classes) > 1 else 0
                truth.append([numbers[name], *centre, label])
    return with_odd_places(survey), np.array(truth)


def with_odd_places(survey):
    return replace(survey, odd_places=find_odd_places(survey))


def in_plots(frame, truth):
    """(classes, plots) the true counts. With no column for the class, there is one."""
    image = truth[:, 0].astype(int)
    labels = truth[:, 3].astype(int) if truth.shape[1] > 3 else np.zeros_like(image)
    counts = np.zeros((len(frame.survey.classes), len(frame)))
    objects = Found(image, labels, np.ones(len(image)), np.tile(truth[:, 1:3], 2))
    np.add.at(counts, (labels, frame.plots_at(objects, 0)), 1)
    return counts
