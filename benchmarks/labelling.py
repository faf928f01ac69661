"""The live loop of `equisvm label`, with the labels of `train.txt` standing in for the user.

    python benchmarks/labelling.py --shared DIR [--task NAME]... [PART]...

An action is a click, a drag or a key: to add an object, to reject a proposal, to accept all in view, or to go
to the next place. The user follows the page's suggestions, and finishes each place that is begun.
"""

import argparse
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
from detection_tasks import EVERY_TASK, Task, compared, judge, train
from equisvm.labelling.entries import Change, ClassChange, Entries, Mark, Rejected, shapes_of
from equisvm.labelling.labels import Labels
from equisvm.labelling.proposals import in_boxes, unanswered
from tables import print_header, print_row

from equisvm import Detector, read_dataset
from equisvm._threads import libraries_on_one_thread
from equisvm.detection.evaluation.metrics import Metrics
from equisvm.detection.geometry.matching import match, match_points
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.progress import silent
from equisvm.labelling.folder import Image
from equisvm.labelling.live.loop import Loop
from equisvm.labelling.live.training import LiveTraining

ACTIONS = (10, 20, 40, 80)


def images_of(task, part):
    own = read_dataset(task.data, only=task.folder / f"{part}.txt").images
    return [Image(each.name, each.path, each.width, each.height) for each in own]


class User:
    def __init__(self, task, folder, at_random=False):
        self.task, self.at_random, self.actions = task, at_random, 0
        self.images, self.folder = images_of(task, "train"), folder
        self.truth = [np.reshape([each.xyxy for each in scene.labels], (-1, 4)) for scene in task.train]
        self.labels = Labels(folder, None, [])
        self.training = LiveTraining(self.images, self.labels, None)
        self.training.fetch_network()
        self.loop = Loop(self.images, self.labels, self.training)
        first = int(np.argmax([len(own) >= min(3, max(map(len, self.truth))) for own in self.truth]))
        if task.has_points:  # The first is dragged across.
            self.labels.change_class(ClassChange(name=task.label, size=np.ptp(self.truth[first][0, ::2])))
        objects = [
            (image, box) for image in [first, *range(first + 1, len(self.truth))] for box in self.truth[image]
        ]
        for image, box in objects[:3]:
            self.act(image, marks=[self.mark(box)])

    def mark(self, box):
        shape = {"point": centres(box).tolist()} if self.task.has_points else {"box": list(box)}
        return Mark(label=self.task.label, **shape)

    def act(self, image, **added):
        self.actions += 1
        self.labels.apply(self.images[image].name, Change(add=Entries(**added)))

    def proposals(self, image, box):
        while not (proposed := self.loop.propose(image, list(box))).is_whole:
            pass
        found = unanswered(proposed.found, self.labels.of(self.images[image].name))
        found = sorted((each for each in found if each.score >= 0.5), key=lambda each: -each.score)
        return np.reshape([each.xyxy for each in found], (-1, 4))

    def do_a_place(self):
        """All its corrections answer the first proposals, as from a user who is quicker than the page."""
        while self.loop.work_behind(pause=0):
            pass
        if (place := self.loop.next_place(self.task.label, self.at_random)) is None:
            return False
        self.actions += 1
        (image, box), truth = place, self.truth[place[0]]
        found, ignored = self.proposals(image, box), self.task.train[image].ignored
        marked = np.reshape(
            [shapes_of(m)[0].xyxy for m in self.labels.of(self.images[image].name).marks], (-1, 4)
        )
        truth = np.delete(truth, [k for k in match_points(centres(marked), truth) if k >= 0], axis=0)
        target = (
            match_points(centres(found), truth)
            if self.task.has_points
            else match(found, truth, ignored).target
        )
        for wrong in found[target < 0]:
            self.act(image, rejected=[Rejected(box=wrong.tolist())])
        missed = np.delete(truth, target[target >= 0], axis=0)
        for own in missed[in_boxes(centres(missed), box)]:
            self.act(image, marks=[self.mark(own)])
        self.act(image, marks=[self.mark(own) for own in found[target >= 0]], done=[box])
        return True

    def work_until(self, actions):
        """Up to the last place that ends within so many actions. Gives the labels then, and their cost."""
        kept = self.labels.document, self.actions
        while self.actions < actions and self.do_a_place():
            if self.actions <= actions or not any(own.done for own in kept[0].images.values()):
                kept = self.labels.document, self.actions
        return kept


