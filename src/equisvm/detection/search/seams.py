"""Searching one tile, which is the unit of work of a thread or a worker, and joining tiles at their seams."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Outline, Suppression
from equisvm.detection.detections import Detections
from equisvm.detection.geometry.matching import meeting
from equisvm.detection.geometry.overlaps import rotated_overlaps
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Tile
from equisvm.detection.geometry.touching import parted
from equisvm.detection.model import Model
from equisvm.detection.search.plan import seam_slack
from equisvm.detection.stages.outline import ellipses
from equisvm.detection.table import best_first
from equisvm.images.source import Pixels
from equisvm.images.values import View


@dataclass(frozen=True, eq=False)
class TileResult:
    candidates: np.ndarray
    note: str | None = None
    """How the image was adapted to the model."""


Search = Callable[..., TileResult]
"""`search_pixels`, or what has it done elsewhere."""


def candidate_type(model: Model) -> np.dtype:
    """A detection in the image's pixels. Its label is the index of its class."""
    boxed = [
        ("xyxy", "<f8", 4),
        ("oriented", "<f8", 5),
        ("score", "<f8"),
        ("finder", "<i4"),
        ("label", "<i4"),
        ("class_score", "<f8"),
        ("near_seam", "?"),
    ]
    return np.dtype([*boxed, ("outline", "<f8", (Outline.RAYS * model.options.outlines, 2))])


def search_pixels(
    model: Model, pixels: Pixels, tile: Tile, zoom: float, threshold: float, note: str | None
) -> TileResult:
    return search_pyramid(model, Pyramid(*pixels), tile, zoom, threshold, note)


def search_tile(
    model: Model, view: View, tile: Tile, zoom: float, threshold: float, search: Search = search_pixels
) -> TileResult:
    frame = tile.frame(zoom)
    pixels, valid = view.read(tile.window, frame.size)
    if valid is not None and not valid.any():
        return TileResult(np.empty(0, candidate_type(model)), view.note)
    return search(model, (pixels, valid), tile, zoom, threshold, view.note)


def search_pyramid(
    model: Model, pyramid: Pyramid, tile: Tile, zoom: float, threshold: float, note: str | None = None
) -> TileResult:
    frame, by_finder = tile.frame(zoom), []
    for index, finder in enumerate(model.finders):
        found = finder.detect(pyramid, threshold)
        candidates = np.zeros(len(found.scores), candidate_type(model))
        candidates["xyxy"] = frame.boxes_out(found.xyxy)
        candidates["oriented"] = frame.oriented_out(found.oriented)
        if model.options.outlines:
            candidates["outline"] = frame.points_out(
                ellipses(found.xyxy) if found.outlines is None else found.outlines
            )
        candidates["score"], candidates["finder"] = found.scores, index
        candidates["label"] = np.take(
            list(map(model.classes.index, finder.classes)), found.chances.argmax(axis=1)
        )
        candidates["class_score"] = found.chances.max(axis=1)
        depth = tile.depth(candidates["oriented"][:, :2])
        slack = seam_slack(finder.typical_length) / zoom
        # The twin of a detection just inside the neighbour's slack may lie a little deeper in this core.
        candidates["near_seam"] = depth < 3 * slack
        by_finder.append(candidates[depth > -slack])
    return TileResult(np.concatenate(by_finder), note)


def merge(
    model: Model, results: list[TileResult], width: int, height: int, threshold: float = 0
) -> Detections:
    """Those of all the tiles of a plane that reach the threshold."""
    found = np.concatenate([np.empty(0, candidate_type(model)), *(result.candidates for result in results)])
    tiles = np.repeat(np.arange(len(results)), [len(result.candidates) for result in results])
    order = best_first(found["score"])[: np.sum(found["score"] >= threshold)]
    found = _without_twins(found[order], tiles[order])
    if len(model.finders) > 1:
        first, second = _overlapping(found, Suppression.BETWEEN_FINDERS)
        are_rivals = found["finder"][first] != found["finder"][second]
        found = found[_survivors(len(found), first[are_rivals], second[are_rivals])]
    extent = np.array([width, height])
    # A square that stands for a point shrinks at the border, so that its centre stays.
    middles = centres(found["xyxy"]).clip(0.25, extent - 0.25)
    half = np.minimum(
        (found["xyxy"][:, 2:] - found["xyxy"][:, :2]) / 2, np.minimum(middles, extent - middles)
    )
    is_point = np.array([each.from_points for each in model.finders])[found["finder"], None]
    xyxy = np.where(
        is_point, np.hstack([middles - half, middles + half]), found["xyxy"].clip(0, np.tile(extent, 2))
    )
    labels = np.array(model.classes)[found["label"]]
    oriented = found["oriented"].copy() if model.options.oriented else None
    class_scores = found["class_score"].copy() if len(model.classes) > 1 else None
    detections = Detections(xyxy, found["score"].copy(), labels, oriented, class_scores=class_scores)
    if model.options.outlines:
        return _outlined(detections, found["outline"].clip(0, extent), found["finder"])
    return detections


def _outlined(found: Detections, outlines: np.ndarray, finders: np.ndarray) -> Detections:
    """An upright box is then halfway to that of its outline, since the two err differently."""
    shapes = parted(outlines, found.scores, finders)
    kept = [shape for shape in shapes if shape is not None]
    found = replace(found, xyxy=(found.xyxy + boxes.enclosing(outlines)) / 2)
    found = found[np.array([shape is not None for shape in shapes], bool)]
    oriented = None if found.oriented is None else np.reshape(list(map(boxes.least_rectangle, kept)), (-1, 5))
    return replace(found, oriented=oriented, outlines=kept)


def _without_twins(found: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """An object near a seam is found from both sides. Its neighbours in the same tile are other objects."""
    near = np.flatnonzero(found["near_seam"])
    first, second = (near[rows] for rows in _overlapping(found[near], Suppression.AT_SEAMS))
    apart = (tiles[first] != tiles[second]) & (found["finder"][first] == found["finder"][second])
    return found[_survivors(len(found), first[apart], second[apart], tiles)]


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


def _survivors(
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
