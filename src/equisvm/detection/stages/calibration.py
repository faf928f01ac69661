"""Turning margins into scores for which a half is the right threshold."""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection.stages.decision import decide
from equisvm.detection.stages.lesson import Lesson, Places
from equisvm.detection.stages.rows import Rows

_MATCH = 0.5
_USUAL_THRESHOLD, _THRESHOLD_SPREAD = -0.3, 0.15
_USUAL_SLOPE, _LOG_SLOPE_SPREAD = 6.0, 0.3
"""The prior, which matters only while the held-out objects are few."""


@dataclass(frozen=True)
class Calibration:
    threshold: float = _USUAL_THRESHOLD
    slope: float = _USUAL_SLOPE

    def scores(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, self.slope * (self.threshold - margins.astype(float))))


@dataclass(frozen=True)
class Trial(Rows):
    """The detections in the training scenes, but for those of ignored things."""

    scene: np.ndarray
    xyxy: np.ndarray
    margins: np.ndarray
    correct: np.ndarray
    alone: np.ndarray
    """Whether it lies clear of every label."""


def try_out(lesson: Lesson, candidates: Places, margins: np.ndarray) -> Trial:
    return Trial.joined(
        _try_scene(lesson, scene, candidates.poses[candidates.scene == scene], margins[candidates.scene == scene])
        for scene in range(len(lesson.pyramids))
    )


def calibrate(trial: Trial) -> Calibration:
    """Platt's sigmoid: the likeliest on a grid, which has no way to diverge when the classes are apart."""
    near = trial[trial.margins > -1.5]
    signs = np.where(near.correct, 1, -1)
    thresholds, slopes = np.linspace(-1.2, 1.0, 111), np.geomspace(2, 16, 13)
    losses = np.array([np.logaddexp(0, slope * signs * (thresholds[:, None] - near.margins)).sum(axis=1) for slope in slopes])
    losses += 0.5 * ((thresholds - _USUAL_THRESHOLD) / _THRESHOLD_SPREAD) ** 2
    losses += 0.5 * (np.log(slopes / _USUAL_SLOPE)[:, None] / _LOG_SLOPE_SPREAD) ** 2
    slope, threshold = np.unravel_index(losses.argmin(), losses.shape)
    return Calibration(float(thresholds[threshold]), float(slopes[slope]))


def _try_scene(lesson: Lesson, scene: int, poses: np.ndarray, margins: np.ndarray) -> Trial:
    poses, margins = decide(lesson.pyramids[scene], poses, margins, lesson.shape)
    xyxy = lesson.boxes(scene, poses)
    overlaps = boxes.overlap(xyxy[:, None], lesson.objects.xyxy[lesson.objects.scene == scene])
    correct = np.zeros(len(poses), bool)
    for matches in (overlaps >= np.maximum(overlaps.max(axis=1, keepdims=True, initial=0), _MATCH)).T:
        correct[np.flatnonzero(matches)[:1]] = True
    alone = (overlaps < _MATCH / 2).all(axis=1)
    return Trial(np.full(len(poses), scene), xyxy, margins, correct, alone)[correct | ~lesson.is_ignored(scene, xyxy)]
