"""The live model's proposals in a place, and the choice of the next place."""

from dataclasses import dataclass, replace

import numpy as np
from cachetools import LRUCache

from equisvm import boxes
from equisvm._threads import map_in_threads
from equisvm.detection.config import Centres
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import centres, upright
from equisvm.detection.heatmap.centres import Block, peaks
from equisvm.detection.heatmap.head import Head, sigmoid
from equisvm.detection.stages.suppress import Detected
from equisvm.io.dataset import Annotation
from equisvm.labelling.live.config import Places, Scores
from equisvm.labelling.live.ground import Ground
from equisvm.labelling.live.learner import Learner
from equisvm.labelling.live.record import Record

Place = tuple[int, tuple[float, ...]]
"""An image, and an upright box in it."""


@dataclass
class Described:
    pyramid: Pyramid
    to_image: np.ndarray
    blocks: list[Block]
    found: tuple[Head, Detected] | None = None


class Search:
    def __init__(self, learner: Learner, ground: Ground, record: Record) -> None:
        self.learner, self._ground, self.record = learner, ground, record
        self._described: LRUCache[Place, Described] = LRUCache(
            Places.KEPT_BYTES, lambda own: 1 + sum(block.cells.nbytes for block in own.blocks)
        )
        self._looks: dict[Place, np.ndarray] = {}
        """The mean of each one's features."""

    def places(self, image: int, area: np.ndarray) -> list[Place]:
        """Those that an area reaches into, its middle first."""
        extent = np.array(self._ground.extent(image))
        counts = np.ceil(extent / (Places.SIDE * self.learner.size) - 0.15).clip(1)
        first, last = np.floor((area[:2] + 1) / extent * counts), np.ceil((area[2:] - 1) / extent * counts)
        cells = np.stack(np.meshgrid(*map(np.arange, first.clip(0, counts - 1), last.clip(1, counts))), -1)
        xyxy = np.rint(np.dstack([cells, cells + 1]).reshape(-1, 4) * np.tile(extent / counts, 2))
        nearest = np.argsort(np.linalg.norm(centres(xyxy) - centres(area), axis=1))
        return [(image, tuple(box)) for box in xyxy[nearest].tolist()]

    def proposals(self, place: Place) -> list[Annotation]:
        found, learner = self._found(place), self.learner
        scores = self._scores(found)
        turned = [label.oriented is not None for own in learner.examples.values() for label in own.labels]
        poses = boxes.normalised(found.poses) if 2 * sum(turned) > len(turned) else None
        xyxy = found.xyxy if poses is None else upright(poses, 0)
        return [
            Annotation(
                learner.name, tuple(xyxy[k]), None if poses is None else tuple(poses[k]), score=scores[k]
            )
            for k in np.flatnonzero(scores >= Scores.LEAST)
        ]

    def worth(self, places: list[Place]) -> np.ndarray:
        """Doubt, the objects that one key would accept, and how unlike the labelled places each looks."""
        scores = [self._scores(self._found(place)) for place in places]
        scores = [own[own >= Scores.LEAST] for own in scores]
        known = [looks for place, looks in self._looks.items() if not self.is_untouched(place)]
        novelty = [min((np.linalg.norm(self._looks[p] - own) for own in known), default=0) for p in places]
        parts = np.array([[own @ (1 - own) for own in scores], [own.sum() for own in scores], novelty])
        return (parts / (parts.max(axis=1, keepdims=True) + 1e-9)).sum(axis=0)

    def is_untouched(self, place: Place) -> bool:
        own = self.learner.examples.get(place[0])
        return own is None or not any(own.within(np.add(place[1], [1, 1, -1, -1])).key)

    def _scores(self, found: Detected) -> np.ndarray:
        return sigmoid(Scores.SLOPE * (found.margins - self.record.half))

    def _found(self, place: Place) -> Detected:
        """In the image's pixels, with the heat as the margin."""
        own, learner = self.described(place), self.learner
        if own.found is None or own.found[0] is not learner.head:
            tops = list(map_in_threads(lambda block: peaks([learner.head], block), own.blocks, None))
            found = learner.heatmap.decide(own.pyramid, tops)
            scale, origin = np.diag(own.to_image)[:2], own.to_image[:2, 2]
            xyxy = found.xyxy * np.tile(scale, 2) + np.tile(origin, 2)
            poses = found.poses * [*scale, *scale, 1] + [*origin, 0, 0, 0]
            found = Detected(xyxy, poses, found.margins / Centres.MARGIN_A_HEAT + Centres.USUAL_HEAT)
            found = found[((place[1][:2] <= centres(xyxy)) & (centres(xyxy) < place[1][2:])).all(axis=1)]
            own.found = learner.head, found
            if self.is_untouched(place):
                self.record.note(place[0], np.array(place[1]), centres(found.xyxy), found.margins)
        return own.found[1]

    def described(self, place: Place) -> Described:
        if place not in self._described:
            (image, box), heatmap, size = place, self.learner.heatmap, self.learner.size
            around = np.add(box, Places.MARGIN * size * np.array([-1, -1, 1, 1]))
            pyramid, to_image = self._ground.read(image, around, size / Centres.SIZE / 2)
            bounds = (np.reshape(box, (2, 2)) - to_image[:2, 2]) / np.diag(to_image)[:2]

            def at_level(level: float) -> list[Block]:
                one = replace(heatmap, sizes=np.array([level / to_image[0, 0]]))
                return list(one.blocks(pyramid, bounds.ravel()))

            blocks = [block for own in map_in_threads(at_level, heatmap.sizes, None) for block in own]
            means = [block.cells[block.searched].mean(axis=0) for block in blocks[-1:]]
            self._looks[place] = means[0] if means else np.zeros(heatmap.descriptor.depth)
            self._described[place] = Described(pyramid, to_image, blocks)
        return self._described[place]
