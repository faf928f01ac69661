"""Searching one tile, which is the unit of work of a thread or a worker, and joining tiles at their seams."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import Suppression
from equisvm.detection.detections import Detections
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.overlaps import suppress
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Frame, Tile
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan, seam_slack
from equisvm.detection.table import best_first
from equisvm.io.images.values import View

CANDIDATE = np.dtype(
    [("xyxy", "<f8", 4), ("oriented", "<f8", 5), ("score", "<f8"), ("label", "<i4"), ("near_seam", "?")]
)
"""A detection in the image's pixels. Its label is the index of its class."""


@dataclass(frozen=True, eq=False)
class TileResult:
    candidates: np.ndarray
    note: str | None = None
    """How the image was adapted to the model."""


def search_tile(model: Model, view: View, tile: Tile, zoom: float, threshold: float) -> TileResult:
    frame = Frame(tile.window, zoom)
    pixels, valid = view.read(tile.window, frame.size)
    if valid is not None and not valid.any():
        return TileResult(np.empty(0, CANDIDATE), view.note)
    classes = []
    for label, class_model in enumerate(model.classes.values()):
        found = class_model.find(pixels, valid, threshold)
        candidates = np.zeros(len(found.scores), CANDIDATE)
        candidates["xyxy"] = frame.boxes_out(found.xyxy)
        candidates["oriented"] = frame.oriented_out(found.oriented)
        candidates["score"] = found.scores
        candidates["label"] = label
        depth = tile.depth(candidates["oriented"][:, :2])
        slack = seam_slack(class_model.typical_length) / zoom
        # The twin of a detection just inside the neighbour's slack may lie a little deeper in this core.
        candidates["near_seam"] = depth < 3 * slack
        classes.append(candidates[depth > -slack])
    return TileResult(np.concatenate(classes), view.note)


def merge(model: Model, plan: Plan, results: list[TileResult]) -> Detections:
    found = np.concatenate([np.empty(0, CANDIDATE), *(result.candidates for result in results)])
    found = _without_twins(found[best_first(found["score"])])
    if len(model.classes) > 1:
        found = found[np.sort(suppress(found["oriented"], found["score"], Suppression.BETWEEN_CLASSES))]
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
        kept[rows[suppress(found["oriented"][rows], found["score"][rows], Suppression.AT_SEAMS)]] = True
    return found[kept]
