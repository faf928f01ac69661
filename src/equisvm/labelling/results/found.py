"""Detections, whether of the live model or of a run, and which of them the user has yet to answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equisvm.detection.detections import Detections
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.table import Table
from equisvm.files.fields import CLASS_SCORE
from equisvm.io.dataset import Annotation, Point
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.marks import BOX, POINT, column_of
from equisvm.labelling.record.sameness import extents, in_boxes, near, same_objects, squares
from equisvm.labelling.record.work import Work

_ANSWERS = 0.35
"""A mark has answered a detection whose centre lies within this share of their size."""
_SAME_POINT = 0.1


@dataclass(frozen=True, eq=False)
class Found(Table):
    """Those of one picture."""

    label: np.ndarray
    """The identities of the classes."""
    score: np.ndarray
    class_score: np.ndarray
    """NaN with a single class."""
    xyxy: np.ndarray
    oriented: np.ndarray
    """(n, 5), NaN where there is no angle."""
    outline: np.ndarray
    """The vertices of each, or None."""

    @classmethod
    def of(cls, found: Detections) -> Self:
        count = len(found)
        return cls(
            found.labels.astype(object),
            found.scores,
            np.full(count, np.nan) if found.class_scores is None else found.class_scores,
            found.xyxy,
            np.full((count, 5), np.nan) if found.oriented is None else found.oriented,
            column_of([None] * count if found.outlines is None else found.outlines),
        )

    def in_classes_of(self, work: Work) -> Self:
        """Those of a class that has been merged go with it, and those of a removed one are dropped."""
        label = self.label.copy()
        for gone in (each for each in work.classes if each.is_gone):
            label[self.label == gone.id] = work.successor_of(gone.id) or ""
        return replace(self, label=label)[label != ""] if (label != self.label).any() else self

    def extents(self, document: Document) -> np.ndarray:
        """A point has the square of its class's size, even where the image's edge has narrowed its box."""
        xyxy = self.xyxy.copy()
        for label, size in document.work.sizes.items():
            if document.kinds.get(label) == POINT:
                rows = self.label == label
                xyxy[rows] = squares(xyxy[rows], size)
        return xyxy

    def unanswered(self, document: Document, image: str) -> Self:
        if not (entries := document.of(image)):
            return self
        found, sizes = self[~in_boxes(centres(self.xyxy), entries.done)], document.work.sizes
        xyxy, is_open = found.extents(document), np.ones(len(found), bool)
        marks = entries.marks[near(entries.marks.xyxy, xyxy)]
        is_open[same_objects(xyxy, extents(marks, sizes), _ANSWERS, (found.label, marks.label))[0]] = False
        for rejectable in (xyxy, found.xyxy):
            is_open[same_objects(rejectable, entries.rejected_boxes, _ANSWERS)[0]] = False
        if len(document.work.names) > 1:
            # One that was given a class of another size is still the same object, on the very same point.
            points = squares(marks.xyxy[marks.kind == POINT], _SAME_POINT)
            is_open[same_objects(squares(xyxy, _SAME_POINT), points, _ANSWERS)[0]] = False
        return found[is_open]

    def shapes(self, kinds: Mapping[str, str]) -> Iterator[Annotation | Point]:
        """Each as its class is marked: a point, a box or an outline."""
        columns = (self.label, self.score, self.class_score, self.xyxy, self.oriented, self.outline)
        for label, score, chance, xyxy, oriented, outline in zip(
            *map(np.ndarray.tolist, columns), strict=True
        ):
            shape = Annotation(
                label,
                tuple(xyxy),
                None if np.isnan(oriented[0]) else tuple(oriented),
                None if kinds.get(label) == BOX else outline,
                score=score,
                measures={} if np.isnan(chance) else {CLASS_SCORE: chance},
            )
            has_area = xyxy[0] < xyxy[2] and xyxy[1] < xyxy[3]
            yield shape if has_area and kinds.get(label) != POINT else shape.as_point()


NONE_FOUND = Found.of(Detections(np.empty((0, 4)), np.empty(0), np.empty(0, object)))
