"""Searching one tile: the unit of work of a thread or of a cluster's worker."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.model import Model
from equisvm.detection.search.plan import seam_slack
from equisvm.detection.tiles import Frame, Tile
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
