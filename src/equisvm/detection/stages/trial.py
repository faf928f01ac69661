"""The detector at work in its own training scenes, with margins from models that held each place out."""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection.stages.decision import decide
from equisvm.detection.stages.lesson import Lesson, Places
from equisvm.detection.stages.rows import Rows

_MATCH = 0.5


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
        _try_scene(
            lesson, scene, candidates.poses[candidates.scene == scene], margins[candidates.scene == scene]
        )
        for scene in range(len(lesson.pyramids))
    )


def _try_scene(lesson: Lesson, scene: int, poses: np.ndarray, margins: np.ndarray) -> Trial:
    poses, margins = decide(lesson.pyramids[scene], poses, margins, lesson.shape)
    xyxy = lesson.boxes(scene, poses)
    overlaps = boxes.overlap(xyxy[:, None], lesson.objects.xyxy[lesson.objects.scene == scene])
    correct = np.zeros(len(poses), bool)
    for matches in (overlaps >= np.maximum(overlaps.max(axis=1, keepdims=True, initial=0), _MATCH)).T:
        correct[np.flatnonzero(matches)[:1]] = True
    alone = (overlaps < _MATCH / 2).all(axis=1)
    trial = Trial(np.full(len(poses), scene), xyxy, margins, correct, np.asarray(alone))
    return trial[correct | ~lesson.is_ignored(scene, xyxy)]
