"""The page of `equisvm label`, with the labels of `train.txt` standing in for the user.

    python benchmarks/labelling.py [--shared DIR] [--task NAME]... [PART]...

An action is a click, a drag or a key: to add an object, to reject a proposal, to accept all in view, or to go
to the next place. The user follows the page's suggestions, and finishes each place that is begun.
"""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import warnings
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from detection_tasks import EVERY_TASK, Task, compared, judge, train
from tables import print_header, print_row

from equisvm import Detector, read_dataset
from equisvm._threads import libraries_on_one_thread
from equisvm.detection.evaluation.metrics import Metrics
from equisvm.detection.geometry.matching import match, match_points
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.progress import silent
from equisvm.labelling.choices import Choices
from equisvm.labelling.record.edits import Change, ClassChange
from equisvm.labelling.record.home import Home
from equisvm.labelling.record.sameness import in_boxes
from equisvm.labelling.workspace import Workspace


def paths_of(task, part):
    return [each.path for each in read_dataset(task.data, only=task.folder / f"{part}.txt").images]


class User:
    def __init__(self, task, folder):
        self.task, self.actions = task, 0
        for index, path in enumerate(paths_of(task, "train")):
            (folder / f"{index}{path.suffix}").symlink_to(path.resolve())
        self.page = Workspace(Home(folder), Choices(), folder)
        self.page.training.fetch_network()
        self.images = list(self.page.folder.listing.usable)
        self.truth = [np.reshape([each.xyxy for each in scene.labels], (-1, 4)) for scene in task.train]
        first = int(np.argmax([len(own) >= min(3, max(map(len, self.truth))) for own in self.truth]))
        size = np.ptp(self.truth[first][0, ::2]) if task.has_points else None
        self.page.edit_class(ClassChange(name=task.label, size=size))
        (self.label,) = self.page.record.work.names
        objects = [(image, box) for image in range(first, len(self.truth)) for box in self.truth[image]]
        for image, box in objects[:3]:
            self.act(image, marks=[self.mark(box)])

    @property
    def marks(self):
        return self.page.record.document.marks_of(self.label)

    def mark(self, box):
        shape = {"point": centres(box).tolist()} if self.task.has_points else {"box": list(box)}
        return {"label": self.label, **shape}

    def act(self, image, **added):
        self.actions += 1
        self.page.edit_marks({self.images[image]: Change(add=added)})

    def next_place(self):
        place = self.page.loop.next_place(self.label)
        return place and (self.images.index(place.image), place.box)

    def proposals(self, image, box):
        picture, document = self.page.folder.listing.usable[self.images[image]], self.page.record.document
        while not (proposed := self.page.loop.propose(picture, box)).is_whole:
            pass
        found = proposed.found.unanswered(document, picture.id)
        return found.xyxy[np.argsort(-found.score)[: (found.score >= 0.5).sum()]]

    def do_a_place(self):
        """All its corrections answer the first proposals, as from a user who is quicker than the page."""
        while self.page.loop.background_step(pause=0):
            pass
        if (place := self.next_place()) is None:
            return False
        self.actions += 1
        (image, box), truth = place, self.truth[place[0]]
        found, ignored = self.proposals(image, box), self.task.train[image].ignored
        marked = self.page.record.document.of(self.images[image]).marks.xyxy
        truth = np.delete(truth, [k for k in match_points(centres(marked), truth) if k >= 0], axis=0)
        target = (
            match_points(centres(found), truth)
            if self.task.has_points
            else match(found, truth, ignored).target
        )
        for wrong in found[target < 0]:
            self.act(image, rejected=[{"box": wrong.tolist()}])
        missed = np.delete(truth, target[target >= 0], axis=0)
        for own in missed[in_boxes(centres(missed), box)]:
            self.act(image, marks=[self.mark(own)])
        self.act(image, marks=[self.mark(own) for own in found[target >= 0]], done=[box])
        return True

    def work_until(self, actions):
        """Up to the last place that ends within so many actions, or else the first."""
        record = self.page.record
        kept = record.document, self.actions
        while self.actions < actions and self.do_a_place():
            if self.actions <= actions or not any(own.done for own in kept[0].images.values()):
                kept = record.document, self.actions
        record.change(lambda _: kept[0])
        self.actions = kept[1]


