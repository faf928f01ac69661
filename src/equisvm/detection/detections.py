"""What was found in one image."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from equisvm.io.dataset import Annotation
from equisvm.io.fields import CLASS_SCORE


@dataclass(frozen=True, eq=False)
class Detections:
    """One row a detection, best first, in the pixels of the image as a viewer shows it.

    Attributes
    ----------
    xyxy : ndarray of shape (n, 4)
        Upright boxes: xmin, ymin, xmax, ymax.
    scores : ndarray of shape (n,)
        How surely there is an object, from 0 to 1.
    labels : ndarray of shape (n,)
        The names of the classes.
    oriented : ndarray of shape (n, 5), or None
        cx, cy, length, width, angle_degrees, if the detector was trained with ``oriented=True``.
    outlines : list of ndarray of shape (k, 2), or None
        The vertices of each, if the detector was trained with ``outlines=True``.
    planes : ndarray of shape (n,), or None
        In a stack, the plane of each, counted from 1. The rows then go plane by plane.
    measures : dict of ndarray of shape (n,)
        With ``measure=True``, the columns of ``equisvm detect --measure``.
    class_scores : ndarray of shape (n,), or None
        With several classes, the chance that each label is right.
    """

    xyxy: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    oriented: np.ndarray | None = None
    outlines: list[np.ndarray] | None = None
    planes: np.ndarray | None = None
    measures: dict[str, np.ndarray] = field(default_factory=dict)
    class_scores: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, kept: np.ndarray) -> "Detections":
        """The rows where a mask is true."""
        return Detections(
            self.xyxy[kept],
            self.scores[kept],
            self.labels[kept],
            None if self.oriented is None else self.oriented[kept],
            None if self.outlines is None else list(compress(self.outlines, kept)),
            None if self.planes is None else self.planes[kept],
            {name: values[kept] for name, values in self.measures.items()},
            None if self.class_scores is None else self.class_scores[kept],
        )


def stacked(planes: list[Detections]) -> Detections:
    def column(name: str) -> np.ndarray:
        return np.concatenate([getattr(plane, name) for plane in planes])

    return Detections(
        column("xyxy"),
        column("scores"),
        column("labels"),
        oriented=None if planes[0].oriented is None else column("oriented"),
        outlines=None
        if planes[0].outlines is None
        else [each for plane in planes for each in plane.outlines or ()],
        class_scores=None if planes[0].class_scores is None else column("class_scores"),
        planes=np.repeat(np.arange(1, len(planes) + 1), list(map(len, planes))),
        measures={
            name: np.concatenate([plane.measures[name] for plane in planes]) for name in planes[0].measures
        },
    )


def as_annotations(found: Detections) -> tuple[Annotation, ...]:
    nothing = [None] * len(found)
    columns = found.measures | ({} if found.class_scores is None else {CLASS_SCORE: found.class_scores})
    measures = [
        [None if value != value else float(f"{value:.9g}") for value in column.tolist()]
        for column in columns.values()
    ]
    rows = zip(
        found.labels.tolist(),
        map(tuple, found.xyxy.tolist()),
        nothing if found.oriented is None else map(tuple, found.oriented.tolist()),
        nothing if found.outlines is None else found.outlines,
        [False] * len(found),
        found.scores.tolist(),
        nothing if found.planes is None else found.planes.tolist(),
        [dict(zip(columns, row, strict=True)) for row in zip(*measures, strict=True)] or [{}] * len(found),
        strict=True,
    )
    return tuple(Annotation(*row) for row in rows)
