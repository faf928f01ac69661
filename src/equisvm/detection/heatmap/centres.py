"""From an image to boxes: the peaks of the heads' heat, at each level of a pyramid."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from equisvm import boxes
from equisvm.detection.config import CELL, Centres
from equisvm.detection.descriptors.stacked import StackedDescriptor
from equisvm.detection.geometry.overlaps import non_maximum_suppression
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import PLANE, centres, moved
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.geometry.tiles import cut_into_tiles
from equisvm.detection.heatmap.head import HEAT, OUTPUTS, POSE, RIM, SHIFT, SIDES, Head, sigmoid
from equisvm.detection.stages.sides import Sides
from equisvm.detection.stages.suppress import Detected
from equisvm.detection.table import best_first

_CROSS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
_SQUARE = np.vstack([_CROSS, [(-1, -1), (-1, 1), (1, -1), (1, 1)]])


@dataclass(frozen=True)
class Block:
    """The cells of a part of an image at one level."""

    frame: np.ndarray
    cells: np.ndarray
    searched: np.ndarray
    """(rows, columns): the cells that lie on data, clear of the rim."""
    core: tuple[float, ...]
    """The upright box in the image that it answers for."""
    object_pixels: float


@dataclass(frozen=True)
class Heatmap:
    descriptor: StackedDescriptor
    symmetry: Symmetry
    sizes: np.ndarray
    """Of the objects that each level is for, in pixels, from the smallest."""
    heads: list[Head]
    from_points: bool
    object_pixels: float
    """The size that a level brings its objects to, which is the one that the heads have learned."""
    sides: Sides | None = None
    """Only models of format 2 move their boxes here, before the routes are pooled."""
    all_search: bool = False
    """And only in those does every head search, which gives a slightly different heat."""

    def find(self, pyramid: Pyramid) -> Detected:
        return self.decide(
            pyramid, [peaks(self.heads, block, self.all_search) for block in self.all_blocks(pyramid)]
        )

    def all_blocks(self, pyramid: Pyramid) -> Iterable[Block]:
        """One at a time, unless the pyramid keeps them."""
        blocks = self.blocks(pyramid, np.array([0, 0, pyramid.width, pyramid.height]))
        if pyramid.keeps:
            return pyramid.kept(self.descriptor, self.sizes.tobytes(), lambda: list(blocks))
        return blocks

    def blocks(self, pyramid: Pyramid, bounds: np.ndarray) -> Iterator[Block]:
        """Each level is turned by a quarter more. The network has no symmetry, so they err differently."""
        for level, size in enumerate(self.sizes.tolist()):
            scale, quarters = size / self.object_pixels, level * self.symmetry.turns_freely
            width, height = np.ceil(bounds[2:] - bounds[:2]).astype(int).tolist()
            for tile in cut_into_tiles(width, height, int(Centres.BLOCK * scale), 0):
                box = tile.bounds + np.tile(bounds[:2], 2)
                columns, rows = np.roll((box[2:] - box[:2]) / scale + 2 * Centres.MARGIN, quarters)
                grid = 4 * int(np.ceil(rows / (4 * CELL))), 4 * int(np.ceil(columns / (4 * CELL)))
                frame = PLANE.element(degrees=90.0 * quarters, scale=scale, shift=centres(box))
                shown = pyramid.shown(frame[None], grid)[0]
                if (searched := np.pad(shown[RIM:-RIM, RIM:-RIM], RIM)).any():
                    cells = self.descriptor.dense(pyramid.patches(frame[None], grid))[0]
                    yield Block(
                        frame, cells, searched, tuple(tile.core + np.tile(bounds[:2], 2)), self.object_pixels
                    )

    def decide(self, pyramid: Pyramid, peaks: list[Detected]) -> Detected:
        """One detection an object, best first, from peaks whose margins are still their heat."""
        found = Detected.joined([Detected.none(), *peaks])
        if self.from_points:
            found = _merged_peaks(found, Centres.POINT_OVERLAP, len(self.sizes))
            return found[pyramid.shows(*centres(found.xyxy).clip(0, pyramid.last).T)]
        found = Detected(pyramid.clipped(found.xyxy), found.poses, found.margins)
        found = _merged_peaks(found[boxes.area(found.xyxy) > 1], Centres.OVERLAP, len(self.sizes))
        if self.sides is not None:
            likely = found.margins > Centres.WORTH_REFINING
            found.xyxy[likely] = self.sides.upright(pyramid, found.xyxy[likely])
        return found[boxes.area(found.xyxy) > 1]


def peaks(heads: list[Head], block: Block, all_search: bool = False) -> Detected:
    """The first head searches, and all of them then look where it sees a centre."""
    rows, columns = block.searched.shape
    maps = [head.maps_of(block.cells) for head in heads]
    y, x, searched_heat = _likely_centres(heads if all_search else heads[:1], maps, block)
    around = _SQUARE if all_search else _CROSS

    def votes_at(peaks: np.ndarray | slice, steps: np.ndarray) -> np.ndarray:
        """(peaks, steps, OUTPUTS): the heads' mean in the cells at these steps, with shifts from the peak."""
        places = (y[peaks, None] + steps[:, 1]) * columns + x[peaks, None] + steps[:, 0]
        outputs = np.array(
            [head.at(block.cells, own, places.ravel()) for head, own in zip(heads, maps, strict=True)]
        )
        outputs[..., HEAT] = sigmoid(outputs[..., HEAT])
        votes = outputs.mean(axis=0).reshape(*places.shape, OUTPUTS)
        votes[..., SHIFT] += steps * (CELL / block.object_pixels)
        return votes

    # Most peaks are faint, and their own cell is enough. The cells around the others vote too.
    votes = votes_at(slice(None), around[:1]).repeat(len(around), axis=1)
    is_clear = (votes[:, 0, HEAT] > Centres.FAINT) | all_search
    votes[is_clear, 1:] = votes_at(is_clear, around[1:])
    # This mean leans to the warmest cell, since one head's peak may be off the centre of all.
    heat = searched_heat if all_search else (votes[..., HEAT] ** 4).mean(axis=1) ** 0.25

    weights = votes[..., :1] ** 2 + 1e-12
    voted = (weights * votes).sum(axis=1, dtype=float) / weights.sum(axis=1)
    middles = np.column_stack([x - (columns - 1) / 2, y - (rows - 1) / 2]) * CELL
    middles = moved(block.frame, middles + block.object_pixels * voted[:, SHIFT])
    degrees, scale, *_ = PLANE.parameters(block.frame)
    half = block.object_pixels / 2 * np.exp(voted[:, SIDES].clip(-2, 2)) @ np.abs(block.frame[:2, :2]).T
    log_sides, (cosine, sine) = voted[:, POSE][:, :2], voted[:, POSE][:, 2:].T
    angles = degrees + np.degrees(np.arctan2(sine, cosine)) / 2
    poses = np.column_stack([middles, block.object_pixels * scale * np.exp(log_sides.clip(-2, 2)), angles])
    found = Detected(np.hstack([middles - half, middles + half]), poses, heat.astype(float))
    is_inside = ((block.core[:2] <= middles) & (middles < block.core[2:])).all(axis=1)
    return found[is_inside & (heat > Centres.LEAST_HEAT)]


