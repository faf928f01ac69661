"""What was found in one image."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from equisvm.files.fields import CLASS_SCORE, IS_CUT
from equisvm.images.image import Image
from equisvm.images.series import Plane
from equisvm.io.dataset import Annotation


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
    series, times, depths : ndarray of shape (n,), or None
        In a stack, where each plane lies along these axes, counted from 1. A projection has no depths.
    """

    xyxy: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    oriented: np.ndarray | None = None
    outlines: list[np.ndarray] | None = None
    planes: np.ndarray | None = None
    measures: dict[str, np.ndarray] = field(default_factory=dict)
    class_scores: np.ndarray | None = None
    series: np.ndarray | None = None
    times: np.ndarray | None = None
    depths: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, kept: np.ndarray) -> "Detections":
        """The rows where a mask is true."""
        return Detections(
            **{name: None if column is None else column[kept] for name, column in _arrays(self).items()},  # type: ignore[arg-type]
            outlines=None if self.outlines is None else list(compress(self.outlines, kept)),
            measures={name: values[kept] for name, values in self.measures.items()},
        )


def _arrays(found: Detections) -> dict[str, np.ndarray | None]:
    return {name: column for name, column in vars(found).items() if name not in ("outlines", "measures")}


def on_plane(found: Detections, image: Image, plane: Plane) -> Detections:
    """With the plane of each, if the image has others."""
    if not image.is_stack:
        return found
    numbers = {"planes": image.number_of(plane), "series": plane.series + 1, "times": plane.time + 1}
    numbers |= {} if plane.depth is None else {"depths": plane.depth + 1}
    return replace(found, **{name: np.full(len(found), at) for name, at in numbers.items()})  # type: ignore[arg-type]


def planes_of(found: Detections) -> list[Plane | None]:
    if found.series is None or found.times is None:
        return [None] * len(found)
    depths = [None] * len(found) if found.depths is None else (found.depths - 1).tolist()
    return list(map(Plane, (found.series - 1).tolist(), (found.times - 1).tolist(), depths))


def joined(parts: list[Detections]) -> Detections:
    """A measure that some lack, as of a channel that only one series has, is NaN there."""
    arrays = {
        name: None if column is None else np.concatenate([getattr(part, name) for part in parts])
        for name, column in _arrays(parts[0]).items()
    }
    measures = {
        name: np.concatenate([part.measures.get(name, np.full(len(part), np.nan)) for part in parts])
        for name in dict.fromkeys(name for part in parts for name in part.measures)
    }
    outlines = None if parts[0].outlines is None else [each for part in parts for each in part.outlines or ()]
    return Detections(**arrays, outlines=outlines, measures=measures)  # type: ignore[arg-type]


def as_annotations(found: Detections) -> tuple[Annotation, ...]:
    nothing = [None] * len(found)
    columns = found.measures | ({} if found.class_scores is None else {CLASS_SCORE: found.class_scores})
    measures = [
        [None if value != value else float(f"{value:.9g}") for value in column.tolist()]
        if name != IS_CUT
        else column.astype(int).tolist()
        for name, column in columns.items()
    ]
    rows = zip(
        found.labels.tolist(),
        map(tuple, found.xyxy.tolist()),
        nothing if found.oriented is None else map(tuple, found.oriented.tolist()),
        nothing if found.outlines is None else found.outlines,
        [False] * len(found),
        found.scores.tolist(),
        planes_of(found),
        [dict(zip(columns, row, strict=True)) for row in zip(*measures, strict=True)] or [{}] * len(found),
        strict=True,
    )
    return tuple(Annotation(*row) for row in rows)
