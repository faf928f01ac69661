"""Pooling the two routes, which err differently: a weighted mean of their chances, and of their boxes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm import boxes
from equisvm.detection import config
from equisvm.detection.geometry.matching import first_come, meeting
from equisvm.detection.stages.calibrate import Calibration, HeldOut, fit_calibration
from equisvm.detection.stages.suppress import Detected
from equisvm.detection.table import best_first


@dataclass(frozen=True)
class Pool:
    templates: Calibration
    heatmap: Calibration
    share: float
    """Of the templates in the mean."""

    def pooled(self, templates: Detected, heatmap: Detected) -> Detected:
        """All are best first. What only one route has found, the other gives no chance."""
        templates = templates[templates.margins > config.PoolSettings.LEAST_MARGIN]
        ours, theirs = self.heatmap.scores(heatmap.margins), self.templates.scores(templates.margins)
        first, second = meeting(heatmap.xyxy, templates.xyxy)
        overlaps = boxes.overlap(heatmap.xyxy[first], templates.xyxy[second])
        order = np.lexsort((second, first))
        order = order[overlaps[order] > config.PoolSettings.SAME]
        twin = first_come(first[order], second[order], len(heatmap))
        both, twin = np.flatnonzero(twin >= 0), twin[twin >= 0]
        xyxy, poses, chances = heatmap.xyxy.copy(), heatmap.poses.copy(), (1 - self.share) * ours
        pull = theirs[twin] / (theirs[twin] + ours[both])
        xyxy[both] += pull[:, None] * (templates.xyxy[twin] - xyxy[both])
        trusted = pull > config.PoolSettings.POSE_PULL
        poses[both[trusted]] = templates.poses[twin[trusted]]
        chances[both] += self.share * theirs[twin]
        alone = np.setdiff1d(np.arange(len(templates)), twin)
        chances = np.append(chances, self.share * theirs[alone]).clip(1e-9, 1 - 1e-9)
        margins = np.log(chances / (1 - chances)) / config.CalibrationSettings.SLOPE
        found = Detected(
            np.vstack([xyxy, templates.xyxy[alone]]), np.vstack([poses, templates.poses[alone]]), margins
        )
        return found[best_first(margins)]


def fit_pool(
    templates: list[Detected],
    heatmap: list[Detected],
    judge: Callable[[list[Detected]], HeldOut],
    objects: int,
) -> Pool:
    """From the held-out detections of each crop. The more objects, the more their verdict counts."""
    pool = Pool(fit_calibration(judge(templates)), fit_calibration(judge(heatmap)), 0.5)
    shares = np.array(config.PoolSettings.SHARES)
    tried = (list(map(replace(pool, share=share).pooled, templates, heatmap)) for share in shares)
    merits = np.array([judge(found).summed_precision for found in tried]) / objects
    votes = np.exp(config.PoolSettings.SHARPNESS * objects**0.5 * (merits - merits.max()))
    return replace(pool, share=float(votes @ shares / votes.sum()))
