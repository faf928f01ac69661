"""Detection from top to bottom: find the objects of like size, classify them, and measure their shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection.config import CELL, Scan, SideSettings
from equisvm.detection.descriptors.network import NetworkDescriptor
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.stages.calibrate import Calibration
from equisvm.detection.stages.cascade import Cascade
from equisvm.detection.stages.classify import Classifier
from equisvm.detection.stages.outline import Outliner, ellipses
from equisvm.detection.stages.pool import Pool
from equisvm.detection.stages.sides import Sides
from equisvm.detection.stages.suppress import Detected, as_points, suppress
from equisvm.detection.stages.usual import Usual
from equisvm.features.resnet import ResNet


@dataclass(frozen=True)
class Finds:
    """The detections of one finder in one array, best first."""

    xyxy: np.ndarray
    """(n, 4), clipped to the array unless they are squares around points."""
    oriented: np.ndarray
    """(n, 5), of the whole object even where the border cuts it."""
    scores: np.ndarray
    chances: np.ndarray
    """(n, classes): of each of the finder's classes being the right one."""
    outlines: np.ndarray | None = None
    """(n, k, 2)."""


@dataclass(frozen=True)
class Finder:
    """For classes of like size. It has the templates, the heatmap, or both and their pool."""

    classes: tuple[str, ...]
    shape: Shape
    symmetry: Symmetry
    from_points: bool
    """It learned from clicks alone, so it knows where its objects are and not how large."""
    calibration: Calibration
    cascade: Cascade | None = None
    heatmap: Heatmap | None = None
    pool: Pool | None = None
    classifier: Classifier | None = None
    """One class needs none."""
    knows_angles: bool = True
    """A heatmap learns them only if it is asked to."""
    upright_sides: Sides | None = None
    turned_sides: Sides | None = None
    outliner: Outliner | None = None
    usual: Usual | None = None
    examples: tuple[np.ndarray, np.ndarray] | None = None
    """Crops of some copies and some background that training selected."""

    def detect(self, pyramid: Pyramid, threshold: float) -> Finds:
        found = self._candidates(pyramid)
        scores = self.calibration.scores(found.margins)
        kept = (scores >= threshold) & pyramid.shows_any(found.xyxy)
        xyxy, poses, scores = found.xyxy[kept], found.poses[kept], scores[kept]

        likely = scores > SideSettings.LEAST_SCORE
        if self.upright_sides:
            xyxy[likely] = self.upright_sides.upright(pyramid, xyxy[likely])
        if self.turned_sides:
            poses[likely] = self.turned_sides.poses(pyramid, poses[likely])
        oriented = boxes.normalised(poses) if self.knows_angles else boxes.as_oriented(xyxy)
        outlines = None
        if self.outliner:
            outlines = ellipses(xyxy)
            outlines[likely] = self.outliner.outlines(pyramid, outlines[likely])

        chances = self.classifier.chances(pyramid, xyxy) if self.classifier else np.ones((len(xyxy), 1))
        return Finds(xyxy, oriented, scores, chances, outlines)

    def _candidates(self, pyramid: Pyramid) -> Detected:
        """One for each object, whatever its class, with a margin."""
        by_route = []
        if cascade := self.cascade:
            by_route.append(
                pyramid.kept(cascade, (), lambda: suppress(pyramid, cascade.candidates(pyramid), self.shape))
            )
        if self.heatmap:
            by_route.append(self.heatmap.find(pyramid))
        if self.from_points:
            by_route = [as_points(found, self.shape) for found in by_route]
        return self.pool.pooled(*by_route) if self.pool else by_route[0]

    @property
    def typical_length(self) -> float:
        return self.shape.typical_length

    @property
    def reach(self) -> float:
        """How many pixels from an object's centre its features depend on."""
        of_templates = 0.75 * self.shape.largest * self.shape.elongation
        return max(of_templates, self.heatmap.sizes[-1]) if self.heatmap else of_templates

    @property
    def network(self) -> ResNet | None:
        """The pretrained weights that go into its file."""
        second = self.cascade and self.cascade.verifier and self.cascade.verifier.second
        of_verifier = second[0].network if second and isinstance(second[0], NetworkDescriptor) else None
        encoders = [
            self.heatmap and self.heatmap.descriptor.encoder,
            self.classifier and self.classifier.appearance.encoder,
        ]
        return next((encoder.weights for encoder in encoders if encoder and encoder.weights), of_verifier)

    def describe(self) -> dict[str, Any]:
        shape, cascade = self.shape, self.cascade
        stages: dict[str, object] = {
            "scan": cascade,
            "pose": cascade and cascade.later,
            "verifier": cascade and cascade.verifier,
        }
        stages |= {"heatmap": self.heatmap, "outline": self.outliner, "classifier": self.classifier}
        return {
            "stages": ", ".join(name for name, stage in stages.items() if stage),
            "labels": "points" if self.from_points else "shapes",
            "window": round(self.typical_length * Scan.WINDOW * CELL / Scan.LENGTH),
            "length": round(self.typical_length, 1),
            "width": round(shape.typical / shape.elongation, 1),
            "lengths_searched": [
                round(size * shape.elongation, 1) for size in (shape.smallest, shape.largest)
            ],
            "scales": len(cascade.lengths if cascade else shape.scanned_sizes),
            "slots": len(cascade.scanner.templates) if cascade else 0,
        }
