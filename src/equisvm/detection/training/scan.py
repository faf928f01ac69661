"""Fitting the scan, of the detector and of `EquivariantLocalizer`: the copies' windows against the ground."""

from dataclasses import dataclass

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.convolution.tying import TiedWeights
from equisvm.detection import config
from equisvm.detection.config import CELL, Jitter, Objective, Scan
from equisvm.detection.data.training_set import BACKGROUND, Rois, TrainingSet
from equisvm.detection.descriptors import EquivariantDescriptor
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import spans, upright, with_aspect
from equisvm.detection.geometry.symmetry import Symmetry, direction_sources, joined, nested
from equisvm.detection.stages.scan import WINDOW, Level, Scanner, Windows, levels_of, squares_in
from equisvm.detection.training import copies
from equisvm.detection.training.objective import Fit, Samples, object_weight
from equisvm.detection.training.scan_problem import (
    Ground,
    ObjectWindows,
    ScanProblem,
    joint_features,
    unfolded,
)
from equisvm.solver import solve


@dataclass(frozen=True)
class ScanFit:
    scanner: Scanner
    samples: Samples
    """The copies, and the background that the solver selected."""
    solution: Fit


@dataclass(frozen=True)
class RightWindows(Rois):
    """The window of each transformed copy of an object."""

    cells: np.ndarray
    degrees: np.ndarray
    """The angle of the object in it."""
    losses: np.ndarray
    """W(t)."""


def jittered_windows(data: TrainingSet, descriptor: EquivariantDescriptor) -> RightWindows:
    """Of the detector's copies. A window lies within half a cell and half a step of scale of any object."""
    size = Scan.LENGTH / data.shape.elongation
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

    cells = data.describe(drawn, describe)
    return RightWindows(drawn.crop, drawn.poses, drawn.owner, cells, degrees(drawn), drawn.shares)


class ScanTraining:
    """Holds the copies and the described ground, which every pass of training uses."""

    def __init__(
        self, data: TrainingSet, descriptor: EquivariantDescriptor, right: RightWindows, slots: int
    ) -> None:
        self._data, self._descriptor, self._slots = data, descriptor, slots
        self._ties = tied_templates(descriptor, data.symmetry, slots)
        self._held = self._hold_levels()
        slot_of_copy = descriptor.slots(right.cells, WINDOW, slots)[:, 0, 0]
        self._extents = self._usual_extents(right.degrees, slot_of_copy)
        self._copies = Samples.at(right, joint_features(self._ties, right.cells, slot_of_copy), right.losses)

    def problem(self, data: TrainingSet, crop_weights: np.ndarray) -> ScanProblem:
        """The data may ignore more than it did at first."""
        grounds = [
            Ground(level, wrong_windows(data, crop, level), crop_weights[crop])
            for crop, level in self._levels_held()
        ]
        drawn = self._copies
        has_copies = np.isin(np.arange(len(data.objects)), drawn.owner)
        weights = has_copies * object_weight(Scan.COST, has_copies.sum()) * crop_weights[data.objects.crop]
        objects = ObjectWindows(drawn.rows, drawn.owner, drawn.weights)
        return ScanProblem(objects, weights, grounds, self._ties, data.n_jobs)

    def scanner(self, weights: np.ndarray) -> Scanner:
        return Scanner(*unfolded(self._ties, weights), self._extents)

    def fit(self, data: TrainingSet) -> ScanFit:
        problem, levels = self.problem(data, np.ones(len(data.crops))), self._levels_held()
        solution = solve(problem, Scan.COST.C, Objective.WORST_FRACTION, Scan.TOLERANCE, data.seed)
        keys, drawn = np.unique(solution.support["key"]), self._copies
        background = [
            self.samples(levels[index][0], levels[index][1].windows(y, x, np.zeros(len(y))))
            for index, y, x in problem.windows_of(keys)
        ]
        samples = Samples.joined([drawn, *background])
        selected = np.append(keys[keys < len(drawn)], np.arange(len(drawn), len(samples)))
        return ScanFit(self.scanner(solution.weights), samples, Fit(solution.weights, solution.gap, selected))

    def candidates(self, scanner: Scanner, crop: int, total: int) -> Windows:
        """The peaks that detection would keep, or fewer if all the crops would have more than `total`."""
        data = self._data
        area = squares_in(data.pyramids[crop], data.shape)
        share = total * area / sum(squares_in(pyramid, data.shape) for pyramid in data.pyramids)
        levels = self._held.get(crop) or self._levels(crop)
        return scanner.peaks(levels, min(Scan.DENSITY * area, share), min(Scan.CROWDED * area, 3 * share))

    def samples(self, crop: int, windows: Windows) -> Samples:
        """The windows as background."""
        shape = self._data.shape
        poses = with_aspect(windows.squares / [1, 1, shape.elongation, shape.elongation, 1], shape.aspect)
        rois = Rois(np.full(len(poses), crop), poses, np.full(len(poses), BACKGROUND))
        return Samples.at(rois, joint_features(self._ties, windows.cells, windows.slots))

    def _hold_levels(self) -> dict[int, list[Level]]:
        data = self._data
        pitches = data.shape.scanned_lengths * CELL / Scan.LENGTH
        counts = np.array([each.width * each.height for each in data.pyramids]) * (pitches**-2).sum()
        order = data.random("held").permutation(len(counts))
        held = np.sort(order[np.cumsum(counts[order]) - counts[order] < Scan.HELD_CELLS]).tolist()
        return dict(zip(held, map_in_threads(self._levels, held, data.n_jobs), strict=True))

    def _levels_held(self) -> list[tuple[int, Level]]:
        return [(crop, level) for crop, levels in self._held.items() for level in levels]

    def _levels(self, crop: int) -> list[Level]:
        return levels_of(
            self._descriptor, self._data.pyramids[crop], self._data.shape.scanned_lengths, self._slots
        )

    def _usual_extents(self, degrees: np.ndarray, slots: np.ndarray) -> np.ndarray:
        shape = self._data.shape
        extents = spans(shape.sides(1 / shape.elongation), degrees, shape.roundness)
        totals, counts = np.zeros((self._slots, 2)), np.zeros((self._slots, 1))
        for element in self._data.symmetry.of_window():
            moved_slots = np.argsort(_slot_sources(element, self._slots))[slots]
            np.add.at(totals, moved_slots, extents @ np.abs(element[:2, :2]).T)
            np.add.at(counts, moved_slots, 1)
        # A slot that no copy fell in gets the mean of all.
        return ((totals + totals.sum(axis=0) / counts.sum()) / (counts + 1)).astype(np.float32)


