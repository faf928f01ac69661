"""Several classes: how many objects are found with the right one, and what the classes cost.

    python benchmarks/classes.py --shared DIR [TASK]...

The cost is over that of the same labels, all given one class.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

from tables import print_header, print_row

from equisvm import Detector, read_dataset

TASKS = ("rbc-shapes", "thermal-traffic", "blood-cells")


def as_one_class(data):
    def renamed(marks):
        return tuple(replace(mark, label="object") for mark in marks)

    images = [
        replace(each, annotations=renamed(each.annotations), points=renamed(each.points))
        for each in data.images
    ]
    return replace(data, images=tuple(images), classes=("object",))


def costs(detector, few, images):
    """The CPU seconds of training and of detection."""
    times = [time.process_time()]
    detector.fit(few)
    times.append(time.process_time())
    detector.detect_all(images)
    return times[1] - times[0], time.process_time() - times[1]


def evaluated(detector, labels, only):
    with tempfile.TemporaryDirectory() as scratch:
        detector.save(model := Path(scratch, "model.safetensors"))
        command = [sys.executable, "-m", "equisvm", "evaluate", model, labels, "--only", only, "--json"]
        return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def measure(folder):
    facts = json.loads((folder / "task.json").read_text())
    size = float(facts["options"][1]) if facts.get("points") else None
    labels = folder / facts["data"]
    few, test = (read_dataset(labels, only=folder / f"{part}.txt") for part in ("few", "test"))
    detector, images = Detector(object_size=size, n_jobs=1), [image.path for image in test.images]
    training, detection = costs(detector, few, images)
    figures = evaluated(detector, labels, folder / "test.txt")
    labelled, counted = (
        sum(each[key] for each in figures["classes"].values()) for key in ("labelled", "counted")
    )
    right = sum(called[name] for name, called in figures["confusion"]["called"].items())
    cells = [
        f"{right / labelled:.2f}",
        f"{figures['ap']:.2f}",
        f"{counted / labelled - 1:+.0%}",
        f"{training:.0f}",
    ]
    ratios = ""
    if size:  # Classes of unlike sizes are no one class.
        training, detection = costs(detector, few, images)  # Now that all code is loaded.
        alone = costs(detector, as_one_class(few), images)
        ratios = f"{training / alone[0]:.2f}, {detection / alone[1]:.2f}"
    print_row(folder.name, len(figures["classes"]), *cells, ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header(
        "task",
        "classes",
        "found, right class",
        "mean AP",
        "count of all",
        "training, CPU s",
        "training and detection over one class",
    )
    for name in arguments.tasks:
        measure(arguments.shared / "benchmarks" / name)


if __name__ == "__main__":
    main()
