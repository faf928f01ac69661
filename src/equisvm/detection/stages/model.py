"""The trained detector of one class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection.stages import cells, gallery, state
from equisvm.detection.stages.calibration import Calibration
from equisvm.detection.stages.cascade import Cascade
from equisvm.detection.stages.decision import decide
from equisvm.detection.stages.found import Found
from equisvm.detection.stages.poses import upright
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.scan import LENGTH, QUOTA, WINDOW, Scanner, levels_of, squares_in
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import Symmetry


@dataclass(frozen=True)
class ClassModel:
    shape: Shape
    symmetry: Symmetry
    scanner: Scanner
    cascade: Cascade | None
    """Without one, the scan decides alone."""
    calibration: Calibration
    selected_copies: np.ndarray
    selected_background: np.ndarray

    @property
    def typical_length(self) -> float:
        return self.shape.typical * self.shape.elongation

    @property
    def reach(self) -> float:
        """How many pixels from an object's centre its features depend on."""
        return 0.75 * self.shape.largest * self.shape.elongation

    def prepare(self) -> None:
        """Load what is not in the model's file."""
        if self.cascade is not None and self.cascade.verifier.pretrained is not None:
            self.cascade.verifier.pretrained.network.load()

    def find(self, pixels: np.ndarray, valid: np.ndarray | None, threshold: float) -> Found:
        """The objects in uint8 pixels (height, width, channels). `valid` is false where there is no data."""
        pyramid, shape = Pyramid(pixels, valid), self.shape
        levels = levels_of(pyramid, shape, len(self.scanner.templates))
        windows = self.scanner.peaks(levels, squares_in(pyramid, shape), QUOTA)
        if self.cascade is None:
            poses, margins = self.scanner.boxes(windows), windows.scores
        else:
            poses, margins = self.cascade.score(pyramid, windows, shape, self.symmetry)
        poses, margins = decide(pyramid, poses, margins, shape)
        scores = self.calibration.scores(margins)
        poses, scores = poses[scores >= threshold], scores[scores >= threshold]
        return Found(pyramid.clipped(upright(poses, shape.roundness)), boxes.normalised(poses), scores)

    def describe(self) -> dict[str, Any]:
        shape = self.shape
        return {
            "stages": "scan" if self.cascade is None else "scan, pose, verifier",
            "window": round(self.typical_length * WINDOW * cells.CELL / LENGTH),
            "length": round(self.typical_length, 1),
            "width": round(shape.typical / shape.elongation, 1),
            "lengths_searched": [
                round(size * shape.elongation, 1) for size in (shape.smallest, shape.largest)
            ],
            "scales": len(shape.scanned_sizes),
            "slots": len(self.scanner.templates),
        }

    def pictures(self) -> dict[str, list[np.ndarray]]:
        templates = list(self.scanner.templates)
        if self.cascade is not None:
            verifier, grid = (
                self.cascade.verifier,
                (*self.shape.patch_cells, self.scanner.templates.shape[-1]),
            )
            templates.append(
                verifier.appearance.ties.unfold(verifier.linear)[0, : np.prod(grid)].reshape(grid)
            )
        return {
            "templates": [gallery.draw_template(template) for template in templates],
            "selected copies": [gallery.as_rgb(crop) for crop in self.selected_copies],
            "selected background": [gallery.as_rgb(crop) for crop in self.selected_background],
        }

    def to_state(self) -> tuple[state.Facts, state.Arrays]:
        return state.flatten(**vars(self))

    @classmethod
    def from_state(cls, facts: state.Facts, arrays: state.Arrays) -> "ClassModel":
        return cls(*state.restore(facts, arrays))
