"""Objects that nobody labelled: places left as background that score as the labelled objects do."""

import numpy as np

from equisvm.detection.stages.calibration import Calibration
from equisvm.detection.stages.lesson import Lesson
from equisvm.detection.stages.report import Suspect
from equisvm.detection.stages.trial import Trial

_MOST_SUSPECTS = 24
_SUSPECT_PERCENTILES, _LEAST_SUSPECT = (35, 70), -0.3
_EXCUSED_PERCENTILE, _EXCUSED_BELOW = 25, 0.3
_ALWAYS_EXCUSED = -0.2
_MOST_EXCUSED_EACH = 20


def suspects(trial: Trial, calibration: Calibration) -> tuple[Suspect, ...]:
    """The likeliest first. Forgotten labels raise the calibrated threshold, so labelled objects bound it."""
    low, high = (_labelled_margin(trial, percentile) for percentile in _SUSPECT_PERCENTILES)
    found = _above(trial, max(min(calibration.threshold, high), low, _LEAST_SUSPECT))[:_MOST_SUSPECTS]
    scores = calibration.scores(found.margins).tolist()
    return tuple(map(Suspect, found.scene.tolist(), map(tuple, found.xyxy.tolist()), scores))


def excuse(lesson: Lesson, trial: Trial) -> Lesson:
    """The lesson without the background that may well be objects."""
    bar = min(_labelled_margin(trial, _EXCUSED_PERCENTILE) - _EXCUSED_BELOW, _ALWAYS_EXCUSED)
    found = _above(trial, bar)[: _MOST_EXCUSED_EACH * len(lesson.objects.scene)]
    return lesson.ignoring(found.scene, found.xyxy)


def _labelled_margin(trial: Trial, percentile: float) -> float:
    return float(np.percentile(trial.margins[trial.correct], percentile)) if trial.correct.any() else 0.0


def _above(trial: Trial, bar: float) -> Trial:
    found = trial[trial.alone & (trial.margins >= bar)]
    return found[np.argsort(-found.margins, kind="stable")]
