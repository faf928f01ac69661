"""The live loop: it answers the page at once, and goes on learning and scouting between its questions."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm._threads import thread_count
from equisvm.detection.config import QuickLearning
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model
from equisvm.detection.progress import Progress, silent
from equisvm.detection.table import chunks
from equisvm.errors import EquisvmError
from equisvm.labelling.folder import Folder
from equisvm.labelling.live.checks import Checks
from equisvm.labelling.live.config import PAUSE, Places
from equisvm.labelling.live.search import Search
from equisvm.labelling.live.training import LiveTraining
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.sameness import in_boxes
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Place
from equisvm.labelling.results.found import NONE_FOUND, Found
from equisvm.labelling.results.models import Models

_GRID = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 5)] * 2), axis=-1).reshape(-1, 2)
_MOST_TRIES = 300


@dataclass
class Proposed:
    found: Found = NONE_FOUND
    area: list[float] | None = None
    """The part of the view that a model has searched, if any has."""
    object_size: float = 0
    is_whole: bool = True
    """Otherwise more is to come, and the page should ask again."""


class Loop:
    def __init__(self, record: Record, folder: Folder, models: Models, training: LiveTraining) -> None:
        self._record, self._folder, self._models, self._training = record, folder, models, training
        self._search: Search | None = None
        self._model: Model | None = None
        self._setting: object = None
        self._checks = Checks(record)
        self._candidates: list[Place] = []
        self._offered: set[Place] = set()
        self._scouted = self._asking = 0
        self._changed_at, self._checked = 0.0, -1
        self._lock, self._rng = threading.Lock(), np.random.default_rng(0)
        self.version = 0
        """It grows when work behind has changed the proposals."""

    def propose(self, picture: Picture, view: Sequence[float]) -> Proposed:
        with self._at_once():
            area = np.clip(view, 0, [picture.width, picture.height] * 2)
            if not (search := self._search) or not boxes.area(area) or picture.id not in search.pictures:
                return Proposed()
            if self._training.lacks_outliner:
                return Proposed()  # An accepted guess at an outline would be learned from.
            size, middle = search.object_size(picture.id), np.tile(centres(area), 2)
            area = area.clip(middle - Places.WIDEST / 2 * size, middle + Places.WIDEST / 2 * size).round(1)
            places, parts, end = (
                search.places(picture.id, area),
                list[Found](),
                time.monotonic() + Places.SECONDS,
            )
            for batch in chunks(len(places), thread_count(None)):
                if time.monotonic() < end:
                    parts += search.proposals(places[batch])
            found = Found.joined([NONE_FOUND, *parts])
            found = found[in_boxes(centres(found.xyxy), area)]
            return Proposed(found, area.tolist(), size, len(parts) == len(places))

    def next_place(self, label: str) -> Place | None:
        """For this class, if the model knows it, or else for any. None once all is done."""
        with self._at_once():
            if not (search := self._search):
                least = QuickLearning.LEAST_OBJECTS
                raise EquisvmError(f"Mark {least} objects first, so that there is a model to ask.")
            self._candidates = [each for each in self._candidates if self._is_open(each)]
            if not self._candidates and not self._scout(search):
                self._offered.clear()  # Some were skipped.
                if not self._scout(search):
                    return None
            best = np.argsort(-search.worth(self._candidates, label))
            place, *others = (self._candidates[index] for index in best)
            self._candidates, self._scouted = others[: Places.CANDIDATES - Places.SCOUTED], 0
            self._offered.add(place)
            return place

    def background_step(self, progress: Progress = silent, pause: float = PAUSE) -> bool:
        """Says whether there was one to take. Only the last is long, and it leaves the page free."""
        if self._asking:
            return False
        with self._lock:
            if self._follow() or (self._training.learn_more() and self._follow()):
                self.version += 1
                return True
            if self._checked != (revision := self._record.revision):
                self._checked = revision
                self._checks.update()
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
        """Ahead of the work behind, and with a model that knows every mark."""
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
        listing, settings = self._folder.listing, self._record.work.settings
        setting = listing.number, settings.pixel_size, settings.bands
        if (model := self._training.model) is self._model and setting == self._setting:
            return False
        adapted = model and self._models.for_this_folder(model)
        if adapted and self._search and setting == self._setting and self._search.suits(adapted):
            self._search.model = adapted
        else:
            self._search = Search(adapted, listing, self._record, self._checks) if adapted else None
            self._candidates, self._scouted = [], 0
        self._model, self._setting = model, setting
        return True

    def _is_open(self, place: Place) -> bool:
        left, top, right, bottom = place.box
        points = np.add((left, top), _GRID * (right - left, bottom - top))
        return in_boxes(points, self._record.document.of(place.image).done).mean() < 0.8

    def _scout(self, search: Search) -> bool:
        """Add a random place to the candidates."""
        pictures = list(search.pictures.values())
        areas = np.array([picture.width * picture.height for picture in pictures], float)
        for index in self._rng.choice(len(areas), _MOST_TRIES, p=areas / areas.sum()).tolist():
            point = self._rng.random(2) * (pictures[index].width, pictures[index].height)
            # The viewer names an image that cannot be read, when its turn comes.
            with suppress(EquisvmError):
                place = search.places(pictures[index].id, np.r_[point - 1.5, point + 1.5])[0]
                if place in self._offered or place in self._candidates or not self._is_open(place):
                    continue
                self._offered.add(place)
                if search.has_data(place):
                    search.proposals([place])
                    self._offered.remove(place)
                    self._candidates.append(place)
                    return True
        return False
