"""The live loop: it answers the page at once, and goes on learning and scouting between its questions."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Centres
from equisvm.detection.data.point_size import estimate_size
from equisvm.detection.geometry.similarities import centres
from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME, load_backbone
from equisvm.features.resnet import ResNet
from equisvm.io.dataset import Annotation
from equisvm.io.images.bands import Bands
from equisvm.io.images.raster import open_raster
from equisvm.labelling.entries import Entries, shapes_of
from equisvm.labelling.folder import Image
from equisvm.labelling.labels import Labels
from equisvm.labelling.live.config import LEAST_OBJECTS, Learning, Places
from equisvm.labelling.live.ground import Ground
from equisvm.labelling.live.learner import Learner
from equisvm.labelling.live.record import Record
from equisvm.labelling.live.search import Place, Search
from equisvm.labelling.proposals import in_boxes

_GRID = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 5)] * 2), axis=-1).reshape(-1, 2)
_MOST_IMAGES_MEASURED, _MOST_TRIES = 4, 300


@dataclass
class Proposed:
    area: list[float]
    """The part of the view that was searched."""
    found: list[Annotation] = field(default_factory=list)
    is_whole: bool = True
    """Otherwise there was no time for all of the area."""


class Loop:
    def __init__(self, images: list[Image], labels: Labels, bands: Bands | None) -> None:
        self._images, self._labels, self._bands = images, labels, bands
        self._network: ResNet | None = None
        self._ground: Ground | None = None
        self._searches: dict[str, Search] = {}
        self._candidates: list[Place] = []
        self._offered: set[Place] = set()
        self._point_sizes: dict[str, float] = {}
        self._scouted = self._asking = 0
        self._followed: tuple[int, ResNet | None] = -1, None
        self._lock, self._rng = threading.Lock(), np.random.default_rng(0)
        self.notes: list[str] = []
        self.version = 0
        """It grows when work behind has changed the proposals."""

    def fetch_network(self) -> None:
        try:
            self._network = load_backbone(NAME).compact
        except EquisvmError:
            self.notes.append(
                "The pretrained network could not be downloaded, so plants and other objects that are told "
                "by their texture are found less well. Start this once with the internet to fetch it."
            )

    def estimates(self) -> dict[str, list[tuple[int, float]]]:
        return {name: search.record.estimates for name, search in list(self._searches.items())}

    def propose(self, image: int, view: list[float]) -> Proposed:
        with self._at_once():
            area = np.clip(view, 0, [self._images[image].width, self._images[image].height] * 2)
            if not self._searches or not boxes.area(area):
                return Proposed(area.tolist())
            reach = Places.WIDEST / 2 * min(search.learner.size for search in self._searches.values())
            area = np.clip(area, np.tile(centres(area) - reach, 2), np.tile(centres(area) + reach, 2)).round(
                1
            )
            proposed, end = Proposed(area.tolist()), time.monotonic() + Places.SECONDS
            for search in self._searches.values():
                for place in search.places(image, area):
                    if time.monotonic() > end:
                        proposed.is_whole = False
                        break
                    proposed.found += search.proposals(place)
            inside = in_boxes(centres(np.reshape([each.xyxy for each in proposed.found], (-1, 4))), area)
            proposed.found = [proposed.found[index] for index in np.flatnonzero(inside)]
            return proposed

    def next_place(self, name: str, at_random: bool = False) -> Place | None:
        """For this class, if it has a model, or else for any. None once all is done."""
        with self._at_once():
            if not (search := self._searches.get(name) or next(iter(self._searches.values()), None)):
                raise EquisvmError(f"Mark {LEAST_OBJECTS} objects first, so that there is a model to ask.")
            self._candidates = [] if at_random else [each for each in self._candidates if self._is_open(each)]
            if not self._candidates and not self._scout(search):
                self._offered.clear()  # Some were skipped.
                if not self._scout(search):
                    return None
            best = np.argsort(-search.worth(self._candidates))
            place, *others = (self._candidates[index] for index in best)
            self._candidates, self._scouted = others[: Places.CANDIDATES - Places.SCOUTED], 0
            self._offered.add(place)
            return place

    def work_behind(self) -> bool:
        """One short step, and whether there was any to take."""
        if self._asking:
            return False
        with self._lock:
            if self._follow():
                self.version += 1
                return True
            learners = [search.learner for search in self._searches.values()]
            if learners and self._scouted < Places.SCOUTED:
                self._scouted += 1
                self._scout(next(iter(self._searches.values())))
                return True
            if owing := next((learner for learner in learners if learner.owed), None):
                owing.look_further()
                return True
            if not (stale := next((learner for learner in learners if not learner.is_refitted), None)):
                return False
            refit = stale.refitting()
        adopt = refit()
        with self._lock:
            adopt()
            self.version += 1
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
        if (now := (self._labels.revision, self._network)) == self._followed:
            return False
        self._followed, document = now, self._labels.document
        entries = {
            index: document.images[image.name]
            for index, image in enumerate(self._images)
            if image.name in document.images and not image.fault
        }
        searches = {name: self._search(name, entries, document.sizes.get(name)) for name in document.classes}
        self._searches = {name: search for name, search in searches.items() if search}
        for search in self._searches.values():
            search.record.judge(search.learner.examples)
        return True

    def _search(self, name: str, entries: dict[int, Entries], stated: float | None) -> Search | None:
        """The one that there is, brought up to date, or a new one if that no longer fits."""
        objects = {
            image: np.array(xyxy)
            for image, own in entries.items()
            if (xyxy := [shapes_of(m)[0].xyxy for m in own.marks if m.label == name and not m.ignore])
        }
        if sum(map(len, objects.values())) < LEAST_OBJECTS:
            return None
        sizes = np.sqrt(boxes.area(np.vstack(list(objects.values()))))
        size = (
            float(np.median(sizes[sizes > 0])) if sizes.any() else stated or self._point_size(name, objects)
        )
        size, before = max(size, Centres.SIZE / Centres.WIDEST_ZOOM), self._searches.get(name)
        if before and (before.learner.points_only, before.learner.network) == (
            not sizes.any(),
            self._network,
        ):
            allowed = Learning.RESIZED if sizes.any() else 1.01
            if 1 / allowed < size / before.learner.size < allowed:
                before.learner.follow(entries)
                return before
        if self._ground is None:
            grown = size / 2 * np.array([-1, -1, 1, 1]) * (not sizes.any())
            some = {image: xyxy + grown for image, xyxy in list(objects.items())[:_MOST_IMAGES_MEASURED]}
            self._ground = Ground(self._images, self._bands, some)
        self._candidates, self._scouted = [], 0
        learner = Learner(name, size, not sizes.any(), self._network, self._ground, entries)
        return Search(learner, self._ground, before.record if before else Record())

    def _point_size(self, name: str, objects: dict[int, np.ndarray]) -> float:
        """Points that were labelled elsewhere have none."""
        if name not in self._point_sizes:
            clicks = (
                (open_raster(self._images[k].path, self._bands), own[:, :2], 1.0)
                for k, own in objects.items()
            )
            self._point_sizes[name] = estimate_size(clicks)
        return self._point_sizes[name]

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
                    if search.described(place).blocks:
                        self._candidates.append(place)
                        return True
                self._offered.add(place)
        return False
