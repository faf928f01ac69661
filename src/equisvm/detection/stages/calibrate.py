"""Turning margins into scores for which a half is the right threshold, by what held-out objects show."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection import config
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.geometry.matching import MIN_OVERLAP, best_overlaps, match
from equisvm.detection.stages.suppress import Scored
from equisvm.detection.table import Table


@dataclass(frozen=True)
class Calibration:
    threshold: float = config.Calibration.THRESHOLD
    slope: float = config.Calibration.SLOPE

    def scores(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, self.slope * (self.threshold - margins.astype(float))))


@dataclass(frozen=True)
class HeldOut(Table):
    """Detections in the training crops by models that held each place out. Ignored things have none."""

    crop: np.ndarray
    xyxy: np.ndarray
    margins: np.ndarray
    correct: np.ndarray
    alone: np.ndarray
    """Whether it lies clear of every label."""

    @classmethod
    def of(cls, data: TrainingSet, detections: list[Scored]) -> "HeldOut":
        """From the detections of each crop, best first."""

        def judged(crop: int, found: Scored) -> "HeldOut":
            xyxy, objects = data.boxes(crop, found.poses), data.objects.xyxy[data.objects.crop == crop]
            correct = match(xyxy, objects, np.empty((0, 4))).target >= 0
            alone = best_overlaps(xyxy, objects) < MIN_OVERLAP / 2
            table = cls(np.full(len(xyxy), crop), xyxy, found.margins, correct, alone)
            return table[correct | ~data.is_ignored(crop, xyxy)]

        return cls.joined(judged(*each) for each in enumerate(detections))


def fit_calibration(held_out: HeldOut) -> Calibration:
    """Platt's sigmoid: the likeliest on a grid, which has no way to diverge when the classes are apart."""
    prior, near = config.Calibration, held_out[held_out.margins > -1.5]
    thresholds, slopes = np.linspace(-1.2, 1.0, 111), np.geomspace(2, 16, 13)
    wrong_by = np.where(near.correct, 1, -1) * (thresholds[:, None] - near.margins)
    losses = np.array([np.logaddexp(0, slope * wrong_by).sum(axis=1) for slope in slopes])
    losses += 0.5 * ((thresholds - prior.THRESHOLD) / prior.THRESHOLD_SPREAD) ** 2
    losses += 0.5 * (np.log(slopes / prior.SLOPE)[:, None] / prior.LOG_SLOPE_SPREAD) ** 2
    slope, threshold = np.unravel_index(losses.argmin(), losses.shape)
    return Calibration(float(thresholds[threshold]), float(slopes[slope]))
