"""The scan: one pass over each scale, with a template for each slot and no angle.

It learns from turned copies of the objects against the worst background.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from equisvm._threads import map_in_threads
from equisvm.detection import config
from equisvm.detection.config import CELL, Jitter, Objective, Scan
from equisvm.detection.data.training_set import BACKGROUND, UNUSED, Rois, TrainingSet
from equisvm.detection.descriptors import EquivariantDescriptor
from equisvm.detection.geometry.matching import best_overlaps
from equisvm.detection.geometry.overlaps import suppress
from equisvm.detection.geometry.pyramid import Patches, Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import spans, upright, with_aspect
from equisvm.detection.geometry.symmetry import TiedWeights, direction_sources, joined, nested
from equisvm.detection.table import Table, best_first, flat
from equisvm.detection.training import copies
from equisvm.detection.training.objective import Fit, Samples, fit, with_bias
from equisvm.features.slots import slot_scores

WINDOW = (Scan.WINDOW, Scan.WINDOW)
_PADDING = Scan.WINDOW // 2 + 2
"""Hidden cells around the image, enough to centre a window a little past the border."""


@dataclass(frozen=True)
class Windows(Table):
    squares: np.ndarray
    """Poses (n, 5) as long and as wide as the object in each is long."""
    scores: np.ndarray
    cells: np.ndarray
    slots: np.ndarray


class Level:
    """The cells of an image at the scale of objects of one length, padded, and the slot of every window."""

    def __init__(
        self, descriptor: EquivariantDescriptor, pyramid: Pyramid, length: float, slots: int
    ) -> None:
        # A whole number of cells spans the image, so the grid turns with it.
        extent = np.array([pyramid.width, pyramid.height])
        columns, rows = counts = np.maximum(np.round(extent * Scan.LENGTH / (length * CELL)), 1).astype(int)
        self.length, self.pitch = length, extent / counts
        self.cells = np.tile(descriptor.blank, (rows + 2 * _PADDING, columns + 2 * _PADDING, 1))
        inner = self.cells[_PADDING:-_PADDING, _PADDING:-_PADDING]
        for top in range(0, rows, Scan.BAND):
            first, last = max(top - descriptor.rim, 0), min(top + Scan.BAND + descriptor.rim, rows)
            frame, grid = np.diag([*self.pitch / CELL, 1])[None], (last - first, columns)
            frame[0, :2, 2] = self.pitch * (columns, first + last) / 2
            shown = pyramid.shown(frame, grid) if pyramid.has_holes else np.ones((1, *grid), bool)
            band = descriptor.dense(Patches(pyramid.planes(frame, grid), shown))[0]
            inner[top : top + Scan.BAND] = band[top - first :][: Scan.BAND]
        self.slots = descriptor.slots(self.cells, WINDOW, slots)

    def squares(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        centres = (np.column_stack([x, y]) + Scan.WINDOW / 2 - _PADDING) * self.pitch
        return np.column_stack([centres, np.tile([self.length, self.length, 0], (len(y), 1))])

    def windows(self, y: np.ndarray, x: np.ndarray, scores: np.ndarray) -> Windows:
        held = sliding_window_view(self.cells, (*WINDOW, self.cells.shape[2]))[y, x, 0]
        return Windows(self.squares(y, x), scores, held, self.slots[y, x])


def levels_of(descriptor: EquivariantDescriptor, pyramid: Pyramid, shape: Shape, slots: int) -> list[Level]:
    return [Level(descriptor, pyramid, size * shape.elongation, slots) for size in shape.scanned_sizes]


def squares_in(pyramid: Pyramid, shape: Shape) -> float:
    """The area of an image, in squares as long as a typical object."""
    return (pyramid.width / shape.typical_length + 1) * (pyramid.height / shape.typical_length + 1)


@dataclass(frozen=True)
class Scanner:
    templates: np.ndarray
    """(slots, rows, columns, depth)."""
    biases: np.ndarray
    extents: np.ndarray
    """(slots, 2): the usual width and height of an upright box, in lengths of its object."""

    def peaks(self, levels: list[Level], usual: float, most: float, floor: float = Scan.FLOOR) -> Windows:
        """The windows that score above their neighbours: the `usual` number, and up to `most` in a crowd."""

        def best(scores: np.ndarray) -> np.ndarray:
            count = min(usual + Scan.FOR_EACH_SURE * (scores > Scan.SURE).sum(), max(usual, most))
            return best_first(scores)[: int(count) + 1]

        found = []
        for index, level in enumerate(levels):
            scores = slot_scores(level.cells, level.slots, self.templates) + self.biases[level.slots]
            is_peak = (scores > floor) & (scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8)))
            at = np.flatnonzero(is_peak)
            y, x = np.divmod(at[best(scores.ravel()[at])], scores.shape[1])
            found.append((np.full(len(y), index), y, x, level.squares(y, x), scores[y, x]))
        scale, y, x, squares, scores = map(np.concatenate, zip(*found, strict=True))
        kept = suppress(squares, scores, Scan.SAME)
        kept = kept[best(scores[kept])]
        by_level = ((level, kept[scale[kept] == index]) for index, level in enumerate(levels))
        return Windows.joined(level.windows(y[own], x[own], scores[own]) for level, own in by_level)

    def boxes(self, windows: Windows) -> np.ndarray:
        """The poses, all at angle 0, that the scan alone gives."""
        poses = windows.squares.copy()
        poses[:, 2:4] *= self.extents[windows.slots]
        return poses


class ScanTraining:
    """Holds the copies and the described background, which every round and pass of training uses."""

    def __init__(self, data: TrainingSet, descriptor: EquivariantDescriptor) -> None:
        self._data, self._descriptor = data, descriptor
        turn = data.symmetry.max_rotation if config.Copies.TRANSFORMED else 180
        # Objects that hardly turn look alike in any window, and more slots would only divide the examples.
        self._slots = min(Scan.SLOTS, 1 if turn <= 20 else 2 if turn <= 45 else 4 if turn < 180 else 180)
        self._ties = TiedWeights([self._permutation(g) for g in data.symmetry.of_window()], self._slots)
        self._held = self._hold_levels()

        size = Scan.LENGTH / data.shape.elongation
        # A window lies within half a cell and half a step of scale of any object.
        jitter = Jitter("windows", data.symmetry.max_rotation, Scan.SCALE_STEP**0.5, 0.5 * CELL / size)
        drawn = copies.draw(data, jitter)
        # A window lies as the image does, but for the copy's own turn.
        drawn.poses[:, 4] -= data.objects.poses[drawn.owner, 4]

        def degrees(part: copies.Copies) -> np.ndarray:
            return data.objects.poses[part.owner, 4] - part.poses[:, 4]

        def describe(pyramid: Pyramid, part: copies.Copies) -> np.ndarray:
            # A cell is normalised by its neighbours, so the window needs a rim of them.
            grid = (Scan.WINDOW + 2, Scan.WINDOW + 2)
            return descriptor.dense(part.seen(pyramid, data.shape, size, grid, degrees(part)))[:, 1:-1, 1:-1]

        self.cells = data.describe(drawn, describe)
        self.degrees = degrees(drawn)
        """The angle of the object in each copy's window."""
        slots = descriptor.slots(self.cells, WINDOW, self._slots)[:, 0, 0]
        self._extents = self._usual_extents(slots)
        self._objects = Samples.at(drawn, self._rows(self.cells, slots), drawn.shares)

    def fit(self, data: TrainingSet) -> tuple[Scanner, Samples, Fit]:
        """The data may ignore more than it did at first."""
        samples = Samples.joined([self._objects, self._random_background(data)])
        solution = fit(data, samples, Scan.COST)
        for _ in range(Scan.ROUNDS):
            worst = self._worst_background(data, self._scanner(solution))
            near = (samples.owner >= 0) | (samples.rows @ solution.weights > -1.3)
            samples = Samples.joined([samples[near], worst])
            solution = fit(data, samples, Scan.COST)
        return self._scanner(solution), samples, solution

    def candidates(self, scanner: Scanner, crop: int, total: int) -> Windows:
        """The peaks that detection would keep, or fewer if all the crops would have more than `total`."""
        data = self._data
        area = squares_in(data.pyramids[crop], data.shape)
        share = total * area / sum(squares_in(pyramid, data.shape) for pyramid in data.pyramids)
        levels = self._held.get(crop) or self._levels(crop)
        return scanner.peaks(levels, min(Scan.DENSITY * area, share), min(Scan.CROWDED * area, 3 * share))

    def samples(self, data: TrainingSet, crop: int, windows: Windows) -> Samples:
        """Windows as background, or as unused where they hold an object."""
        known, pyramid, elongation = (
            data.objects[data.objects.crop == crop],
            data.pyramids[crop],
            data.shape.elongation,
        )
        squares = with_aspect(known.poses[known.whole], 1.0) * [1, 1, elongation, elongation, 0]
        xyxy = pyramid.clipped(upright(windows.squares, 1.0))
        holds = best_overlaps(xyxy, pyramid.clipped(upright(squares, 1.0))) >= Objective.WRONG
        holds |= best_overlaps(xyxy, known.xyxy[~known.whole]) >= Objective.WRONG / 2
        poses = with_aspect(windows.squares / [1, 1, elongation, elongation, 1], data.shape.aspect)
        owner = np.where(holds | data.is_ignored(crop, xyxy), UNUSED, BACKGROUND)
        return Samples.at(
            Rois(np.full(len(owner), crop), poses, owner), self._rows(windows.cells, windows.slots)
        )

    def _scanner(self, solution: Fit) -> Scanner:
        unfolded = self._ties.unfold(solution.weights)
        templates = unfolded[:, :-1].reshape(self._slots, *WINDOW, -1)
        return Scanner(templates, unfolded[:, -1] * Objective.BIAS, self._extents)

    def _worst_background(self, data: TrainingSet, scanner: Scanner) -> Samples:
        areas = {crop: squares_in(data.pyramids[crop], data.shape) for crop in self._held}
        wanted = Scan.BACKGROUND_A_ROUND + 2 * len(data.objects)

        def peaks(crop: int) -> Windows:
            count = 3 * wanted * areas[crop] / sum(areas.values())
            return scanner.peaks(self._held[crop], count, count, floor=-1.0)

        found = dict(zip(self._held, map_in_threads(peaks, self._held, data.n_jobs), strict=True))
        bar = np.sort(np.concatenate([[-1.0], *(windows.scores for windows in found.values())]))[-wanted:][0]
        samples = Samples.joined(
            self.samples(data, crop, own[own.scores >= bar]) for crop, own in found.items()
        )
        return samples[samples.owner == BACKGROUND]

    def _random_background(self, data: TrainingSet) -> Samples:
        total = sum(level.slots.size for levels in self._held.values() for level in levels)
        rng = data.random("background")

        def some(level: Level) -> Windows:
            count = 1 + Scan.BACKGROUND_A_ROUND * level.slots.size // total
            y, x = rng.integers(level.slots.shape, size=(count, 2)).T
            return level.windows(y, x, np.zeros(count))

        return Samples.joined(
            self.samples(data, crop, Windows.joined(map(some, levels))) for crop, levels in self._held.items()
        )

    def _hold_levels(self) -> dict[int, list[Level]]:
        data = self._data
        pitches = data.shape.scanned_sizes * data.shape.elongation * CELL / Scan.LENGTH
        counts = np.array([each.width * each.height for each in data.pyramids]) * (pitches**-2).sum()
        order = data.random("held").permutation(len(counts))
        held = np.sort(order[np.cumsum(counts[order]) - counts[order] < Scan.HELD_CELLS]).tolist()
        return dict(zip(held, map_in_threads(self._levels, held, data.n_jobs), strict=True))

    def _levels(self, crop: int) -> list[Level]:
        return levels_of(self._descriptor, self._data.pyramids[crop], self._data.shape, self._slots)

    def _rows(self, cells: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return self._ties.fold(with_bias(flat(cells)), slots)

    def _permutation(self, element: np.ndarray) -> np.ndarray:
        within = joined(self._descriptor.permutation(element, WINDOW), np.arange(1))
        return nested(self._slot_sources(element), within)

    def _slot_sources(self, element: np.ndarray) -> np.ndarray:
        return direction_sources(element, (np.arange(self._slots) + 0.5) * 180 / self._slots, signed=False)

    def _usual_extents(self, slots: np.ndarray) -> np.ndarray:
        shape = self._data.shape
        own = spans(shape.sides(1 / shape.elongation), self.degrees, shape.roundness)
        totals, counts = np.zeros((self._slots, 2)), np.zeros((self._slots, 1))
        for element in self._data.symmetry.of_window():
            moved_slots = np.argsort(self._slot_sources(element))[slots]
            np.add.at(totals, moved_slots, own @ np.abs(element[:2, :2]).T)
            np.add.at(counts, moved_slots, 1)
        # A slot that no copy fell in gets the mean of all.
        return ((totals + totals.sum(axis=0) / counts.sum()) / (counts + 1)).astype(np.float32)
