"""The crops of the images that training holds in memory: choosing them, and reading them."""

import math
from dataclasses import dataclass, field
from itertools import chain, compress, groupby

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection import config
from equisvm.detection.config import Crops
from equisvm.detection.data.examples import Examples, Label
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Frame, Tile, cut_into_tiles, owners
from equisvm.io.images.values import ValueMapping, View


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
    def frame(self) -> Frame:
        return Frame(self.tile.window, self.examples.image.zoom)

    @property
    def pixels(self) -> int:
        return math.prod(self.frame.size)

    @property
    def done(self) -> np.ndarray | None:
        if (done := self.examples.image.annotated.done) is None:
            return None
        areas = np.reshape(done, (-1, 4))
        return areas[coverage.meets(areas, self.tile.bounds)]


def plan_crops(images: list[Examples], channels: int, seed: int) -> list[CropPlan]:
    """The crops with examples and a sample of the others, in the order of their images."""
    sides = np.concatenate([(each.xyxy[:, 2:] - each.xyxy[:, :2]) * each.image.zoom for each in images])
    lengths = sides.max(axis=1).clip(min=1)
    usual = np.median(lengths)
    # One giant box, drawn by mistake, must not make every crop a whole mosaic.
    margin = max(Crops.LEAST_MARGIN, Crops.CONTEXT * min(lengths.max(), Crops.WIDEST_CONTEXT * usual))
    memory = Crops.MEMORY * np.clip(len(images) / Crops.IMAGES_A_MEMORY, 1, Crops.MOST_MEMORIES)
    # The smaller copies of a crop take as much again as its own pixels.
    budget = memory / (2 * channels + Crops.BYTES_A_SQUARE / usual**2)
    plans = _cut_to_fit(images, margin, Crops.SHARE_WITH_OBJECTS * budget)
    return list(compress(plans, _sample(plans, budget, seed)))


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


def _cut_to_fit(images: list[Examples], margin: float, budget: float) -> list[CropPlan]:
    """The largest crops that hold every example in `budget` pixels, or else those that come closest."""
    # The last crop may go past the budget, so each is a small part of it.
    side = max(min(config.TILE, math.sqrt(budget / 8)), 4 * margin)
    attempts = []
    while side >= margin:
        plans = [plan for examples in images for plan in _cut(examples, side, margin)]
        cost = sum(plan.pixels for plan in plans if plan.owned)
        if cost <= budget:
            return plans
        attempts.append((cost, plans))
        side /= 2
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _cut(examples: Examples, side: float, margin: float) -> list[CropPlan]:
    image = examples.image
    layout = cut_into_tiles(
        image.width, image.height, math.ceil(side / image.zoom), math.ceil(margin / image.zoom)
    )
    plans = [CropPlan(examples, tile, []) for tile in layout]
    for example, owner in enumerate(owners(layout, centres(examples.xyxy))):
        plans[owner].owned.append(example)
    return [
        plan
        for plan, touches in zip(plans, coverage.touching(image.regions, layout), strict=True)
        if plan.owned or (touches and (plan.done is None or len(plan.done)))
    ]


def read_crops(plans: list[CropPlan], values: ValueMapping, threads: int) -> list[tuple[CropPlan, Crop]]:
    """A plan without any data gives no crop."""

    def read_image(group: list[CropPlan]) -> list[tuple[CropPlan, Crop]]:
        view = values.open(group[0].examples.image.annotated.source)
        crops = ((plan, _read(plan, view)) for plan in group)
        return [(plan, crop) for plan, crop in crops if crop.valid is None or crop.valid.any()]

    groups = (list(group) for _, group in groupby(plans, key=lambda plan: plan.examples))
    # A thread holds a whole decoded photograph, so few read at once.
    return list(chain.from_iterable(map_in_threads(read_image, groups, min(threads, 4))))


def _read(plan: CropPlan, view: View) -> Crop:
    examples, tile, frame, image = plan.examples, plan.tile, plan.frame, plan.examples.image
    pixels, valid = view.read(tile.window, frame.size)
    if image.regions is not None:
        labelled = coverage.mask(image.regions, tile, frame.size)
        valid = labelled if valid is None else valid & labelled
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
    return Label(frame.boxes_in(label.xyxy), oriented, polygon, label.from_point)
