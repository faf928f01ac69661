"""A trained detector: a model for each class, and what it takes to show it an image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection.config import CELL, Scan
from equisvm.detection.descriptors.network import Backbone, NetworkDescriptor
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import upright
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.options import Options
from equisvm.detection.stages.calibrate import Calibration
from equisvm.detection.stages.cascade import Cascade
from equisvm.detection.stages.suppress import suppress
from equisvm.io.images.values import ValueMapping


@dataclass(frozen=True)
class Found:
    """The detections of one class in one array, best first."""

    xyxy: np.ndarray
    """(n, 4), clipped to the array."""
    oriented: np.ndarray
    """(n, 5), of the whole object even where the border cuts it."""
    scores: np.ndarray


@dataclass(frozen=True)
class ClassModel:
    shape: Shape
    symmetry: Symmetry
    cascade: Cascade
    calibration: Calibration
    selected_copies: np.ndarray
    selected_background: np.ndarray

    @property
    def typical_length(self) -> float:
        return self.shape.typical_length

    @property
    def reach(self) -> float:
        """How many pixels from an object's centre its features depend on."""
        return 0.75 * self.shape.largest * self.shape.elongation

    @property
    def backbone(self) -> Backbone | None:
        second = self.cascade.later and self.cascade.later.verifier.second
        return second[0].backbone if second and isinstance(second[0], NetworkDescriptor) else None

    def prepare(self) -> None:
        """Load what is not in the model's file."""
        if self.backbone is not None:
            self.backbone.network  # noqa: B018

    def find(self, pixels: np.ndarray, valid: np.ndarray | None, threshold: float) -> Found:
        """The objects in uint8 pixels (height, width, channels). `valid` is false where there is no data."""
        pyramid = Pyramid(pixels, valid)
        found = suppress(pyramid, self.cascade.candidates(pyramid), self.shape)
        scores = self.calibration.scores(found.margins)
        poses, scores = found.poses[scores >= threshold], scores[scores >= threshold]
        return Found(pyramid.clipped(upright(poses, self.shape.roundness)), boxes.normalised(poses), scores)

    def describe(self) -> dict[str, Any]:
        shape = self.shape
        return {
            "stages": "scan" if self.cascade.later is None else "scan, pose, verifier",
            "window": round(self.typical_length * Scan.WINDOW * CELL / Scan.LENGTH),
            "length": round(self.typical_length, 1),
            "width": round(shape.typical / shape.elongation, 1),
            "lengths_searched": [
                round(size * shape.elongation, 1) for size in (shape.smallest, shape.largest)
            ],
            "scales": len(shape.scanned_sizes),
            "slots": len(self.cascade.scanner.templates),
        }


@dataclass(frozen=True)
class Summary:
    """The figures of one class's training."""

    objects: int
    copies: int
    selected: int
    """How many of the transformed copies have weight in the solution."""
    gap: float
    """The largest relative duality gap of the stages, over the background that was searched."""
    precision: float | None
    recall: float | None
    """At a score of 0.5, on held-out objects. None when there are too few labels to tell."""


@dataclass(frozen=True)
class Model:
    classes: dict[str, ClassModel]
    summaries: dict[str, Summary]
    values: ValueMapping
    options: Options
    images: int
    """How many it was trained on."""
    metres_per_pixel: float | None

    @property
    def typical_length(self) -> float:
        """In pixels, of the class with the most labels. An object size speaks of that class."""
        return self.classes[max(self.summaries, key=lambda name: self.summaries[name].objects)].typical_length

    def prepare(self) -> None:
        """Load whatever is not in the model's file, so that its absence shows before the work starts."""
        for class_model in self.classes.values():
            class_model.prepare()
