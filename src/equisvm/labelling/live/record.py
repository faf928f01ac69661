"""How the proposals fared on places that the model had not yet learned from."""

import numpy as np

from equisvm.detection.data.examples import label_of
from equisvm.detection.geometry.matching import match_points
from equisvm.detection.geometry.similarities import centres
from equisvm.io.dataset import Annotation
from equisvm.labelling.entries import Entries, shapes_of
from equisvm.labelling.live.config import RECENT_OBJECTS
from equisvm.labelling.proposals import in_boxes

Place = tuple[int, tuple[float, float, float, float]]
"""An image, and an upright box in it."""


class Record:
    def __init__(self) -> None:
        self._proposed: dict[Place, list[Annotation]] = {}
        """What scored a half in each place before it had any labels, the latest place last."""

    def note(self, place: Place, found: list[Annotation]) -> None:
        self._proposed.pop(place, None)
        self._proposed[place] = [each for each in found if (each.score or 0) >= 0.5]

    def estimates(self, name: str, size: float, entries: list[Entries]) -> list[tuple[int, float]]:
        """After each place that is done: the class's objects in all so far, and F1 on the latest.

        A proposal is right if its centre is in an object that no better one has taken.
        """
        tallies, estimates, marked = [], [], {}
        for (image, box), proposed in self._proposed.items():
            if not (done := entries[image].done):
                continue
            if image not in marked:
                marks = (mark for mark in entries[image].marks if mark.label == name and not mark.ignore)
                marked[image] = np.reshape(
                    [label_of(shapes_of(mark)[0], size).xyxy for mark in marks], (-1, 4)
                )
            middles = centres(np.reshape([each.xyxy for each in proposed if each.label == name], (-1, 4)))
            middles, objects = middles[in_boxes(middles, done)], centres(marked[image])
            count = int((in_boxes(objects, done) & in_boxes(objects, box)).sum())
            if count or len(middles):
                tallies.append(
                    (count, min((match_points(middles, marked[image]) >= 0).sum(), count), len(middles))
                )
                sums = np.cumsum(tallies[::-1], axis=0)
                labelled, right, found = sums[
                    min(int(np.searchsorted(sums[:, 0], RECENT_OBJECTS)), len(sums) - 1)
                ]
                if labelled:
                    estimates.append((int(sums[-1, 0]), round(float(2 * right / (labelled + found)), 3)))
        return estimates
