"""The crops of the images that training holds in memory: choosing them, and reading them."""

import math
from dataclasses import dataclass, field
from itertools import compress, groupby

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection import config
from equisvm.detection.config import Crops
from equisvm.detection.data.examples import Examples, Label
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Frame, Tile, cut_into_tiles, owners
from equisvm.images.source import Pixels, Window
from equisvm.images.values import ValueMapping, View


@dataclass(frozen=True)
class Crop:
    """An image, or a part of a large one. Whatever is neither labelled nor ignored is background."""

    name: str
    pixels: np.ndarray
    """(height, width, channels) uint8."""
    labels: list[Label]
    ignored: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """Upright boxes that hold neither an example nor background."""
    valid: np.ndarray | None = None
    """(height, width) bool, false where there is no data or nobody labelled. None is true everywhere."""
    origin: tuple[float, float] = (0.0, 0.0)
    """Where the crop starts in its image."""
    done: np.ndarray | None = None
    """Upright boxes outside which nothing is background. None is the whole crop."""
    others: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """The upright boxes of objects that are labelled as another class."""


@dataclass(frozen=True, eq=False)
class CropPlan:
    examples: Examples
    tile: Tile
    owned: list[int]
    """The examples whose centres lie in the tile's core. Each example belongs to one crop."""

    @property
    def key(self) -> tuple[str, Window]:
        return self.examples.image.annotated.name, self.tile.window

    @property
    def frame(self) -> Frame:
        return self.tile.frame(self.examples.image.zoom)

    @property
    def pixels(self) -> int:
        return math.prod(self.frame.size)

    @property
    def done(self) -> np.ndarray | None:
        if (done := self.examples.image.annotated.done) is None:
            return None
        areas = np.reshape(done, (-1, 4))
        return areas[coverage.meets(areas, self.tile.bounds)]


class CropReader:
    """Chooses the crops, and keeps their pixels. The cut stays when the labels change, so those stay good."""

    def __init__(self, values: ValueMapping, seed: int) -> None:
        self._values, self._seed = values, seed
        self._cut: tuple[float, float] | None = None
        """The side and the margin of the crops."""
        self._held: dict[tuple[str, Window], Pixels] = {}

    def read(self, images: list[Examples], threads: int) -> list[tuple[CropPlan, Crop]]:
        """The crops with examples and a sample of the others, in the order of their images."""

        def read_image(group: list[CropPlan]) -> dict[tuple[str, Window], Pixels]:
            view = self._values.open(group[0].examples.image.annotated.source)
            return {plan.key: _read(plan, view) for plan in group}

        plans = self._plan(images)
        held = {plan.key: self._held[plan.key] for plan in plans if plan.key in self._held}
        unread = (plan for plan in plans if plan.key not in held)
        groups = (list(group) for _, group in groupby(unread, key=lambda plan: plan.examples))
        # A thread holds a whole decoded photograph, so few read at once.
        for pixels in map_in_threads(read_image, groups, min(threads, 4)):
            held |= pixels
        self._held = held
        crops = ((plan, _labelled(plan, *held[plan.key])) for plan in plans)
        return [(plan, crop) for plan, crop in crops if crop.valid is None or crop.valid.any()]

    def _plan(self, images: list[Examples]) -> list[CropPlan]:
        sides = np.concatenate([(each.xyxy[:, 2:] - each.xyxy[:, :2]) * each.image.zoom for each in images])
        lengths = sides.max(axis=1).clip(min=1)
        usual = np.median(lengths)
        memory = Crops.MEMORY * np.clip(len(images) / Crops.IMAGES_A_MEMORY, 1, Crops.MOST_MEMORIES)
        # The smaller copies of a crop take as much again as its own pixels.
        budget = memory / (2 * self._values.channels + Crops.BYTES_A_SQUARE / usual**2)
        if self._cut is None:
            # One giant box, drawn by mistake, must not make every crop a whole mosaic.
            margin = max(Crops.LEAST_MARGIN, Crops.CONTEXT * min(lengths.max(), Crops.WIDEST_CONTEXT * usual))
            self._cut = _side_that_fits(images, margin, Crops.SHARE_WITH_OBJECTS * budget), margin
        plans = [plan for examples in images for plan in _cut(examples, *self._cut)]
        return list(compress(plans, _sample(plans, budget, self._seed)))


