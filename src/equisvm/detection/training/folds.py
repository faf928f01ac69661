"""Scores of candidates from models that did not train on them."""

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection.config import Cost, Objective
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.geometry.symmetry import cell_sources
from equisvm.detection.table import best_first, chunks, flat
from equisvm.detection.training.objective import Fit, Samples, fit


class Folds:
    """Whole images are held out where there are enough, since objects of one image share its light."""

    def __init__(self, data: TrainingSet, in_strips: bool = False) -> None:
        """Strips are of equal counts, whatever the images hold."""
        from scipy.spatial import KDTree

        self._of_object = _assign(data, in_strips)
        rows = {
            crop: np.flatnonzero(data.objects.crop == crop) for crop in np.unique(data.objects.crop).tolist()
        }
        self._trees = {crop: (own, KDTree(data.objects.poses[own, :2])) for crop, own in rows.items()}
        self._trained = ~_near_copies(data, self._of_object)
        self.can_hold_out = bool((self._trained & data.objects.whole).any(axis=1).all())
        """Whether objects remain to train on, whichever fold and its near copies are taken away."""

    def __len__(self) -> int:
        return len(self._trained)

    def at(self, crop: int, points: np.ndarray) -> np.ndarray:
        """A place goes with the nearest object of its crop."""
        if crop not in self._trees:
            return np.full(len(points), crop % len(self))
        rows, tree = self._trees[crop]
        return self._of_object[rows[tree.query(points)[1]]]

    def present_in(self, crop: int) -> list[int]:
        if crop not in self._trees:
            return [crop % len(self)]
        return np.unique(self._of_object[self._trees[crop][0]]).tolist()

    def of(self, rois: Rois) -> np.ndarray:
        folds = np.zeros(len(rois), int)
        for crop in np.unique(rois.crop).tolist():
            folds[rois.crop == crop] = self.at(crop, rois.poses[rois.crop == crop, :2])
        return folds

    @property
    def training_objects(self) -> np.ndarray:
        """(folds, objects): whether the model that holds out each fold may learn from each."""
        return self._trained | (not self.can_hold_out)

    def training_places(self, crop: int, points: np.ndarray) -> np.ndarray:
        """The same (folds, n) for places, which are left out with the nearest object."""
        if crop not in self._trees:
            return (self.at(crop, points) != np.arange(len(self))[:, None]) | (not self.can_hold_out)
        rows, tree = self._trees[crop]
        return self.training_objects[:, rows[tree.query(points)[1]]]

    def training_rows(self, rois: Rois) -> np.ndarray:
        """(folds, n): whether the model that holds out each fold may learn from each pose."""
        others = self.of(rois) != np.arange(len(self))[:, None]
        return np.where(rois.owner >= 0, self._trained[:, np.maximum(rois.owner, 0)], others)

    def fits(self, data: TrainingSet, samples: Samples, cost: Cost, start: Fit | None = None) -> list[Fit]:
        """For each fold, a fit to the samples outside it, if anything can be held out."""
        if not self.can_hold_out:
            return [fit(data, samples, cost, None, start)] * len(self)
        without = map_in_threads(
            lambda used: fit(data, samples, cost, used, start), self.training_rows(samples), data.n_jobs
        )
        return list(without)

    def margins(self, samples: Samples, fits: list[Fit]) -> np.ndarray:
        """Of each sample, from the fit that held it out."""
        by_fold = samples.rows @ np.column_stack([each.weights for each in fits])
        return by_fold[np.arange(len(samples)), self.of(samples)]


def _assign(data: TrainingSet, in_strips: bool) -> np.ndarray:
    crop = data.objects.crop
    counts = np.bincount(crop)
    if in_strips or counts.max() > 0.8 * len(crop) or np.count_nonzero(counts) < Objective.FOLDS:
        ranks = np.argsort(np.lexsort((data.objects.poses[:, 0], crop)))
        return ranks * min(Objective.FOLDS, len(crop)) // len(crop)
    filled, of_crop = np.zeros(Objective.FOLDS, int), np.zeros(len(counts), int)
    for index in best_first(counts):
        of_crop[index] = filled.argmin()
        filled[of_crop[index]] += counts[index]
    return of_crop[crop]


def _near_copies(data: TrainingSet, fold: np.ndarray) -> np.ndarray:
    """(folds, n): whether an object, with what lies around it, looks all but the same as one in a fold."""
    grey = data.look(Rois(data.objects.crop, data.objects.poses, np.arange(len(fold))), Patches.grey)
    looks = flat(grey - grey.mean(axis=(1, 2), keepdims=True))
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + np.float32(1e-6)
    twins = fold == np.arange(fold.max() + 1)[:, None]
    for element in data.symmetry.of_patch():
        turned = looks[:, cell_sources(element, *grey.shape[1:])]
        for chunk in chunks(len(looks), 1024):
            ours, theirs = np.nonzero(looks[chunk] @ turned.T > Objective.NEAR_COPY)
            twins[fold[chunk][ours], theirs] = True
    return twins
