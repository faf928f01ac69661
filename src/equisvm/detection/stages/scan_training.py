"""Training the scan: turned copies of the objects against the worst background."""

from dataclasses import replace

import numpy as np

from equisvm import boxes
from equisvm._threads import map_in_threads
from equisvm.detection.stages import cells, copies, patches
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.lesson import BACKGROUND, UNUSED, WRONG, Lesson, Places
from equisvm.detection.stages.poses import spans, upright, with_aspect
from equisvm.detection.stages.samples import BIAS, Cost, Fit, Samples, fit, with_bias
from equisvm.detection.stages.scan import (
    LENGTH,
    QUOTA,
    WINDOW,
    Level,
    Quota,
    Scanner,
    Windows,
    levels_of,
    slots_of,
    squares_in,
)
from equisvm.detection.stages.symmetry import Ties, direction_sources, joined, nested

COST = Cost(C=0.05, object_weight=40.0)
_ROUNDS = 3
_BACKGROUND_A_ROUND = 1500
_MOST_CANDIDATES, _MOST_TRIED = 60_000, 12_000
_HELD_CELLS = 3_000_000
"""The background is searched several times, so this many cells of it are kept described."""


class ScanTraining:
    def __init__(self, lesson: Lesson) -> None:
        self._lesson = lesson
        self._slots = _slot_count(lesson)
        self._ties = Ties(np.array([self._permutation(g) for g in lesson.symmetry.of_window()]), self._slots)
        self._held = self._hold_levels()
        self.copies = copies.in_windows(lesson)
        slots = slots_of(self.copies.cells, self._slots)[:, 0, 0]
        self._extents = self._usual_extents(slots)
        self._objects = Samples.at(
            self.copies.places, self._rows(self.copies.cells, slots), self.copies.shown
        )

    def run(self, lesson: Lesson) -> tuple[Scanner, Samples, Fit]:
        """The lesson may ignore more than the first one did."""
        samples = Samples.joined([self._objects, self._random_background(lesson)])
        solution = fit(lesson, samples, COST)
        for _ in range(_ROUNDS):
            worst = self._worst_background(lesson, self.scanner(solution.weights))
            near = (samples.owner >= 0) | (samples.rows @ solution.weights > -1.3)
            samples = Samples.joined([samples[near], worst])
            solution = fit(lesson, samples, COST)
        return self.scanner(solution.weights), samples, solution

    def scanner(self, weights: np.ndarray) -> Scanner:
        unfolded = self._ties.unfold(weights)
        return Scanner(
            unfolded[:, :-1].reshape(self._slots, WINDOW, WINDOW, -1), unfolded[:, -1] * BIAS, self._extents
        )

    def candidates(self, scanner: Scanner, scene: int) -> Windows:
        """The peaks that detection would keep, or fewer where the scenes hold too many."""
        return self._peaks(scanner, scene, self._quota(_MOST_CANDIDATES))

    def likeliest(self, scanner: Scanner, scene: int) -> Windows:
        return self._peaks(scanner, scene, self._quota(_MOST_TRIED))

    def _quota(self, total: int) -> Quota:
        lesson = self._lesson
        density = total / sum(squares_in(pyramid, lesson.shape) for pyramid in lesson.pyramids)
        return replace(QUOTA, density=min(QUOTA.density, density), crowded=min(QUOTA.crowded, 3 * density))

    def _peaks(self, scanner: Scanner, scene: int, quota: Quota) -> Windows:
        pyramid, shape = self._lesson.pyramids[scene], self._lesson.shape
        levels = self._held.get(scene) or levels_of(pyramid, shape, self._slots)
        return scanner.peaks(levels, squares_in(pyramid, shape), quota)

    def samples(self, lesson: Lesson, scene: int, windows: Windows) -> Samples:
        """Windows as background, or as unused where they hold an object."""
        known = lesson.objects.xyxy[lesson.objects.scene == scene]
        whole = lesson.objects.whole[lesson.objects.scene == scene]
        squares = with_aspect(lesson.objects.poses[lesson.objects.scene == scene][whole], 1.0)
        squares[:, 2:] *= [lesson.shape.elongation] * 2 + [0]
        xyxy = lesson.pyramids[scene].clipped(upright(windows.squares, 1.0))
        taken = np.vstack([lesson.pyramids[scene].clipped(upright(squares, 1.0)), known[~whole]])
        limits = np.where(np.arange(len(taken)) < len(squares), WRONG, WRONG / 2)
        holds = (boxes.overlap(xyxy[:, None], taken) >= limits).any(axis=1) | lesson.is_ignored(scene, xyxy)
        poses = with_aspect(windows.squares / [1, 1, *[lesson.shape.elongation] * 2, 1], lesson.shape.aspect)
        places = Places(np.full(len(windows), scene), poses, np.where(holds, UNUSED, BACKGROUND))
        return Samples.at(places, self._rows(windows.cells, windows.slots))

    def _worst_background(self, lesson: Lesson, scanner: Scanner) -> Samples:
        area = sum(squares_in(lesson.pyramids[scene], lesson.shape) for scene in self._held)
        wanted = _BACKGROUND_A_ROUND + 2 * len(lesson.objects.scene)
        quota = Quota(floor=-1.0, density=3 * wanted / area, crowded=0.0)
        found = list(
            map_in_threads(lambda scene: self._peaks(scanner, scene, quota), self._held, lesson.n_jobs)
        )
        bar = np.sort(np.concatenate([[-1.0], *(windows.scores for windows in found)]))[-wanted:][0]
        samples = Samples.joined(
            self.samples(lesson, scene, windows[windows.scores >= bar])
            for scene, windows in zip(self._held, found, strict=True)
        )
        return samples[samples.owner == BACKGROUND]

    def _random_background(self, lesson: Lesson) -> Samples:
        total = sum(level.slots.size for levels in self._held.values() for level in levels)
        parts = []
        for scene, levels in self._held.items():
            for level in levels:
                count = 1 + _BACKGROUND_A_ROUND * level.slots.size // total
                y, x = lesson.rng.integers(level.slots.shape, size=(count, 2)).T
                parts.append(self.samples(lesson, scene, level.windows(y, x, np.zeros(count))))
        return Samples.joined(parts)

    def _hold_levels(self) -> dict[int, list[Level]]:
        lesson = self._lesson
        pitches = lesson.shape.scanned_sizes * lesson.shape.elongation * CELL / LENGTH
        counts = np.array([each.width * each.height for each in lesson.pyramids]) * (pitches**-2).sum()
        order = lesson.rng.permutation(len(counts))
        held = np.sort(order[np.cumsum(counts[order]) - counts[order] < _HELD_CELLS]).tolist()

        def levels(scene: int) -> list[Level]:
            return levels_of(lesson.pyramids[scene], lesson.shape, self._slots)

        return dict(zip(held, map_in_threads(levels, held, lesson.n_jobs), strict=True))

    def _rows(self, windows: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return self._ties.fold(with_bias(patches.flat(windows)), slots)

    def _permutation(self, element: np.ndarray) -> np.ndarray:
        within = joined(cells.permutation(element, WINDOW, WINDOW, self._lesson.channels), np.arange(1))
        return nested(self._slot_sources(element), within)

    def _slot_sources(self, element: np.ndarray) -> np.ndarray:
        return direction_sources(element, (np.arange(self._slots) + 0.5) * 180 / self._slots, signed=False)

    def _usual_extents(self, slots: np.ndarray) -> np.ndarray:
        shape = self._lesson.shape
        own = spans(shape.sides(1 / shape.elongation), self.copies.degrees, shape.roundness)
        totals, counts = np.zeros((self._slots, 2)), np.zeros((self._slots, 1))
        for element in self._lesson.symmetry.of_window():
            moved_slots = np.argsort(self._slot_sources(element))[slots]
            np.add.at(totals, moved_slots, own @ np.abs(element[:2, :2]).T)
            np.add.at(counts, moved_slots, 1)
        # A slot that no copy fell in gets the mean of all.
        return ((totals + totals.sum(axis=0) / counts.sum()) / (counts + 1)).astype(np.float32)


def _slot_count(lesson: Lesson) -> int:
    """Objects that hardly turn look alike in any window, and more slots would only divide the examples."""
    turn = lesson.symmetry.max_rotation
    if not lesson.recipe.transformed:
        return lesson.recipe.slots
    return min(lesson.recipe.slots, 1 if turn <= 20 else 2 if turn <= 45 else 4 if turn < 180 else 180)
