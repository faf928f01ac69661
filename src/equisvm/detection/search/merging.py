"""One list of detections from the tiles of an image."""

import numpy as np

from equisvm.detection import coverage
from equisvm.detection.detections import Detections
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan
from equisvm.detection.search.tile import CANDIDATE, TileResult
from equisvm.detection.stages.suppression import suppress
from equisvm.detection.tiles import centres

_OVERLAP_BETWEEN_CLASSES = 0.6
"""More than this is one object under two names. Less may be one object on another."""


def merge(model: Model, plan: Plan, results: list[TileResult]) -> Detections:
    found = np.concatenate([np.empty(0, CANDIDATE), *(result.candidates for result in results)])
    found = found[np.argsort(-found["score"], kind="stable")]
    found = _without_twins(found)
    if len(model.classes) > 1:
        found = _one_class_an_object(found)
    found = found[coverage.covered(plan.regions, centres(found["xyxy"]))]
    return Detections(
        found["xyxy"].clip(0, (plan.width, plan.height) * 2),
        found["score"].copy(),
        np.array(list(model.classes))[found["label"]],
        found["oriented"].copy() if model.options.oriented else None,
    )


def _without_twins(found: np.ndarray) -> np.ndarray:
    """An object near a seam is found from both sides."""
    kept = ~found["near_seam"]
    for label in np.unique(found["label"][~kept]):
        rows = np.flatnonzero(found["near_seam"] & (found["label"] == label))
        kept[rows[suppress(found["oriented"][rows], found["score"][rows])]] = True
    return found[kept]


def _one_class_an_object(found: np.ndarray) -> np.ndarray:
    kept = suppress(found["oriented"].copy(), found["score"].copy(), max_overlap=_OVERLAP_BETWEEN_CLASSES)
    return found[np.sort(kept)]
