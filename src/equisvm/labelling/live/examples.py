"""What one image teaches about one class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equisvm import boxes
from equisvm.detection.data.examples import Label, label_of
from equisvm.detection.data.objects import Objects, rings_of
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.io.formats.page_labels import middle_halves
from equisvm.labelling.entries import Entries, shapes_of

_MOST_SPOTS = 8
"""Along a side of an area that is done."""


@dataclass(frozen=True, eq=False)
class Examples:
    """All arrays are upright boxes."""

    labels: list[Label]
    xyxy: np.ndarray
    done: np.ndarray
    others: np.ndarray
    """The middles of rejected proposals, and of the objects of other classes."""
    ignored: np.ndarray

    @classmethod
    def of(cls, entries: Entries, name: str, size: float) -> Self:
        labels, others, ignored = [], [each.box for each in entries.rejected], []
        for mark in entries.marks:
            label = label_of(shapes_of(mark)[0], size)
            if mark.ignore:
                ignored.append(label.xyxy)
            elif mark.label == name:
                labels.append(label)
            else:
                others.append(tuple(label.xyxy))
        xyxy, done, around, unknown = (
            np.reshape(own, (-1, 4))
            for own in ([each.xyxy for each in labels], entries.done, others, ignored)
        )
        return cls(labels, xyxy, done, middle_halves(around), unknown)

    def within(self, extent: np.ndarray) -> "Examples":
        near = np.flatnonzero(coverage.meets(self.xyxy, extent))
        areas = (own[coverage.meets(own, extent)] for own in (self.done, self.others, self.ignored))
        return Examples([self.labels[index] for index in near], self.xyxy[near], *areas)

    @property
    def key(self) -> tuple[bytes, ...]:
        return tuple(own.tobytes() for own in (self.xyxy, self.done, self.others, self.ignored))

    def spots(self, size: float) -> set[tuple[float, ...]]:
        """Where there is something to learn: x, y, and the size of what is there."""
        spots = [np.column_stack([centres(self.xyxy), np.sqrt(boxes.area(self.xyxy))])]
        spots.append(np.column_stack([centres(self.others), 2 * np.sqrt(boxes.area(self.others))]))
        for area in self.done:
            counts = np.ceil((area[2:] - area[:2]) / (5 * size)).clip(1, _MOST_SPOTS)
            x, y = (
                area[k] + (np.arange(counts[k]) + 0.5) / counts[k] * (area[k + 2] - area[k]) for k in (0, 1)
            )
            spots.append(np.stack(np.meshgrid(x, y, [size]), axis=-1).reshape(-1, 3))
        return set(map(tuple, np.vstack(spots).tolist()))

    def as_objects(self) -> Objects:
        """Only a turned box has a pose."""
        poses, none = boxes.as_oriented(self.xyxy), np.zeros(len(self.xyxy), int)
        turned = np.array([label.oriented is not None for label in self.labels], bool)
        poses[turned] = np.reshape(
            [each.oriented for each in self.labels if each.oriented is not None], (-1, 5)
        )
        from_point = np.array([label.from_point for label in self.labels], bool)
        return Objects(none, self.xyxy, turned, poses, none, from_point, *rings_of(self.labels, self.xyxy))
