"""The live loop: it answers the page at once, and goes on learning and scouting between its questions."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from equisvm import boxes
from equisvm._threads import thread_count
from equisvm.detection.config import QuickLearning
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.progress import Progress, silent
from equisvm.detection.table import chunks
from equisvm.errors import EquisvmError
from equisvm.io.dataset import Annotation
from equisvm.labelling.folder import Picture
from equisvm.labelling.labels import Labels
from equisvm.labelling.live.config import PAUSE, Places
from equisvm.labelling.live.record import Place, Record
from equisvm.labelling.live.search import Search
from equisvm.labelling.live.training import LiveTraining
from equisvm.labelling.proposals import in_boxes

_GRID = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 5)] * 2), axis=-1).reshape(-1, 2)
_MOST_TRIES = 300


@dataclass
class Proposed:
    area: list[float]
    """The part of the view that was searched."""
    found: list[Annotation] = field(default_factory=list)
    is_whole: bool = True
    """Otherwise there was no time for all of the area."""


class Loop:
    def __init__(self, images: list[Picture], labels: Labels, training: LiveTraining) -> None:
        self._images, self._labels, self._training = images, labels, training
        self._search: Search | None = None
        self._record = Record()
        self._candidates: list[Place] = []
        self._offered: set[Place] = set()
        self._scouted = self._asking = 0
        self._changed_at = 0.0
        self._lock, self._rng = threading.Lock(), np.random.default_rng(0)
        self.estimates: dict[str, list[tuple[int, float]]] = {}
        self.version = 0
        """It grows when work behind has changed the proposals."""

    def propose(self, image: int, view: list[float]) -> Proposed:
        with self._at_once():
            area = np.clip(view, 0, [self._images[image].width, self._images[image].height] * 2)
            if not (search := self._search) or not boxes.area(area):
                return Proposed(area.tolist())
            reach, middle = Places.WIDEST / 2 * search.object_size(image), np.tile(centres(area), 2)
            area = area.clip(middle - reach, middle + reach).round(1)
            proposed, end = Proposed(area.tolist()), time.monotonic() + Places.SECONDS
            places = search.places(image, area)
            for batch in chunks(len(places), thread_count(None)):
                if time.monotonic() > end:
                    proposed.is_whole = False
                    break
                proposed.found += [each for found in search.proposals(places[batch]) for each in found]
            inside = in_boxes(centres(np.reshape([each.xyxy for each in proposed.found], (-1, 4))), area)
            proposed.found = [proposed.found[index] for index in np.flatnonzero(inside)]
            return proposed

    def next_place(self, name: str, at_random: bool = False) -> Place | None:
        """For this class, if the model knows it, or else for any. None once all is done."""
        with self._at_once():
            if not (search := self._search):
                least = QuickLearning.LEAST_OBJECTS
                raise EquisvmError(f"Mark {least} objects first, so that there is a model to ask.")
            self._candidates = [] if at_random else [each for each in self._candidates if self._is_open(each)]
            if not self._candidates and not self._scout(search):
                self._offered.clear()  # Some were skipped.
                if not self._scout(search):
                    return None
            best = np.argsort(-search.worth(self._candidates, name))
            place, *others = (self._candidates[index] for index in best)
            self._candidates, self._scouted = others[: Places.CANDIDATES - Places.SCOUTED], 0
            self._offered.add(place)
            return place

    def work_behind(self, progress: Progress = silent, pause: float = PAUSE) -> bool:
        """One step, and whether there was any to take. Only the last is long, and it leaves the page free."""
        if self._asking:
            return False
        with self._lock:
            if self._follow() or (self._training.learn_more() and self._follow()):
                self.version += 1
                return True
            if self._search and self._scouted < Places.SCOUTED:
                self._scouted += 1
                self._scout(self._search)
                return True
        if not self._training.can_finish or time.monotonic() < self._changed_at + pause:
            return False
        self._training.finish_behind(progress)
        return True

    @contextmanager
    def _at_once(self) -> Iterator[None]:
        """Ahead of the work behind, and with a model that knows every label."""
        self._asking += 1
        try:
            with self._lock:
                self._follow()
                yield
        finally:
            self._asking -= 1

    def _follow(self) -> bool:
        """Take the latest model, and say whether it is a new one."""
        if self._training.follow():
            self._changed_at = time.monotonic()
        model = self._training.model
        if model is (self._search and self._search.model):
            return False
        if model and self._search and self._search.suits(model):
            self._search.model = model
        else:
            self._search = Search(model, self._images, self._labels, self._record) if model else None
            self._candidates, self._scouted = [], 0
        entries = [self._labels.of(image.name) for image in self._images]
        self.estimates = {
            name: self._record.estimates(name, summary.length, entries)
            for name, summary in (model.summaries if model else {}).items()
        }
        return True

    def _is_open(self, place: Place) -> bool:
        image, (left, top, right, bottom) = place
        points = np.add((left, top), _GRID * (right - left, bottom - top))
        return in_boxes(points, self._labels.of(self._images[image].name).done).mean() < 0.8

    def _scout(self, search: Search) -> bool:
        """Add a random place to the candidates."""
        areas = np.array([image.width * image.height for image in self._images], float)
        for image in self._rng.choice(len(areas), _MOST_TRIES, p=areas / areas.sum()).tolist():
            point = self._rng.random(2) * (self._images[image].width, self._images[image].height)
            place = search.places(image, np.r_[point - 1.5, point + 1.5])[0]
            if place not in self._offered and place not in self._candidates and self._is_open(place):
                # The viewer names an image that cannot be read, when its turn comes.
                with suppress(EquisvmError):
                    if search.has_data(place):
                        search.proposals([place])
                        self._candidates.append(place)
                        return True
                self._offered.add(place)
        return False
