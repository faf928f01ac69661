"""What the objects of each class were called."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from equisvm.detection.evaluation.metrics import Comparison
from equisvm.detection.geometry.matching import match


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    counts: np.ndarray
    """(labelled, called). The last row holds the false detections, and the last column the misses."""

    def add(self, blind: Comparison, called: list[str], labelled: list[str]) -> None:
        """One image, whose detections are matched to its objects whatever their classes."""
        matching, nothing = match(blind.found, blind.objects, blind.ignored), len(self.classes)
        true = np.array([*map(self.classes.index, labelled), nothing])
        columns = np.array(list(map(self.classes.index, called)), int)
        rows = true[np.where(matching.target >= 0, matching.target, -1)]
        np.add.at(self.counts, (rows[~matching.excused], columns[~matching.excused]), 1)
        np.add.at(self.counts[:, nothing], np.delete(true[:-1], matching.target[matching.target >= 0]), 1)

    def describe(self) -> dict[str, Any]:
        def by_class(counts: np.ndarray) -> dict[str, int]:
            return dict(zip(self.classes, counts[:-1].tolist(), strict=True))

        return {
            "called": dict(zip(self.classes, map(by_class, self.counts[:-1]), strict=True)),
            "missed": by_class(self.counts[:, -1]),
            "false": by_class(self.counts[-1]),
        }
