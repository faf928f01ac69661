"""What was found in one image."""

from dataclasses import dataclass

import numpy as np

from equisvm.io.dataset import Annotation


@dataclass(frozen=True, eq=False)
class Detections:
    """One row a detection, best first, in the pixels of the image as a viewer shows it.

    Attributes
    ----------
    xyxy : ndarray of shape (n, 4)
        Upright boxes: xmin, ymin, xmax, ymax.
    scores : ndarray of shape (n,)
        From 0 to 1.
    labels : ndarray of shape (n,)
        The names of the classes.
    oriented : ndarray of shape (n, 5), or None
        cx, cy, length, width, angle_degrees, if the detector was trained with ``oriented=True``.
    """

    xyxy: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    oriented: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.scores)


def as_annotations(found: Detections) -> tuple[Annotation, ...]:
    oriented = [None] * len(found) if found.oriented is None else map(tuple, found.oriented.tolist())
    rows = zip(found.labels.tolist(), found.xyxy.tolist(), oriented, found.scores.tolist(), strict=True)
    return tuple(Annotation(label, tuple(box), turned, score=score) for label, box, turned, score in rows)
