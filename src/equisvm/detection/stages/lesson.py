"""The scenes and objects that every stage learns from, and what each place in them is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equisvm import boxes
from equisvm._threads import map_in_threads
from equisvm.detection.stages.objects import Objects
from equisvm.detection.stages.patches import Patches, along, chunks
from equisvm.detection.stages.poses import upright
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.recipe import Recipe
from equisvm.detection.stages.rows import Rows
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.suppression import rotated_overlaps
from equisvm.detection.stages.symmetry import Symmetry

BACKGROUND, UNUSED = -1, -2
WRONG, RIGHT = 0.4, 0.6
"""Overlaps. A box between them is too near to the usual bar of a half to teach anything."""
_IGNORED_SHARE = 0.3


@dataclass(frozen=True)
class Places(Rows):
    scene: np.ndarray
    poses: np.ndarray
    owner: np.ndarray
    """The object that each is a copy of, or BACKGROUND, or UNUSED."""


@dataclass(frozen=True)
class Lesson:
    pyramids: list[Pyramid]
    objects: Objects
    symmetry: Symmetry
    recipe: Recipe
    rng: np.random.Generator
    n_jobs: int | None
    seed: int

    @property
    def shape(self) -> Shape:
        return self.objects.shape

    @property
    def channels(self) -> int:
        return self.pyramids[0].channels

    def each(self, function: Callable[[Pyramid, np.ndarray], np.ndarray], scene: np.ndarray) -> np.ndarray:
        """Call `function(pyramid, indices)` on chunks of each scene's rows, and keep the rows' order."""
        groups = [np.flatnonzero(scene == index) for index in np.unique(scene)]
        jobs = [
            (self.pyramids[scene[rows[0]]], rows[chunk]) for rows in groups for chunk in chunks(len(rows))
        ]
        jobs = jobs or [(self.pyramids[0], np.empty(0, int))]
        results = None
        for (_, rows), part in zip(
            jobs, map_in_threads(lambda job: function(*job), jobs, self.n_jobs), strict=True
        ):
            if results is None:
                results = np.empty((len(scene), *part.shape[1:]), part.dtype)
            results[rows] = part
        assert results is not None
        return results

    def look(self, places: Places, describe: Callable[[Patches], np.ndarray]) -> np.ndarray:
        """Describe the patch that lies along each place."""
        return self.each(
            lambda pyramid, rows: describe(along(pyramid, places.poses[rows], self.shape)), places.scene
        )

    def ignoring(self, scene: np.ndarray, xyxy: np.ndarray) -> Self:
        ignored = [np.vstack([own, xyxy[scene == index]]) for index, own in enumerate(self.objects.ignored)]
        return replace(self, objects=replace(self.objects, ignored=ignored))

    def judge(self, scene: np.ndarray, poses: np.ndarray) -> Places:
        """Which object each pose has found, if any."""
        owner = np.full(len(scene), BACKGROUND)
        for index in np.unique(scene):
            rows, known = np.flatnonzero(scene == index), np.flatnonzero(self.objects.scene == index)
            xyxy = self.boxes(index, poses[rows])
            if len(known):
                overlaps = boxes.overlap(xyxy[:, None], self.objects.xyxy[known])
                if self.shape.is_long:
                    # The upright boxes of neighbours in a slanting row overlap, though they do not.
                    whole = self.objects.whole[known]
                    overlaps[:, whole] = rotated_overlaps(poses[rows], self.objects.poses[known[whole]])
                best = overlaps.max(axis=1)
                found = np.where(best >= RIGHT, known[overlaps.argmax(axis=1)], UNUSED)
                owner[rows] = np.where(best < WRONG, BACKGROUND, found)
            owner[rows[(owner[rows] == BACKGROUND) & self.is_ignored(index, xyxy)]] = UNUSED
        return Places(scene, poses, owner)

    def boxes(self, scene: int, poses: np.ndarray) -> np.ndarray:
        return self.pyramids[scene].clipped(upright(poses, self.shape.roundness))

    def is_ignored(self, scene: int, xyxy: np.ndarray) -> np.ndarray:
        ignored = self.objects.ignored[scene]
        smaller = np.minimum(boxes.area(xyxy)[:, None], boxes.area(ignored))
        return (boxes.shared_area(xyxy[:, None], ignored) > _IGNORED_SHARE * smaller).any(axis=1)
