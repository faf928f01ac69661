"""A trained detector: a model for each class, and what it takes to show it an image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection import config
from equisvm.detection.config import CELL, Novelty, Scan, Verdict
from equisvm.detection.data.looks import Looks
from equisvm.detection.descriptors.network import Backbone, NetworkDescriptor
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.options import Options
from equisvm.detection.stages.calibrate import Calibration
from equisvm.detection.stages.cascade import Cascade
from equisvm.detection.stages.outline import Outliner, ellipses
from equisvm.detection.stages.pool import Pool
from equisvm.detection.stages.sides import Sides
from equisvm.detection.stages.suppress import as_points, suppress
from equisvm.features.resnet import ResNet
from equisvm.io.images.values import ValueMapping

FORMAT_VERSION = 3
WITHOUT_NETWORK = (
    "the model was trained without its pretrained network, which could not be downloaded. It finds fewer "
    "plants and other objects that are told by their texture. Train it again with the internet."
)


@dataclass(frozen=True)
class Found:
    """The detections of one class in one array, best first."""

    xyxy: np.ndarray
    """(n, 4), clipped to the array unless they are squares around points."""
    oriented: np.ndarray
    """(n, 5), of the whole object even where the border cuts it."""
    scores: np.ndarray
    outlines: np.ndarray | None = None
    """(n, k, 2)."""
    is_novel: bool = False
    """Whether the array looks unlike anything in training."""


@dataclass(frozen=True)
class ClassModel:
    """It has the templates, the heatmap, or both and their pool."""

    shape: Shape
    symmetry: Symmetry
    cascade: Cascade | None
    calibration: Calibration
    selected_copies: np.ndarray
    selected_background: np.ndarray
    heatmap: Heatmap | None = None
    pool: Pool | None = None
    looks: Looks | None = None
    from_points: bool = False
    """It learned from clicks alone, so it knows where its objects are and not how large."""
    knows_angles: bool = True
    """A heatmap learns them only if it is asked to."""
    upright_sides: Sides | None = None
    turned_sides: Sides | None = None
    outliner: Outliner | None = None

    @property
    def typical_length(self) -> float:
        return self.shape.typical_length

    @property
    def reach(self) -> float:
        """How many pixels from an object's centre its features depend on."""
        return max(
            0.75 * self.shape.largest * self.shape.elongation, self.heatmap.sizes[-1] if self.heatmap else 0
        )

    @property
    def backbone(self) -> Backbone | None:
        second = self.cascade and self.cascade.later and self.cascade.later.verifier.second
        return second[0].backbone if second and isinstance(second[0], NetworkDescriptor) else None

    @property
    def network(self) -> ResNet | None:
        """The pretrained weights that go into its file."""
        own = self.heatmap and self.heatmap.descriptor.network
        return own or (self.backbone.weights if self.backbone else None)

    def prepare(self) -> None:
        """Load what is not in the model's file."""
        if self.backbone is not None:
            self.backbone.network  # noqa: B018

    def find(self, pixels: np.ndarray, valid: np.ndarray | None, threshold: float) -> Found:
        """The objects in uint8 pixels (height, width, channels). `valid` is false where there is no data."""
        pyramid = Pyramid(pixels, valid)
        routes = [suppress(pyramid, self.cascade.candidates(pyramid), self.shape)] if self.cascade else []
        routes += [self.heatmap.find(pyramid)] if self.heatmap else []
        routes = [as_points(own, self.shape) for own in routes] if self.from_points else routes
        found = self.pool.pooled(*routes) if self.pool else routes[0]
        scores = self.calibration.scores(found.margins)
        kept = (scores >= threshold) & pyramid.shows_any(found.xyxy)
        found, scores = found[kept], scores[kept]
        is_novel = self.looks is not None and self.looks.distance(pyramid, self.shape.typical) > Novelty.FAR
        xyxy, poses, likely = found.xyxy, found.poses, scores > config.Sides.LEAST_SCORE
        if self.upright_sides:
            xyxy[likely] = self.upright_sides.upright(pyramid, xyxy[likely])
        if self.turned_sides:
            poses[likely] = self.turned_sides.poses(pyramid, poses[likely])
        oriented = boxes.normalised(poses) if self.knows_angles else boxes.as_oriented(xyxy)
        outlines = ellipses(xyxy) if self.outliner else None
        if self.outliner and outlines is not None:
            outlines[likely] = self.outliner.outlines(pyramid, outlines[likely])
        return Found(xyxy, oriented, scores, outlines, is_novel)

    def describe(self) -> dict[str, Any]:
        shape, cascade = self.shape, self.cascade
        stages = [] if cascade is None else ["scan", "pose", "verifier"] if cascade.later else ["scan"]
        return {
            "stages": ", ".join(
                stages + ["heatmap"] * bool(self.heatmap) + ["outline"] * bool(self.outliner)
            ),
            "labels": "points" if self.from_points else "shapes",
            "window": round(self.typical_length * Scan.WINDOW * CELL / Scan.LENGTH),
            "length": round(self.typical_length, 1),
            "width": round(shape.typical / shape.elongation, 1),
            "lengths_searched": [
                round(size * shape.elongation, 1) for size in (shape.smallest, shape.largest)
            ],
            "scales": len(shape.scanned_sizes),
            "slots": len(cascade.scanner.templates) if cascade else 0,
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
    reason: str | None = None
    """Why the heatmap was added to the templates."""
    lacks_background: bool = False

    @property
    def f1(self) -> float | None:
        if self.precision is None or self.recall is None:
            return None
        return 2 * self.precision * self.recall / max(self.precision + self.recall, 1e-9)

    @property
    def usable(self) -> bool | None:
        """With partial labels, only a poor recall says anything."""
        if self.lacks_background or (
            self.f1 is None and self.recall is not None and self.recall < Verdict.USABLE
        ):
            return False
        return None if self.f1 is None else self.f1 >= Verdict.USABLE

    @property
    def warning(self) -> str | None:
        if self.usable is not False:
            return None
        if self.recall is None:
            return "the model learned from no background, so do not trust its counts. Label whole images."
        return (
            f"the model is poor: it found {self.recall:.0%} of the held-out objects, so do not trust its "
            "counts. Check the labels with equisvm inspect --draw, and label more images. If only some "
            "objects are labelled, train with --partly-labelled. For a sound total even from a poor model, "
            "use equisvm audit."
        )


@dataclass(frozen=True)
class Model:
    classes: dict[str, ClassModel]
    summaries: dict[str, Summary]
    values: ValueMapping
    options: Options
    images: int
    """How many it was trained on."""
    metres_per_pixel: float | None
    known_classes: tuple[str, ...] = ()
    """Every class of the training data, in its order."""
    format_version: int = FORMAT_VERSION
    """Of the file that it was read from."""

    @property
    def typical_length(self) -> float:
        """In pixels, of the class with the most labels. An object size speaks of that class."""
        return self.classes[max(self.summaries, key=lambda name: self.summaries[name].objects)].typical_length

    @property
    def lacks_network(self) -> bool:
        """Whether it was meant to use the pretrained network, and was trained when that could not be had."""
        return any(own.heatmap and not own.heatmap.descriptor.network for own in self.classes.values())

    @property
    def has_examples(self) -> bool:
        return any(len(own.selected_copies) for own in self.classes.values())

    def warnings(self) -> list[str]:
        poor = [f"'{name}': {own.warning}" for name, own in self.summaries.items() if own.warning]
        return poor + [WITHOUT_NETWORK] * self.lacks_network

    def provenance(self) -> dict[str, Any]:
        """What a report on its detections should know."""
        return {"warnings": self.warnings()}

    def prepare(self) -> None:
        """Load whatever is not in the model's file, so that its absence shows before the work starts."""
        for class_model in self.classes.values():
            class_model.prepare()
