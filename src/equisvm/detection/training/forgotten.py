"""Objects that nobody labelled: places left as background that score as the labelled objects do."""

import numpy as np

from equisvm.detection.config import Forgotten
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.stages.calibrate import Calibration, HeldOut
from equisvm.detection.table import best_first


def suspects(held_out: HeldOut, calibration: Calibration) -> HeldOut:
    """The likeliest first. Forgotten labels raise the calibrated threshold, so labelled objects bound it."""
    low, high = (_labelled_margin(held_out, percentile) for percentile in Forgotten.PERCENTILES)
    bar = max(min(calibration.threshold, high), low, Forgotten.LEAST_MARGIN)
    return _above(held_out, bar)[: Forgotten.MOST_SHOWN]


def excuse(data: TrainingSet, held_out: HeldOut) -> TrainingSet:
    """The training set without the background that may well be objects."""
    bar = _labelled_margin(held_out, Forgotten.EXCUSED_PERCENTILE) - Forgotten.EXCUSED_BELOW
    found = _above(held_out, min(bar, Forgotten.ALWAYS_EXCUSED))
    found = found[: Forgotten.MOST_EXCUSED_EACH * len(data.objects)]
    return data.ignoring(found.crop, found.xyxy)


def _labelled_margin(held_out: HeldOut, percentile: float) -> float:
    margins = held_out.margins[held_out.correct]
    return float(np.percentile(margins, percentile)) if len(margins) else 0.0


def _above(held_out: HeldOut, bar: float) -> HeldOut:
    found = held_out[held_out.alone & (held_out.margins >= bar)]
    return found[best_first(found.margins)]