def f1_of(task, found):
    """`found` has the boxes, best first, that count in each of the first test images."""
    pairs = zip(found, task.test, strict=False)
    return Metrics([compared(xyxy, np.ones(len(xyxy)), scene) for xyxy, scene in pairs], 0.5).f1


def saved(tasks):
    """The model that the page saves after half as many actions as `few` has objects."""
    print_header("task", "objects in `few`", "F1 from `few`", "actions", "objects labelled", "F1")
    for task in tasks:
        if (objects := sum(len(scene.labels) for scene in task.few)) < 40:
            continue
        with tempfile.TemporaryDirectory() as folder:
            user = User(task, Path(folder))
            user.labels.document, actions = user.work_until(objects // 2)
            user.labels.change_class(ClassChange(name=task.label))
            after = f1_of(task, found_by(user.training.finished(silent).model, images_of(task, "test")))
        print_row(
            task.name,
            objects,
            judge(train(task.few), task.test).f1,
            actions,
            sum(len(entries.marks) for entries in user.labels.document.images.values()),
            after,
        )


def curves(tasks):
    """The live model's F1 on the first test images, by the page's suggestions and at random."""
    print_header("task", "places", *(f"{count} actions" for count in ACTIONS))
    for task in tasks:
        tests = images_of(task, "test")[:8]
        for at_random in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                user, cells = User(task, Path(folder), at_random), []
                for count in ACTIONS:
                    while user.actions < count and user.do_a_place():
                        pass
                    while user.loop.work_behind(pause=0):
                        pass
                    cells.append(f"{f1_of(task, found_by(user.training.model, tests)):.2f} ({user.actions})")
            print_row(task.name, "at random" if at_random else "suggested", *cells)


def found_by(model, images):
    with warnings.catch_warnings(action="ignore"):
        return [Detector._of(model).detect(image.path).xyxy for image in images]


def waits(tasks):
    """From a click to new proposals for the view, while the work behind goes on."""
    print_header("task", "first proposals", "labels", "median", "worst", "labels", "median", "worst")
    for task in tasks:
        with tempfile.TemporaryDirectory() as folder:
            user, stop = User(task, Path(folder)), threading.Event()
            start = time.perf_counter()
            user.proposals(*user.loop.next_place(task.label))
            cells = [f"{time.perf_counter() - start:.1f} s"]

            def behind(loop=user.loop, stop=stop):
                while not stop.is_set():
                    loop.work_behind() or stop.wait(0.05)

            (worker := threading.Thread(target=behind)).start()
            cells += clicks(user)
            objects = [(image, box) for image, own in enumerate(user.truth) for box in own][:500]
            for image in dict(objects):
                user.act(image, marks=[user.mark(box) for own, box in objects if own == image])
            cells += clicks(user)
            stop.set()
            worker.join()
        print_row(task.name, *cells)


def clicks(user):
    (image, box), seconds = user.loop.next_place(user.task.label), []
    user.proposals(image, box)
    for middle in np.random.default_rng(0).uniform(box[:2], box[2:], (5, 2)):
        time.sleep(0.3)
        start = time.perf_counter()
        user.act(image, rejected=[Rejected(box=[*middle - 8, *middle + 8])])
        user.proposals(image, box)
        seconds.append(time.perf_counter() - start)
    count = sum(len(own.marks) for own in user.labels.document.images.values())
    return [count, f"{np.median(seconds):.1f} s", f"{max(seconds):.1f} s"]


def main():
    known = {part.__name__: part for part in (waits, saved, curves)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--task", action="append", choices=EVERY_TASK)
    parser.add_argument("part", nargs="*", default=list(known), help=f"any of {', '.join(known)}")
    arguments = parser.parse_args()
    with libraries_on_one_thread():
        for name in arguments.part:
            known[name](Task(arguments.shared, task) for task in arguments.task or EVERY_TASK)


if __name__ == "__main__":
    main()
