"""How large the plots are."""

import math

import numpy as np

from equisvm.counting.config import PLOTS, Size
from equisvm.counting.forecast import forecast
from equisvm.counting.frame import Frame
from equisvm.counting.sampling import chances, weights_of
from equisvm.counting.survey import Survey


def default_frame(survey: Survey) -> Frame:
    """The largest plots that can be checked at a glance, and of which 30 are a small part of the survey."""
    length = usual_length(survey)
    visible = min(Size.LENGTHS * length, max(Size.ON_A_SCREEN, 4 * length)) or Size.UNKNOWN
    least = max(Size.LEAST, length / 2)
    side = min(visible, math.sqrt(survey.pixels.sum() * Size.SHARE / PLOTS))
    while True:
        # Cells divide their image evenly, which leaves no slivers.
        frame = Frame(survey, -(-survey.sizes // np.ceil(survey.sizes / max(side, least)).astype(int)))
        excess = _excess(frame)
        if excess <= 1 or side <= least:
            return frame
        side = min(side, frame.steps.max()) * min(0.95, excess**-0.5)


def usual_length(survey: Survey) -> float:
    """In pixels, or 0 if the detections do not tell."""
    lengths = survey.found.lengths[survey.is_detected] if survey.is_detected.any() else survey.found.lengths
    return float(np.median(lengths)) if len(lengths) else 0.0


def _excess(frame: Frame) -> float:
    """How many times too many objects the drawn plots are expected to hold."""
    forecasts = [forecast(frame, label) for label in range(len(frame.survey.classes))]
    objects = np.sum([np.maximum(each.expected, each.detected) for each in forecasts], axis=0)
    drawn = chances(weights_of(frame, forecasts), PLOTS) @ objects
    return drawn / min(PLOTS * Size.OBJECTS, Size.SHARE * max(objects.sum(), PLOTS))