def saved(tasks):
    """The model that the page saves after half as many actions as `few` has objects."""
    print_header("task", "objects in `few`", "F1 from `few`", "actions", "objects labelled", "F1")
    for task in tasks:
        if (objects := sum(len(scene.labels) for scene in task.few)) < 40:
            continue
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            user = User(task, Path(folder))
            user.work_until(objects // 2)
            detector = Detector._of(user.page.training.finished(silent)[0].model)
            found = [detector.detect(path).xyxy for path in paths_of(task, "test")]
        pairs = zip(found, task.test, strict=True)
        after = Metrics([compared(xyxy, np.ones(len(xyxy)), scene) for xyxy, scene in pairs], 0.5).f1
        print_row(task.name, objects, judge(train(task.few), task.test).f1, user.actions, user.marks, after)


def waits(tasks):
    """From a click to new proposals for the view, while the learning goes on behind."""
    print_header("task", "first proposals", "labels", "median", "worst", "labels", "median", "worst")
    for task in tasks:
        with tempfile.TemporaryDirectory() as folder:
            user, stop = User(task, Path(folder)), threading.Event()
            start = time.perf_counter()
            user.proposals(*user.next_place())
            cells = [f"{time.perf_counter() - start:.1f} s"]
            (worker := threading.Thread(target=user.page.learn, args=(stop,))).start()
            cells += clicks(user)
            objects = [(image, box) for image, own in enumerate(user.truth) for box in own][:500]
            for image in dict(objects):
                user.act(image, marks=[user.mark(box) for own, box in objects if own == image])
            cells += clicks(user)
            stop.set()
            worker.join()
        print_row(task.name, *cells)


def clicks(user):
    (image, box), seconds = user.next_place(), []
    user.proposals(image, box)
    for middle in np.random.default_rng(0).uniform(box[:2], box[2:], (5, 2)):
        time.sleep(0.3)
        start = time.perf_counter()
        user.act(image, rejected=[{"box": [*middle - 8, *middle + 8]}])
        user.proposals(image, box)
        seconds.append(time.perf_counter() - start)
    return [user.marks, f"{np.median(seconds):.1f} s", f"{max(seconds):.1f} s"]


def scale(tasks):
    """The real server on one drawn image with 200,000 detections, and 100,000 marks of each kind."""
    print_header("marks", "request", "median", "worst", "answer")
    spots = np.stack(np.meshgrid(np.arange(500), np.arange(400)), -1).reshape(-1, 2) * 16 + 8
    ring = 5 * np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2)
    kinds = {"point": lambda spot: spot, "box": lambda spot: np.r_[spot - 5, spot + 5]}
    kinds["outline"] = lambda spot: (spot + ring).round(2)
    for kind, shape in kinds.items():
        marks = [{"label": "nest", kind: shape(spot).tolist()} for spot in spots[:100_020]]
        with tempfile.TemporaryDirectory() as folder:
            write_crowd(Path(folder), spots, marks[:100_000])
            with served(folder) as ask:
                view, whole = (
                    {"view": box, "of_run": True} for box in ([0, 2800, 1200, 3600], [0, 0, 8000, 6400])
                )
                requests = {
                    "saving a click": lambda mark: ask("images/0", {"add": {"marks": [mark]}}),
                    "the marks in view": lambda _, view=view: ask("images/0/marks", view),
                    "the detections in view": lambda _, view=view: ask("images/0/proposals", view),
                    "those of the whole image": lambda _, whole=whole: ask("images/0/proposals", whole),
                    "the totals": lambda _: ask("summary"),
                }
                ask("summary")
                answers = np.array(
                    [[request(mark) for request in requests.values()] for mark in marks[100_000:]]
                )
        for title, (seconds, sizes) in zip(requests, answers.transpose(1, 2, 0), strict=True):
            print_row(
                kind,
                title,
                f"{np.median(seconds):.3f} s",
                f"{seconds.max():.3f} s",
                f"{sizes.max() / 1000:,.0f} kB",
            )


def write_crowd(folder, spots, marks):
    cell = cv2.circle(np.full((16, 16), 60, np.uint8), (8, 8), 5, 200, -1)
    cv2.imwrite(str(folder / "site.png"), np.tile(cell, (400, 500)))
    record = {
        "equisvm_labels": 2,
        "classes": [{"name": "nest", "size": 10}],
        "images": {"site.png": {"marks": marks}},
    }
    (folder / "equisvm-labels.json").write_text(json.dumps(record))
    rows = (f"site.png,nest,0.9,{x - 5},{y - 5},{x + 5},{y + 5}\n" for x, y in spots.tolist())
    (folder / "equisvm-results").mkdir()
    (folder / "equisvm-results/found.csv").write_text(
        "image,label,score,xmin,ymin,xmax,ymax\n" + "".join(rows)
    )


@contextmanager
def served(folder):
    """Gives a function that asks the server, and gives the seconds and the bytes of its answer."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, body=None):
        start, data = time.perf_counter(), body and json.dumps(body).encode()
        with opener.open(
            urllib.request.Request(address + path, data, {"Content-Type": "application/json"})
        ) as answer:
            size = len(answer.read())
        return time.perf_counter() - start, size

    command = [sys.executable, "-m", "equisvm", "label", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            yield ask
        finally:
            process.send_signal(signal.SIGTERM)


def main():
    known = {part.__name__: part for part in (waits, saved, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path)
    parser.add_argument("--task", action="append", choices=EVERY_TASK)
    parser.add_argument("part", nargs="*", default=list(known), help=f"any of {', '.join(known)}")
    arguments = parser.parse_args()
    if arguments.shared is None and arguments.part != ["scale"]:
        parser.error("only scale does without --shared")
    with libraries_on_one_thread():
        for name in arguments.part:
            known[name](Task(arguments.shared, task) for task in arguments.task or EVERY_TASK)


if __name__ == "__main__":
    main()
