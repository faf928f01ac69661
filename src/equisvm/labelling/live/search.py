"""The model's proposals in a place, and what each place is worth to it."""

from dataclasses import dataclass, field, replace

import numpy as np
from cachetools import LRUCache

from equisvm._threads import map_in_threads
from equisvm.detection.config import QuickLearning
from equisvm.detection.detections import as_annotations
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Tile
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan, Request, plan_search
from equisvm.detection.search.seams import merge, search_pyramid
from equisvm.images.raster import Window
from equisvm.io.dataset import Annotation
from equisvm.labelling.entries import shapes_of
from equisvm.labelling.folder import Picture
from equisvm.labelling.labels import Labels
from equisvm.labelling.live.config import LEAST_SCORE, Places
from equisvm.labelling.live.record import Place, Record
from equisvm.labelling.proposals import in_boxes


@dataclass
class _Read:
    """A place with its pixels, which keep their features, and the latest proposals."""

    tile: Tile
    pyramid: Pyramid | None
    """None where the image has no data."""
    model: Model | None = None
    found: list[Annotation] = field(default_factory=list)


class Search:
    """The places stay as they are for as long as it `suits` the model."""

    def __init__(self, model: Model, images: list[Picture], labels: Labels, record: Record) -> None:
        self.model, self._images, self._labels, self._record = model, images, labels, record
        self._values, self._sizes = model.values, _sizes(model)
        self._read: LRUCache[Place, _Read] = LRUCache(Places.KEPT)
        self._plans: dict[int, Plan] = {}
        self._looks: dict[Place, np.ndarray] = {}
        """The mean of each one's features."""

    def suits(self, model: Model) -> bool:
        change = np.abs(np.log(_sizes(model) / self._sizes)).max()
        return model.values is self._values and change < np.log(QuickLearning.RESIZED)

    def object_size(self, image: int) -> float:
        """Of the smallest class, in the image's pixels."""
        return self._sizes[0] / self._zoom(image)

    def places(self, image: int, area: np.ndarray) -> list[Place]:
        """Those that an area reaches into, its middle first."""
        extent = np.array([self._images[image].width, self._images[image].height])
        side = min(Places.SIDE * self.object_size(image), Places.MOST_PIXELS)
        counts = np.ceil(extent / side - 0.15).clip(1)
        first, last = np.floor((area[:2] + 1) / extent * counts), np.ceil((area[2:] - 1) / extent * counts)
        cells = np.stack(np.meshgrid(*map(np.arange, first.clip(0, counts - 1), last.clip(1, counts))), -1)
        xyxy = np.rint(np.dstack([cells, cells + 1]).reshape(-1, 4) * np.tile(extent / counts, 2))
        nearest = np.argsort(np.linalg.norm(centres(xyxy) - centres(area), axis=1))
        return [(image, tuple(box)) for box in xyxy[nearest].tolist()]

    def has_data(self, place: Place) -> bool:
        return self._pixels_of(place).pyramid is not None

    def proposals(self, places: list[Place]) -> list[list[Annotation]]:
        read = [self._pixels_of(place) for place in places]
        stale = [pair for pair in zip(places, read, strict=True) if pair[1].model is not self.model]
        for (place, each), found in zip(stale, map_in_threads(self._search, stale, None), strict=True):
            each.model, each.found = self.model, found
            if self._is_untouched(place):
                self._record.note(place, found)
        return [each.found for each in read]

    def worth(self, places: list[Place], name: str) -> np.ndarray:
        """Doubt, the objects that one key would accept, and how unlike the labelled places each looks."""
        is_known = name in self.model.classes
        scores = [
            np.array([each.score for each in found if each.label == name or not is_known], float)
            for found in self.proposals(places)
        ]
        labelled = [looks for place, looks in self._looks.items() if not self._is_untouched(place)]
        novelty = [
            min((np.linalg.norm(self._looks[place] - looks) for looks in labelled), default=0)
            for place in places
        ]
        parts = np.array([[each @ (1 - each) for each in scores], [each.sum() for each in scores], novelty])
        return (parts / (parts.max(axis=1, keepdims=True) + 1e-9)).sum(axis=0)

    def _search(self, task: tuple[Place, _Read]) -> list[Annotation]:
        (place, read), model = task, self.model
        if read.pyramid is None:
            return []
        if not any(finder.outliner for finder in model.finders):
            model = replace(model, options=replace(model.options, outlines=False))
        image, heatmap = self._images[place[0]], model.finders[0].heatmap
        result = search_pyramid(model, read.pyramid, read.tile, self._zoom(place[0]), LEAST_SCORE)
        found = merge(model, [result], image.width, image.height)
        assert heatmap is not None
        blocks = list(heatmap.all_blocks(read.pyramid))
        means = [block.cells[block.searched].mean(axis=0) for block in blocks[-1:]]
        self._looks[place] = means[0] if means else np.zeros(heatmap.descriptor.depth)
        middles = centres(found.xyxy)
        return list(as_annotations(found[np.flatnonzero(read.tile.depth(middles) >= 0)]))

    def _is_untouched(self, place: Place) -> bool:
        entries = self._labels.of(self._images[place[0]].name)
        answers = [shapes_of(mark)[0].xyxy for mark in entries.marks] + [
            each.box for each in entries.rejected
        ]
        inner = np.add(place[1], [1, 1, -1, -1])
        is_answered = in_boxes(centres(np.reshape(answers, (-1, 4))), inner).any()
        return not (is_answered or coverage.meets(np.reshape(entries.done, (-1, 4)), inner).any())

    def _pixels_of(self, place: Place) -> _Read:
        if place not in self._read:
            image, zoom = self._images[place[0]], self._zoom(place[0])
            around = np.add(place[1], Places.MARGIN * self._sizes[1] / zoom * np.array([-1, -1, 1, 1]))
            left, top, right, bottom = around.clip(0, [image.width, image.height] * 2).astype(int).tolist()
            tile = Tile(Window(left, top, right - left, bottom - top), place[1], self._plan(place[0]).aspect)
            pixels, valid = self._values.open(image.source).read(tile.window, tile.frame(zoom).size)
            pyramid = Pyramid(pixels, valid, keeps=True) if valid is None or valid.any() else None
            self._read[place] = _Read(tile, pyramid)
        return self._read[place]

    def _zoom(self, image: int) -> float:
        return self._plan(image).zoom

    def _plan(self, image: int) -> Plan:
        if image not in self._plans:
            self._plans[image] = plan_search(self.model, self._images[image].source, Request(), [])[0]
        return self._plans[image]


def _sizes(model: Model) -> np.ndarray:
    """Of its smallest class and its largest."""
    sizes = [finder.shape.typical for finder in model.finders]
    return np.array([min(sizes), max(sizes)])
