"""Turning margins into scores for which a half is the right threshold."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.stages.trial import Trial

_USUAL_THRESHOLD, _THRESHOLD_SPREAD = 0.0, 0.15
_USUAL_SLOPE, _LOG_SLOPE_SPREAD = 6.0, 0.3
"""The prior, which matters only while the held-out objects are few."""


@dataclass(frozen=True)
class Calibration:
    threshold: float = _USUAL_THRESHOLD
    slope: float = _USUAL_SLOPE

    def scores(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, self.slope * (self.threshold - margins.astype(float))))


def calibrate(trial: Trial) -> Calibration:
    """Platt's sigmoid: the likeliest on a grid, which has no way to diverge when the classes are apart."""
    near = trial[trial.margins > -1.5]
    signs = np.where(near.correct, 1, -1)
    thresholds, slopes = np.linspace(-1.2, 1.0, 111), np.geomspace(2, 16, 13)
    losses = np.array(
        [
            np.logaddexp(0, slope * signs * (thresholds[:, None] - near.margins)).sum(axis=1)
            for slope in slopes
        ]
    )
    losses += 0.5 * ((thresholds - _USUAL_THRESHOLD) / _THRESHOLD_SPREAD) ** 2
    losses += 0.5 * (np.log(slopes / _USUAL_SLOPE)[:, None] / _LOG_SLOPE_SPREAD) ** 2
    slope, threshold = np.unravel_index(losses.argmin(), losses.shape)
    return Calibration(float(thresholds[threshold]), float(slopes[slope]))
