"""Scores of candidates from models that did not train on them."""

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection.stages import patches
from equisvm.detection.stages.lesson import Lesson, Places
from equisvm.detection.stages.samples import Cost, Samples, fit
from equisvm.detection.stages.symmetry import cell_sources

_FOLDS = 4
NEAR_COPY = 0.97
"""The correlation of two aligned patches above which they show one object twice."""


class Folds:
    """Whole images are held out where there are several, since objects of one image share its light."""

    def __init__(self, lesson: Lesson) -> None:
        self._objects = lesson.objects
        self._of_object = _assign(lesson)
        twins = _near_copies(lesson)
        self._trained = [~twins[self._of_object == fold].any(axis=0) for fold in np.unique(self._of_object)]

    @property
    def can_hold_out(self) -> bool:
        """Whether objects remain to train on, whichever fold and its near copies are taken away."""
        return all((trained & self._objects.whole).any() for trained in self._trained)

    def margins(self, lesson: Lesson, samples: Samples, cost: Cost) -> np.ndarray:
        """For each sample, the margin from a fit to those outside its fold, if anything can be held out."""
        if not self.can_hold_out:
            return samples.rows @ fit(lesson, samples, cost).weights
        of_sample = self._fold_of(samples.places)

        def held_out(fold: int) -> np.ndarray:
            used = np.where(
                samples.owner >= 0, self._trained[fold][np.maximum(samples.owner, 0)], of_sample != fold
            )
            return samples.rows @ fit(lesson, samples, cost, used).weights

        by_fold = np.array(list(map_in_threads(held_out, range(len(self._trained)), lesson.n_jobs)))
        return by_fold[of_sample, np.arange(len(samples))]

    def _fold_of(self, places: Places) -> np.ndarray:
        """A place goes with the nearest object of its scene."""
        folds = places.scene % len(self._trained)
        for scene in np.unique(self._objects.scene):
            rows, known = places.scene == scene, self._objects.scene == scene
            offsets = places.poses[rows, None, :2] - self._objects.poses[known, :2]
            folds[rows] = self._of_object[known][(offsets**2).sum(axis=2).argmin(axis=1)]
        return folds


def _assign(lesson: Lesson) -> np.ndarray:
    scene = lesson.objects.scene
    counts = np.bincount(scene)
    if counts.max() > 0.8 * len(scene):
        # One image holds nearly all: cut it into strips.
        ranks = np.argsort(np.lexsort((lesson.objects.poses[:, 0], scene)))
        return ranks * min(_FOLDS, len(scene)) // len(scene)
    filled, of_scene = np.zeros(_FOLDS, int), np.zeros(len(counts), int)
    for index in np.argsort(-counts, kind="stable"):
        of_scene[index] = filled.argmin()
        filled[of_scene[index]] += counts[index]
    return of_scene[scene]


def _near_copies(lesson: Lesson) -> np.ndarray:
    """(n, n): whether two objects, with what lies around them, look all but the same, however they lie."""
    objects = lesson.objects
    grey = lesson.look(
        Places(objects.scene, objects.poses, np.arange(len(objects.scene))), patches.Patches.grey
    )
    looks = patches.flat(grey - grey.mean(axis=(1, 2), keepdims=True))
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + np.float32(1e-6)
    twins = np.eye(len(looks), dtype=bool)
    for element in lesson.symmetry.of_patch():
        twins |= looks @ looks[:, cell_sources(element, *grey.shape[1:])].T > NEAR_COPY
    return twins
