"""The trained detector of one class."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection.stages import cells, gallery, patches
from equisvm.detection.stages.appearance import Appearance
from equisvm.detection.stages.calibration import Calibration
from equisvm.detection.stages.decision import decide
from equisvm.detection.stages.found import Found
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.poses import upright
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.scan import LENGTH, WINDOW, Quota, Scanner, levels_of, squares_in
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import Symmetry
from equisvm.detection.stages.verifier import Verifier
from equisvm.errors import EquisvmError

QUOTA = Quota(floor=-1.5, density=0.7)


@dataclass(frozen=True)
class ClassModel:
    shape: Shape
    symmetry: Symmetry
    scanner: Scanner
    pose: PoseEstimator | None
    verifier: Verifier | None
    """With no pose and no verifier, the scan decides alone."""
    calibration: Calibration
    selected_copies: np.ndarray
    selected_background: np.ndarray

    @property
    def typical_length(self) -> float:
        return self.shape.typical * self.shape.elongation

    @property
    def reach(self) -> float:
        """How many pixels from an object's centre its score depends on."""
        return 0.75 * self.shape.largest * self.shape.elongation

    def prepare(self) -> None:
        """Load what is not in the model's file."""

    def find(self, pixels: np.ndarray, valid: np.ndarray | None, threshold: float) -> Found:
        """The objects in uint8 pixels (height, width, channels). `valid` is false where there is no data."""
        pyramid, shape = Pyramid(pixels, valid), self.shape
        levels = levels_of(pyramid, shape, len(self.scanner.templates))
        windows = self.scanner.peaks(levels, squares_in(pyramid, shape), QUOTA)
        if self.pose is None or self.verifier is None:
            poses, margins = self.scanner.boxes(windows), windows.scores
        else:
            poses = self.pose.poses(pyramid, windows, shape, self.symmetry)
            margins = self.verifier.margins(pyramid, poses, shape)
        poses, margins = decide(pyramid, poses, margins, shape)
        scores = self.calibration.scores(margins)
        poses, scores = poses[scores >= threshold], scores[scores >= threshold]
        return Found(pyramid.clipped(upright(poses, shape.roundness)), boxes.normalised(poses), scores)

    def describe(self) -> dict[str, Any]:
        shape = self.shape
        return {
            "stages": "scan" if self.verifier is None else "scan, pose, verifier",
            "window": round(self.typical_length * WINDOW * cells.CELL / LENGTH),
            "length": round(self.typical_length, 1),
            "width": round(shape.typical / shape.elongation, 1),
            "lengths_searched": [round(size * shape.elongation, 1) for size in (shape.smallest, shape.largest)],
            "scales": len(shape.scanned_sizes),
            "slots": len(self.scanner.templates),
        }

    def pictures(self) -> dict[str, list[np.ndarray]]:
        templates = list(self.scanner.templates)
        if self.verifier is not None:
            grid = (*self.shape.patch_cells, self.scanner.templates.shape[-1])
            templates.append(self.verifier.weights[: np.prod(grid)].reshape(grid))
        return {
            "templates": [gallery.draw_template(template) for template in templates],
            "selected copies": [gallery.as_rgb(crop) for crop in self.selected_copies],
            "selected background": [gallery.as_rgb(crop) for crop in self.selected_background],
        }

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        facts = {name: asdict(getattr(self, name)) for name in ("shape", "symmetry", "calibration")}
        arrays = {f"scan.{name}": array for name, array in vars(self.scanner).items()}
        arrays |= {"selected.copies": self.selected_copies, "selected.background": self.selected_background}
        if self.pose is not None and self.verifier is not None:
            arrays |= {f"pose.{name}": array for name, array in vars(self.pose).items()}
            arrays |= {"verifier.filters": self.verifier.appearance.filters, "verifier.weights": self.verifier.weights}
        return facts, arrays

    @classmethod
    def from_state(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "ClassModel":
        def part(name: str) -> dict[str, np.ndarray]:
            return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}

        verifier = part("verifier")
        return cls(
            Shape(**facts["shape"]),
            Symmetry(**facts["symmetry"]),
            Scanner(**part("scan")),
            PoseEstimator(**part("pose")) if verifier else None,
            Verifier(Appearance(verifier["filters"]), verifier["weights"]) if verifier else None,
            Calibration(**facts["calibration"]),
            arrays["selected.copies"],
            arrays["selected.background"],
        )
