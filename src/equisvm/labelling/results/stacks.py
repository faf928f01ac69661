"""The page shows each depth of a stack by itself, and its counts hold each object once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from equisvm.detection.config import Depths
from equisvm.detection.search.depths import best_seen
from equisvm.images.raster import open_raster
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.marks import Marks
from equisvm.labelling.record.sameness import extents
from equisvm.labelling.results.found import Found

_BY_HAND = 10.0
"""Above any score, so that the user's own mark stands for its object."""


@dataclass(frozen=True, eq=False)
class Objects:
    """Those that count on one picture: the user's marks, and the detections that those leave unanswered."""

    picture: Picture
    marks: Marks
    found: Found


def once_each(planes: list[Objects], sizes: Mapping[str, float]) -> Iterator[Objects]:
    """For the planes of one file. An object stays on the depth where it is sharpest."""
    for _, group in groupby(planes, key=lambda each: each.picture.plane and each.picture.plane.all_depths):
        depths = list(group)
        xyxy = [np.vstack([extents(each.marks, sizes), each.found.xyxy]) for each in depths]
        if len(depths) == 1 or _lie_apart(depths[0].picture, np.vstack(xyxy)):
            yield from depths
            continue
        rasters = [open_raster(each.picture.source, each.picture.learned) for each in depths]
        scores = [np.append(np.full(len(each.marks), _BY_HAND), each.found.score) for each in depths]
        for each, kept in zip(depths, best_seen(rasters, xyxy, scores), strict=True):
            of_marks, of_found = np.split(kept, [len(each.marks)])
            found = replace(each.found, score=of_found)[of_found >= 0]
            yield Objects(each.picture, each.marks[of_marks >= 0], found)


def _lie_apart(picture: Picture, xyxy: np.ndarray) -> bool:
    """Whether its depths are so far from each other that they show other objects."""
    if not len(xyxy):
        return True
    assert picture.plane is not None
    step, pixel = picture.file.series[picture.plane.series].depth_step, picture.pixel_size(None)
    length = np.median((xyxy[:, 2:] - xyxy[:, :2]).max(axis=1))
    return bool(step and pixel and step > Depths.WIDEST_STEP * length * pixel.side)
