"""The default detector against a fine-tuned network, in CPU seconds on one core.

    python benchmarks/network_speed.py --shared DIR [--task NAME]... [PART]...

It needs the extra `peer`. What the peer costs in detection does not depend on its weights, so the part
`detection` hardly trains it.
"""

import numpy as np
from command_cost import cpu_seconds
from detection_tasks import EVERY_TASK, Task, compared, judge, parse_command, train
from network_peer import FineTuned
from tables import print_header, print_row

from equisvm._threads import libraries_on_one_thread
from equisvm.detection.evaluation.metrics import Metrics
from equisvm.detection.geometry.pyramid import Pyramid

IMAGES, STEPS = 10, 800


def detection(tasks):
    print_header("task", "objects, pixels", "route", "ours", "the peer's", "ours over the peer's")
    for task in tasks:
        finder, peer = train(task.few), FineTuned(task.few, steps=10)
        scenes = task.test[:: max(1, len(task.test) // IMAGES)][:IMAGES]

        def ours(scene, finder=finder):
            return finder.detect(Pyramid(scene.pixels), 0.5)

        # They take turns, so that a slow spell of the machine meets both. The first turn loads their code.
        turns = [
            (cpu_seconds(ours, scene)[0], cpu_seconds(peer.detect, scene.pixels)[0])
            for scene in scenes[:1] + scenes
        ]
        seconds = np.sum(turns[1:], axis=0) / sum(scene.pixels[..., 0].size / 1e6 for scene in scenes)
        route = "both" if finder.pool else "heatmap" if finder.heatmap else "templates"
        cells = *(f"{each:.2f}" for each in seconds), f"{seconds[0] / seconds[1]:.2f}"
        print_row(task.name, f"{finder.shape.typical:.0f}", route, *cells)


def accuracy(tasks):
    print_header("task", "our AP", "the peer's AP", "our training, CPU s", "the peer's")
    for task in tasks:
        ours, finder = cpu_seconds(train, task.few)
        theirs, peer = cpu_seconds(FineTuned, task.few, STEPS)
        of_peer = Metrics([compared(*peer.detect(scene.pixels), scene) for scene in task.test], 0.5)
        print_row(task.name, judge(finder, task.test).ap, of_peer.ap, f"{ours:.0f}", f"{theirs:.0f}")


def main():
    arguments = parse_command(__doc__, (detection, accuracy))
    with libraries_on_one_thread():
        for part in arguments.part:
            part(Task(arguments.shared, task) for task in arguments.task or EVERY_TASK)


if __name__ == "__main__":
    main()