def _sample(plans: list[CropPlan], budget: float, seed: int) -> np.ndarray:
    """Which crops are held. Those with examples take their share of the pixels first."""
    has_objects = np.array([bool(plan.owned) for plan in plans])
    pixels = np.array([plan.pixels for plan in plans])
    order = np.random.default_rng(seed).permutation(len(plans))
    chosen = np.zeros(len(plans), dtype=bool)
    for kind, limit in ((has_objects, Crops.SHARE_WITH_OBJECTS * budget), (~has_objects, budget)):
        queue = order[kind[order]]
        spent_before = pixels[chosen].sum() + np.cumsum(pixels[queue]) - pixels[queue]
        chosen[queue[spent_before < limit]] = True
    return chosen


def _side_that_fits(images: list[Examples], margin: float, budget: float) -> float:
    """Of the largest crops that hold every example in `budget` pixels, or else of those that come closest."""
    # The last crop may go past the budget, so each is a small part of it.
    side = max(min(config.TILE, math.sqrt(budget / 8)), 4 * margin)
    costs = {}
    while side >= margin:
        costs[side] = sum(plan.pixels for each in images for plan in _cut(each, side, margin) if plan.owned)
        if costs[side] <= budget:
            return side
        side /= 2
    return min(costs, key=costs.__getitem__)


def _cut(examples: Examples, side: float, margin: float) -> list[CropPlan]:
    image = examples.image
    layout = cut_into_tiles(
        image.width, image.height, math.ceil(side / image.zoom), math.ceil(margin / image.zoom), image.aspect
    )
    plans = [CropPlan(examples, tile, []) for tile in layout]
    for example, owner in enumerate(owners(layout, centres(examples.xyxy))):
        plans[owner].owned.append(example)
    return [
        plan
        for plan, touches in zip(plans, coverage.touching(image.regions, layout), strict=True)
        if plan.owned or (touches and (plan.done is None or len(plan.done)))
    ]


def _read(plan: CropPlan, view: View) -> Pixels:
    pixels, valid = view.read(plan.tile.window, plan.frame.size)
    if (regions := plan.examples.image.regions) is not None:
        labelled = coverage.mask(regions, plan.tile, plan.frame.size)
        valid = labelled if valid is None else valid & labelled
    return pixels, valid


def _labelled(plan: CropPlan, pixels: np.ndarray, valid: np.ndarray | None) -> Crop:
    examples, tile, frame, image = plan.examples, plan.tile, plan.frame, plan.examples.image
    # An example must be cut by no edge but the image's own.
    visible = examples.xyxy[plan.owned].clip(0, (image.width, image.height) * 2)
    is_example = np.zeros(len(examples.labels), dtype=bool)
    is_example[plan.owned] = ((visible[:, :2] >= tile.bounds[:2]) & (visible[:, 2:] <= tile.bounds[2:])).all(
        1
    )
    ignored = np.vstack([examples.ignored, examples.xyxy[~is_example]])
    return Crop(
        image.annotated.name,
        pixels,
        [_moved(examples.labels[index], frame) for index in np.flatnonzero(is_example)],
        frame.boxes_in(ignored[coverage.meets(ignored, tile.bounds)]),
        valid,
        (tile.window.left, tile.window.top),
        None if plan.done is None else frame.boxes_in(plan.done),
        frame.boxes_in(examples.others[coverage.meets(examples.others, tile.bounds)]),
    )


def _moved(label: Label, frame: Frame) -> Label:
    oriented = None if label.oriented is None else frame.oriented_in(label.oriented)
    polygon = None if label.polygon is None else frame.points_in(label.polygon)
    return Label(frame.boxes_in(label.xyxy), oriented, polygon, label.from_point, label.name)
