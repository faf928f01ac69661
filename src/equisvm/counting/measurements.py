"""The measurements of the detections that are fit to be averaged."""

from dataclasses import replace

import numpy as np

from equisvm.counting.survey import Survey
from equisvm.files.fields import IS_CUT

_NOT_OF_THE_OBJECT = (IS_CUT, "depth_um", "time_s")
_SIZES = ("area", "perimeter", "major_axis", "minor_axis", "roundness")
_UNITS = ("m", "m2", "um", "um2")


def measurements_of(survey: Survey) -> dict[str, np.ndarray]:
    """For each row of `survey.found`. NaN for a weak candidate, and for an object that the frame cuts."""
    found = survey.found
    is_whole = survey.is_detected & ~is_cut(survey)
    names = [name for name in found.measures if name not in _NOT_OF_THE_OBJECT]
    # Sizes in pixels cannot be compared between images of different scales.
    if survey.scales is not None and np.ptp(survey.scales) > 0.01 * survey.scales.max():
        names = without_twins(names)
    return {name: np.where(is_whole, found.measures[name], np.nan) for name in names}


def without_sizes(survey: Survey, classes: list[str]) -> Survey:
    """Of these classes. A model that learned them from clicks gives boxes whose size it never measured."""
    found = survey.found
    is_unsized = np.isin(survey.classes, classes)[found.label]
    measures = {
        name: np.where(is_unsized, np.nan, values) if name.startswith(_SIZES) else values
        for name, values in found.measures.items()
    }
    kept = {name: values for name, values in measures.items() if np.isfinite(values).any()}
    return replace(survey, found=replace(found, measures=kept))


def varies(values: np.ndarray) -> bool:
    """A size that is the same for all objects was not measured, but given to the boxes around clicks."""
    known = values[np.isfinite(values)]
    return len(known) > 1 and bool(np.ptp(known) > 1e-3 * np.abs(known).max())


def is_cut(survey: Survey) -> np.ndarray:
    """As it was measured, or else by whether the box reaches the frame."""
    found = survey.found
    if IS_CUT in found.measures:
        return found.measures[IS_CUT] > 0
    return ((found.xyxy[:, :2] <= 0) | (found.xyxy[:, 2:] >= survey.sizes[found.image])).any(axis=1)


def without_twins(names: list[str]) -> list[str]:
    """A size in pixels is left out where it is also given in units."""
    return [name for name in names if not any(f"{name}_{unit}" in names for unit in _UNITS)]