def slot_count(symmetry: Symmetry) -> int:
    """Objects that hardly turn look alike in any window, and more slots would only divide the examples."""
    turn = symmetry.max_rotation if config.CopySettings.TRANSFORMED else 180
    return min(Scan.SLOTS, 1 if turn <= 20 else 2 if turn <= 45 else 4 if turn < 180 else Scan.SLOTS)


def tied_templates(descriptor: EquivariantDescriptor, symmetry: Symmetry, slots: int) -> TiedWeights:
    """A quarter turn or a mirror takes each slot's template to another's. Each has its bias last."""
    permutations = [
        nested(_slot_sources(element, slots), joined(descriptor.permutation(element, WINDOW), np.arange(1)))
        for element in symmetry.of_window()
    ]
    return TiedWeights(permutations, slots)


def _slot_sources(element: np.ndarray, slots: int) -> np.ndarray:
    return direction_sources(element, (np.arange(slots) + 0.5) * 180 / slots, signed=False)


def squares_around(poses: np.ndarray, shape: Shape) -> np.ndarray:
    """The upright box of the right window for each pose."""
    return upright(with_aspect(poses, 1.0) * [1, 1, shape.elongation, shape.elongation, 0], 1.0)


def wrong_windows(data: TrainingSet, crop: int, level: Level) -> np.ndarray:
    """Which windows of a level are known to be background."""
    objects, pyramid, done = data.objects[data.objects.crop == crop], data.pyramids[crop], data.done[crop]
    windows = WindowGrid(level, pyramid)
    is_wrong = np.ones(level.slots.shape, bool) if done is None else windows.centred_in(done)
    is_wrong &= ~windows.overlapping(
        squares_around(objects.poses[objects.whole], data.shape), Objective.WRONG
    )
    is_wrong &= ~windows.overlapping(objects.xyxy[~objects.whole], Objective.WRONG / 2)
    is_wrong &= ~windows.overlapping(data.ignored[crop], Objective.IGNORED_SHARE, of_smaller=True)
    return is_wrong


class WindowGrid:
    """The squares of a level's windows, clipped to the image. Their overlaps are products of two lines."""

    def __init__(self, level: Level, pyramid: Pyramid) -> None:
        self._pyramid, self._middles = pyramid, level.middles()
        half = level.length / 2 * np.array([[-1], [1]])
        self._spans = [
            (middles + half).clip(0, end)
            for middles, end in zip(self._middles, (pyramid.width, pyramid.height), strict=True)
        ]

    def overlapping(self, xyxy: np.ndarray, least: float, of_smaller: bool = False) -> np.ndarray:
        """Whether each overlaps any of the boxes by so much of their union, or of the smaller of the two."""
        (lefts, rights), (tops, bottoms) = self._spans
        overlaps = np.zeros((len(tops), len(lefts)), bool)
        for left, top, right, bottom in self._pyramid.clipped(xyxy).tolist():
            columns = slice(rights.searchsorted(left, "right"), lefts.searchsorted(right))
            rows = slice(bottoms.searchsorted(top, "right"), tops.searchsorted(bottom))
            across = np.minimum(rights[columns], right) - np.maximum(lefts[columns], left)
            down = np.minimum(bottoms[rows], bottom) - np.maximum(tops[rows], top)
            shared, box = down[:, None] * across, (right - left) * (bottom - top)
            areas = (bottoms[rows] - tops[rows])[:, None] * (rights[columns] - lefts[columns])
            whole = np.minimum(areas, box) if of_smaller else areas + box - shared
            overlaps[rows, columns] |= shared > least * whole
        return overlaps

    def centred_in(self, xyxy: np.ndarray) -> np.ndarray:
        x, y = (spans.mean(axis=0) for spans in self._spans)
        inside = np.zeros((len(y), len(x)), bool)
        for left, top, right, bottom in xyxy.tolist():
            inside[
                y.searchsorted(top) : y.searchsorted(bottom, "right"),
                x.searchsorted(left) : x.searchsorted(right, "right"),
            ] = True
        return inside
