"""Searching one tile, which is the unit of work of a thread or a worker, and joining tiles at their seams."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import Suppression
from equisvm.detection.detections import Detections
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.matching import meeting
from equisvm.detection.geometry.overlaps import rotated_overlaps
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
_NOVEL = (
    "it looks unlike anything that the model was trained on, in whole or in part. Check what was found, or "
    "label such an image too"
)


@dataclass(frozen=True, eq=False)
class TileResult:
    candidates: np.ndarray
    note: str | None = None
    """How the image was adapted to the model, and whether it looks strange."""


def search_tile(model: Model, view: View, tile: Tile, zoom: float, threshold: float) -> TileResult:
    frame = Frame(tile.window, zoom)
    pixels, valid = view.read(tile.window, frame.size)
    if valid is not None and not valid.any():
        return TileResult(np.empty(0, CANDIDATE), view.note)
    classes, is_novel = [], False
    for label, class_model in enumerate(model.classes.values()):
        found = class_model.find(pixels, valid, threshold)
        is_novel |= found.is_novel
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
    return TileResult(
        np.concatenate(classes), "; ".join(filter(None, [view.note, _NOVEL * is_novel])) or None
    )


def merge(model: Model, plan: Plan, results: list[TileResult]) -> Detections:
    found = np.concatenate([np.empty(0, CANDIDATE), *(result.candidates for result in results)])
    tiles = np.repeat(np.arange(len(results)), [len(result.candidates) for result in results])
    order = best_first(found["score"])
    found = _without_twins(found[order], tiles[order])
    if len(model.classes) > 1:
        first, second = _overlapping(found, Suppression.BETWEEN_CLASSES)
        found = found[
            _standing(
                len(found),
                *(rows[found["label"][first] != found["label"][second]] for rows in (first, second)),
            )
        ]
    extent = np.array([plan.width, plan.height])
    # A square that stands for a point shrinks at the border, so that its centre stays.
    middles = centres(found["xyxy"]).clip(0.25, extent - 0.25)
    half = np.minimum(
        (found["xyxy"][:, 2:] - found["xyxy"][:, :2]) / 2, np.minimum(middles, extent - middles)
    )
    is_point = np.array([each.from_points for each in model.classes.values()])[found["label"], None]
    xyxy = np.where(
        is_point, np.hstack([middles - half, middles + half]), found["xyxy"].clip(0, np.tile(extent, 2))
    )
    kept = coverage.covered(plan.regions, centres(xyxy))
    found = found[kept]
    labels = np.array(list(model.classes))[found["label"]]
    return Detections(
        xyxy[kept],
        found["score"].copy(),
        labels,
        found["oriented"].copy() if model.options.oriented else None,
    )


def _without_twins(found: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """An object near a seam is found from both sides. Its neighbours in the same tile are other objects."""
    near = np.flatnonzero(found["near_seam"])
    first, second = (near[rows] for rows in _overlapping(found[near], Suppression.AT_SEAMS))
    apart = (tiles[first] != tiles[second]) & (found["label"][first] == found["label"][second])
    return found[_standing(len(found), first[apart], second[apart], tiles)]


def _overlapping(found: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of a better and a worse detection that overlap so much: best first, then closest first."""
    if len(found) < 2:
        return np.empty(0, int), np.empty(0, int)
    first, second = meeting(found["xyxy"], found["xyxy"])
    first, second = first[first < second], second[first < second]
    overlaps = rotated_overlaps(found["oriented"][first], found["oriented"][second])
    order = np.lexsort((-overlaps, first))
    order = order[overlaps[order] > least]
    return first[order], second[order]


def _standing(
    count: int, better: np.ndarray, worse: np.ndarray, tiles: np.ndarray | None = None
) -> np.ndarray:
    """A detection that stands suppresses the worse of its pairs, or one from each other tile."""
    stands, taken = np.ones(count, bool), set()
    for first, second in zip(better.tolist(), worse.tolist(), strict=True):
        claim = first, second if tiles is None else tiles[second]
        if stands[first] and stands[second] and claim not in taken:
            stands[second] = False
            taken.add(claim)
    return stands
