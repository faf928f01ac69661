"""The page shows each depth of a stack by itself, and its counts hold each object once."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from equisvm.detection.search.depths import best_seen
from equisvm.images.bands import Bands
from equisvm.images.raster import open_raster
from equisvm.io.dataset import Annotation, Point
from equisvm.labelling.folder import Picture

Mark = Annotation | Point
_BY_HAND = 10.0
"""Above any score, so that the user's own mark stands for its object."""


def once_each(
    pictures: list[Picture], by_hand: list[list[Mark]], found: list[list[Annotation]], bands: Bands | None
) -> tuple[list[Mark], list[Annotation]]:
    """Of the marks and the detections on each plane of one file, those that stand for an object."""
    marks: list[Mark] = []
    detections: list[Annotation] = []
    planes = zip(pictures, by_hand, found, strict=True)
    for _, group in groupby(planes, key=lambda each: each[0].plane and each[0].plane.all_depths):
        depths = list(group)
        if len(depths) == 1:
            marks += depths[0][1]
            detections += depths[0][2]
            continue
        side = _usual_side([each for _, _, own in depths for each in own])
        scores = best_seen(
            [open_raster(picture.source, bands) for picture, _, _ in depths],
            [np.reshape([_box(each, side) for each in [*drawn, *own]], (-1, 4)) for _, drawn, own in depths],
            [
                np.array([_BY_HAND] * len(drawn) + [each.score for each in own], float)
                for _, drawn, own in depths
            ],
        )
        for (_, drawn, own), kept in zip(depths, scores, strict=True):
            marks += [mark for mark, score in zip(drawn, kept, strict=False) if score >= 0]
            rest = zip(own, kept[len(drawn) :].tolist(), strict=True)
            detections += [replace(each, score=score) for each, score in rest if score >= 0]
    return marks, detections


def _usual_side(found: list[Annotation]) -> float:
    return float(np.median([each.xyxy[2] - each.xyxy[0] for each in found] or [10]))


def _box(mark: Mark, side: float) -> np.ndarray:
    return np.add(mark.xyxy, np.array([-1, -1, 1, 1]) * side / 2 * isinstance(mark, Point))
