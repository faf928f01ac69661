"""Turning margins into scores, so that a half is the threshold that counts held-out objects right."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection import config
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.matching import MIN_OVERLAP, best_overlaps, match, match_points, meeting
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.stages.suppress import Detected
from equisvm.detection.table import Table, best_first


@dataclass(frozen=True)
class Calibration:
    threshold: float = config.CalibrationSettings.THRESHOLD
    slope: float = config.CalibrationSettings.SLOPE

    def scores(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, self.slope * (self.threshold - margins.astype(float))))


@dataclass(frozen=True)
class Plots(Table):
    """The parts of the crops that were searched, if not all of them was."""

    crop: np.ndarray
    xyxy: np.ndarray
    weights: np.ndarray
    """How many such parts each stands for."""

    def weights_at(self, crop: np.ndarray | int, xyxy: np.ndarray) -> np.ndarray:
        inside = coverage.meets(np.tile(centres(xyxy), 2)[:, None], self.xyxy)
        return (inside * (np.reshape(crop, (-1, 1)) == self.crop) * self.weights).max(axis=1)


@dataclass(frozen=True)
class HeldOut(Table):
    """Detections in the training crops, by models that held each place out. Ignored things have none."""

    crop: np.ndarray
    xyxy: np.ndarray
    margins: np.ndarray
    correct: np.ndarray
    alone: np.ndarray
    """Whether it lies clear of every label, of any class."""
    weights: np.ndarray
    """How many detections each stands for."""

    @classmethod
    def of(cls, data: TrainingSet, detections: list[Detected], plots: Plots | None = None) -> "HeldOut":
        """From the detections of each crop, best first."""

        def judged(crop: int, found: Detected) -> "HeldOut":
            xyxy, objects = found.xyxy, data.objects[data.objects.crop == crop]
            correct = match(xyxy, objects.xyxy[~objects.from_point], np.empty((0, 4))).target >= 0
            correct[~correct] = match_points(centres(xyxy[~correct]), objects.xyxy[objects.from_point]) >= 0
            others = data.crops[crop].others
            alone = best_overlaps(xyxy, np.vstack([objects.xyxy, others])) < MIN_OVERLAP / 2
            alone[meeting(np.tile(centres(xyxy), 2), others)[0]] = False
            weights = np.ones(len(xyxy)) if plots is None else plots.weights_at(crop, xyxy)
            table = cls(np.full(len(xyxy), crop), xyxy, found.margins, correct, alone & ~correct, weights)
            return table[(correct | ~data.is_ignored(crop, xyxy)) & (weights > 0)]

        return cls.joined(judged(*each) for each in enumerate(detections))

    @property
    def summed_precision(self) -> float:
        """Over the number of objects, this is the AP."""
        ranked = self[best_first(self.margins)]
        hits = ranked.weights * ranked.correct
        return float(hits @ (np.cumsum(hits) / np.cumsum(ranked.weights)))


def fit_calibration(held_out: HeldOut) -> Calibration:
    """Platt's sigmoid: the likeliest on a grid, which has no way to diverge when the classes are apart."""
    prior, near = config.CalibrationSettings, held_out[held_out.margins > -1.5]
    thresholds, slopes = np.linspace(-1.2, 1.0, 111), np.geomspace(2, 16, 13)
    wrong_by = np.where(near.correct, 1, -1) * (thresholds[:, None] - near.margins)
    losses = np.array([np.logaddexp(0, slope * wrong_by) @ near.weights for slope in slopes])
    losses += 0.5 * ((thresholds - prior.THRESHOLD) / prior.THRESHOLD_SPREAD) ** 2
    losses += 0.5 * (np.log(slopes / prior.SLOPE)[:, None] / prior.LOG_SLOPE_SPREAD) ** 2
    slope, threshold = np.unravel_index(losses.argmin(), losses.shape)
    return Calibration(float(thresholds[threshold]), float(slopes[slope]))


def balanced(held_out: HeldOut, objects: float) -> Calibration:
    """The threshold at which as many are detected as there are, so that misses and false detections cancel.

    The count is smoothed, which puts the threshold in the middle of a gap. It is tied to the likeliest one,
    lest it go a long way down to make up for objects that are never found. Held-out objects share their
    images with those of training, so new ones score lower still, and the more so the worse the model is.
    """
    prior, likeliest = config.CalibrationSettings, fit_calibration(held_out)
    thresholds, near = np.linspace(-1.2, 1.0, 221), held_out[held_out.margins > -1.5]
    counts = np.array(
        [Calibration(each, 1 / prior.SMOOTHING).scores(near.margins) @ near.weights for each in thresholds]
    )
    missed = objects - near.weights @ (
        near.correct & (near.margins >= thresholds[np.abs(counts - objects).argmin()])
    )
    excess = (
        counts
        - objects
        - prior.NEW_LOSS * missed
        - np.dot(prior.STIFFNESS, (1, objects)) * (thresholds - likeliest.threshold)
    )
    return Calibration(float(thresholds[np.abs(excess).argmin()]), likeliest.slope)
