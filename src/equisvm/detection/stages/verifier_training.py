"""Training the verifier: copies of the objects against the scan's false candidates."""

import numpy as np

from equisvm import transforms
from equisvm._threads import map_in_threads
from equisvm.detection.stages import copies, patches
from equisvm.detection.stages.appearance import Appearance
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.lesson import BACKGROUND, Lesson, Places
from equisvm.detection.stages.patches import Patches
from equisvm.detection.stages.poses import frames
from equisvm.detection.stages.samples import Cost, Samples, with_bias
from equisvm.detection.stages.symmetry import Ties, cell_centres, joined

COST = Cost(C=0.01, object_weight=6.0)
_COPIES, _MOST_EACH = 1600, 64
_ERRORS = (6.0, 1.08, 0.06)
_NEAR_MISSES = 1500
_PASTED_SHARE = 0.25
_MISS = (90.0, 1.7, 0.9)
HOOK0 = None
HOOK = None
MISS2 = None


class VerifierTraining:
    def __init__(self, lesson: Lesson) -> None:
        self._lesson = lesson
        elements = lesson.symmetry.of_patch()
        examples = self.patches(copies.draw(lesson, copies.jitter(*_ERRORS), 200, 8))
        self.appearance = Appearance.learn(examples, elements, lesson.rng)
        grid = (*lesson.shape.patch_cells, lesson.channels)
        orders = [joined(self.appearance.permutation(elements, g, *grid), np.arange(1)) for g in range(len(elements))]
        self.ties = Ties(np.array(orders))

    def samples(self, candidates: Places) -> Samples:
        """The candidates first, then the copies, then poses that just miss an object."""
        lesson = self._lesson
        near = copies.draw(lesson, copies.jitter(*_MISS), _NEAR_MISSES, 4 * _MOST_EACH)
        if MISS2: near = Places.joined([near, copies.draw(lesson, copies.jitter(*MISS2), _NEAR_MISSES, 4 * _MOST_EACH)])
        near = lesson.judge(near.scene, near.poses)
        return Samples.joined([self._seen(candidates), self._copies(candidates), self._seen(near[near.owner == BACKGROUND])])

    def patches(self, places: Places) -> Patches:
        lesson = self._lesson
        order = np.argsort(places.scene, kind="stable")
        parts = (
            patches.along(lesson.pyramids[scene], places.poses[places.scene == scene], lesson.shape)
            for scene in np.unique(places.scene)
        )
        return Patches.joined(parts)[np.argsort(order)]

    def _rows(self, seen: Patches) -> np.ndarray:
        return self.ties.fold(with_bias(self.appearance.describe(seen)))

    def _seen(self, places: Places) -> Samples:
        lesson = self._lesson
        rows = lesson.each(lambda pyramid, rows: self._rows(patches.along(pyramid, places.poses[rows], lesson.shape)), places.scene)
        return Samples.at(places, rows)

    def _copies(self, candidates: Places) -> Samples:
        lesson, shape, rng = self._lesson, self._lesson.shape, self._lesson.rng
        places = copies.draw(lesson, copies.jitter(*_ERRORS), _COPIES, _MOST_EACH)
        seen = self.patches(places)
        if HOOK0: HOOK0(lesson, places, seen, self._object_mask())
        background = candidates[candidates.owner == BACKGROUND]
        if len(background) and lesson.recipe.transformed:
            pasted = np.flatnonzero(rng.random(len(places)) < _PASTED_SHARE)
            behind = background[rng.integers(len(background), size=len(pasted))]
            behind.poses[:, 4] += rng.uniform(0, 360, len(behind))
            mask = self._object_mask()
            seen.planes[pasted] = mask * seen.planes[pasted] + (1 - mask) * self.patches(behind).planes
        if HOOK: HOOK(lesson, places, seen)
        shown, share = copies.borders(lesson, len(places), *shape.patch_cells, np.array([[*shape.sides_in_patch / CELL, 0]]))
        seen.shown[:] &= shown
        rows = map_in_threads(lambda chunk: self._rows(seen[chunk]), patches.chunks(len(seen)), lesson.n_jobs)
        return Samples.at(places, np.vstack(list(rows)), share)

    def _object_mask(self) -> np.ndarray:
        shape = self._lesson.shape
        points = np.abs(cell_centres(*np.array(shape.patch_cells) * CELL))
        beyond = (points - shape.sides_in_patch / 2).max(axis=-1)
        return np.clip((3.0 - beyond) / 2.5, 0, 1).astype(np.float32)
