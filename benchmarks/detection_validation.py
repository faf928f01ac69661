"""The splits of the training images on which the detector's defaults are chosen. No test image is read.

    python benchmarks/detection_validation.py --shared DIR [--task NAME]... [--partly-labelled] [--seed N]

With --partly-labelled, half of the labels are removed first. --scan-only and --backbone are as in training.
"""

import argparse
from pathlib import Path

import numpy as np
from detection_tasks import EVERY_TASK, Task, best_f1, draw_objects, half_labelled, judge, train

from equisvm._threads import libraries_on_one_thread

FURTHER_DRAWS = 2
MOST_JUDGED = 40


def splits(task):
    """Yield a name, the scenes to train on and those to judge."""
    if task.name == "kit-ais-munich":
        # Its training images are two sequences of near copies, so each is judged on the other.
        frames = sorted(task.train, key=lambda scene: int(Path(scene.name).stem.removeprefix("MOS")))
        sequences = [[each for each in frames if (len(Path(each.name).stem) > 5) == late] for late in (0, 1)]
        for index, (own, other) in enumerate([sequences, sequences[::-1]]):
            yield f"{task.name} {index}", [own[0], own[-1]], other[::2]
        return
    if len(task.train) < len(task.few) + 2:  # Too few images are left, so each of a few is held out in turn.
        for index, scene in enumerate(task.train[: FURTHER_DRAWS + 1]):
            yield f"{task.name} {index}", [each for each in task.train if each is not scene], [scene]
        return
    count = sum(len(scene.labels) for scene in task.few)
    draws = [draw_objects(task.train, count, np.random.default_rng(seed)) for seed in range(FURTHER_DRAWS)]
    for index, few in enumerate([task.few, *draws]):
        rest = [scene for scene in task.train if scene.name not in {each.name for each in few}]
        yield f"{task.name} {index}", few, rest[:: -(-len(rest) // MOST_JUDGED)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--task", action="append", choices=EVERY_TASK)
    parser.add_argument("--scan-only", action="store_true")
    parser.add_argument("--partly-labelled", action="store_true")
    parser.add_argument("--backbone")
    parser.add_argument("--seed", type=int, default=0)
    settings = vars(parser.parse_args())
    shared, rng = settings.pop("shared"), np.random.default_rng(settings["seed"])
    tasks = settings.pop("task") or EVERY_TASK
    print("| split | AP | F1 | best F1 |\n|---|---|---|---|")
    with libraries_on_one_thread():
        for name, few, rest in (split for task in tasks for split in splits(Task(shared, task))):
            model = train(half_labelled(few, rng) if settings["partly_labelled"] else few, **settings)
            metrics = judge(model, rest)
            print(f"| {name} | {metrics.ap:.3f} | {metrics.f1:.3f} | {best_f1(metrics):.3f} |", flush=True)


if __name__ == "__main__":
    main()