def _likely_centres(heads: list[Head], maps: list[np.ndarray], block: Block) -> tuple[np.ndarray, ...]:
    """The rows, columns and heat of the peaks.

    It glances at every fourth cell, and looks where any is warm.
    """
    heat, square = np.zeros(block.searched.shape, np.float32), np.ones((3, 3), np.uint8)

    def look_at(cells: np.ndarray, lookers: list[Head]) -> None:
        places = np.flatnonzero(cells & block.searched)
        by_head = [
            head.at(block.cells, own, places)[:, HEAT] for head, own in zip(lookers, maps, strict=False)
        ]
        heat.flat[places] = sigmoid(np.array(by_head)).mean(axis=0)

    glanced = np.zeros(heat.shape, bool)
    glanced[::2, ::2] = True
    look_at(glanced, heads[:1])
    is_known = glanced & (len(heads) == 1)
    look_at((cv2.dilate(heat, square) > Centres.WARM) & ~is_known, heads)
    smooth = cv2.GaussianBlur(heat, (3, 3), Centres.BLUR)
    y, x = np.nonzero((smooth >= cv2.dilate(smooth, square)) & (smooth > Centres.LEAST_HEAT) & block.searched)
    rows, columns = block.searched.shape
    return y.clip(RIM + 1, rows - RIM - 2), x.clip(RIM + 1, columns - RIM - 2), smooth[y, x]


def _merged_peaks(found: Detected, max_overlap: float, levels: int) -> Detected:
    """Peaks of one object vote on its box, and the second best adds to its heat."""
    found = found[best_first(found.margins)]
    leader, overlap = non_maximum_suppression(boxes.as_oriented(found.xyxy), max_overlap, Centres.INSIDE)
    kept, agrees = leader == np.arange(len(found)), overlap >= Centres.OVERLAP
    totals, second = np.zeros((len(found), 5)), np.zeros(len(found))
    votes = found.margins**2 * agrees
    np.add.at(totals, leader, votes[:, None] * np.column_stack([found.xyxy, np.ones(len(found))]))
    np.maximum.at(second, leader, found.margins * (agrees & ~kept))
    share = Centres.SECOND_SHARE * (levels > 1)
    heat = (1 - share) * found.margins[kept] + share * second[kept]
    margins = Centres.MARGIN_A_HEAT * (heat - Centres.USUAL_HEAT)
    return Detected(totals[kept, :4] / totals[kept, 4:], found.poses[kept], margins)[best_first(margins)]
