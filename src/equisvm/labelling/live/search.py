"""The model's proposals in a place, and what each place is worth to it."""

from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from equisvm._threads import map_in_threads
from equisvm.detection.config import QuickLearning
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Tile
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan, Request, plan_search
from equisvm.detection.search.seams import merge, search_pyramid
from equisvm.images.raster import Window
from equisvm.images.scale import parse_pixel_size
from equisvm.labelling.folder import Listing
from equisvm.labelling.live.checks import Checks
from equisvm.labelling.live.config import LEAST_SCORE, Places
from equisvm.labelling.record.sameness import in_boxes
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Place
from equisvm.labelling.results.found import NONE_FOUND, Found


@dataclass
class _Read:
    """A place with its pixels, which keep their features, and the latest proposals."""

    tile: Tile
    pyramid: Pyramid | None
    """None where the image has no data."""
    model: Model | None = None
    found: Found = NONE_FOUND


class Search:
    """The places stay as they are for as long as it `suits` the model."""

    def __init__(self, model: Model, listing: Listing, record: Record, checks: Checks) -> None:
        self.model, self.pictures, self._record, self._checks = model, listing.usable, record, checks
        self._values, self._sizes = model.values, _sizes(model)
        self._request = Request(metres_per_pixel=parse_pixel_size(record.work.settings.pixel_size))
        self._read: LRUCache[Place, _Read] = LRUCache(Places.KEPT)
        self._plans: dict[str, Plan] = {}
        self._looks: dict[Place, np.ndarray] = {}
        """The mean of each one's features."""

    def suits(self, model: Model) -> bool:
        change = np.abs(np.log(_sizes(model) / self._sizes)).max()
        return model.values is self._values and change < np.log(QuickLearning.RESIZED)

    def object_size(self, image: str) -> float:
        """Of the smallest class, in the image's pixels."""
        return self._sizes[0] / self._plan(image).zoom

    def places(self, image: str, area: np.ndarray) -> list[Place]:
        """Those that an area reaches into, its middle first."""
        extent = np.array([self.pictures[image].width, self.pictures[image].height])
        side = min(Places.SIDE * self.object_size(image), Places.MOST_PIXELS)
        counts = np.ceil(extent / side - 0.15).clip(1)
        first, last = np.floor((area[:2] + 1) / extent * counts), np.ceil((area[2:] - 1) / extent * counts)
        first = first.clip(0, counts - 1)
        cells = np.stack(np.meshgrid(*map(np.arange, first, last.clip(first + 1, counts))), -1)
        xyxy = np.rint(np.dstack([cells, cells + 1]).reshape(-1, 4) * np.tile(extent / counts, 2))
        nearest = np.argsort(np.linalg.norm(centres(xyxy) - centres(area), axis=1))
        return [Place(image=image, box=box) for box in xyxy[nearest].tolist()]

    def has_data(self, place: Place) -> bool:
        return self._pixels_of(place).pyramid is not None

    def proposals(self, places: list[Place]) -> list[Found]:
        read = [self._pixels_of(place) for place in places]
        stale = [pair for pair in zip(places, read, strict=True) if pair[1].model is not self.model]
        for (place, each), found in zip(stale, map_in_threads(self._search, stale, None), strict=True):
            each.model, each.found = self.model, found
            if self._is_untouched(place):
                self._checks.note(place, found)
        return [each.found for each in read]

    def worth(self, places: list[Place], label: str) -> np.ndarray:
        """Doubt, the objects that one key would accept, and how unlike the labelled places each looks."""
        is_known = label in self.model.classes
        scores = [found.score[(found.label == label) | (not is_known)] for found in self.proposals(places)]
        labelled = [looks for place, looks in self._looks.items() if not self._is_untouched(place)]
        novelty = [
            min((np.linalg.norm(self._looks[place] - looks) for looks in labelled), default=0)
            for place in places
        ]
        parts = np.array([[each @ (1 - each) for each in scores], [each.sum() for each in scores], novelty])
        return (parts / (parts.max(axis=1, keepdims=True) + 1e-9)).sum(axis=0)

    def _search(self, task: tuple[Place, _Read]) -> Found:
        (place, read), model = task, self.model
        if read.pyramid is None:
            return NONE_FOUND
        picture, heatmap = self.pictures[place.image], model.finders[0].heatmap
        result = search_pyramid(model, read.pyramid, read.tile, self._plan(place.image).zoom, LEAST_SCORE)
        found = merge(model, [result], picture.width, picture.height)
        blocks = list(heatmap.all_blocks(read.pyramid)) if heatmap else []
        means = [block.cells[block.searched].mean(axis=0) for block in blocks[-1:]]
        self._looks[place] = means[0] if means else np.zeros(1)
        return Found.of(found)[read.tile.depth(centres(found.xyxy)) >= 0]

    def _is_untouched(self, place: Place) -> bool:
        entries, inner = self._record.document.of(place.image), np.add(place.box, [1, 1, -1, -1])
        is_answered = in_boxes(centres(np.vstack([entries.marks.xyxy, entries.rejected_boxes])), inner).any()
        return not (is_answered or coverage.meets(np.reshape(entries.done, (-1, 4)), inner).any())

    def _pixels_of(self, place: Place) -> _Read:
        if place not in self._read:
            picture, plan = self.pictures[place.image], self._plan(place.image)
            around = np.add(place.box, Places.MARGIN * self._sizes[1] / plan.zoom * np.array([-1, -1, 1, 1]))
            left, top, right, bottom = (
                around.clip(0, [picture.width, picture.height] * 2).astype(int).tolist()
            )
            tile = Tile(Window(left, top, right - left, bottom - top), place.box, plan.aspect)
            pixels, valid = self._values.open(picture.source).read(tile.window, tile.frame(plan.zoom).size)
            pyramid = Pyramid(pixels, valid, keeps=True) if valid is None or valid.any() else None
            self._read[place] = _Read(tile, pyramid)
        return self._read[place]

    def _plan(self, image: str) -> Plan:
        if image not in self._plans:
            self._plans[image] = plan_search(self.model, self.pictures[image].source, self._request, [])[0]
        return self._plans[image]


def _sizes(model: Model) -> np.ndarray:
    """Of its smallest class and its largest."""
    sizes = [finder.shape.typical for finder in model.finders]
    return np.array([min(sizes), max(sizes)])
