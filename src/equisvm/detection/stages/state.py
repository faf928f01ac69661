"""The model of one class as JSON facts and named arrays. These names are those of the model file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from equisvm.detection.stages import cells, pretrained
from equisvm.detection.stages.appearance import WORDS, Appearance
from equisvm.detection.stages.calibration import Calibration
from equisvm.detection.stages.cascade import Cascade
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.pretrained import Network, Pretrained
from equisvm.detection.stages.scan import WINDOW, Scanner
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import Symmetry
from equisvm.detection.stages.verifier import Kernel, Verifier
from equisvm.features import codes

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]


def flatten(
    shape: Shape,
    symmetry: Symmetry,
    scanner: Scanner,
    cascade: Cascade | None,
    calibration: Calibration,
    selected_copies: np.ndarray,
    selected_background: np.ndarray,
) -> tuple[Facts, Arrays]:
    facts: Facts = {
        "shape": asdict(shape),
        "symmetry": {"max_rotation": symmetry.max_rotation, "mirror": symmetry.mirror},
        "calibration": asdict(calibration),
    }
    arrays = {
        "scan.templates": scanner.templates,
        "scan.biases": scanner.biases,
        "scan.extents": scanner.extents,
        "selected.copies": selected_copies,
        "selected.background": selected_background,
    }
    if cascade is not None:
        verifier = cascade.verifier
        facts["gamma"] = verifier.kernel.gamma
        arrays |= {
            "pose.angles": cascade.pose.angles,
            "pose.steps": cascade.pose.steps,
            "screen.weights": cascade.screen,
            "verifier.filters": verifier.appearance.filters,
            "verifier.linear": verifier.linear,
            "verifier.landmarks": verifier.kernel.landmarks.astype(np.float16),
            "verifier.dual": verifier.dual,
            "verifier.centre": verifier.centre,
        }
        if verifier.pretrained is not None:
            facts["backbone"] = asdict(verifier.pretrained.network)
            arrays["backbone.weights"] = verifier.pretrained.weights
    return facts, arrays


def restore(
    facts: Facts, arrays: Arrays
) -> tuple[Shape, Symmetry, Scanner, Cascade | None, Calibration, np.ndarray, np.ndarray]:
    """The inverse of `flatten`. Compiled loops trust their inputs, so a misfit is a ValueError."""
    shape, symmetry = Shape(**facts["shape"]), Symmetry(**facts["symmetry"])
    if not (0.1 < shape.smallest < shape.largest < 1e6 and 1e-3 < shape.aspect < 1e3):
        raise ValueError("impossible sizes")
    slots, channels = len(arrays["scan.biases"]), arrays["selected.copies"].shape[3]
    scanner = Scanner(
        _taken(arrays, "scan.templates", slots, WINDOW, WINDOW, cells.depth(channels)),
        _taken(arrays, "scan.biases", slots),
        _taken(arrays, "scan.extents", slots, 2),
    )
    cascade = _cascade(facts, arrays, shape, symmetry, channels) if "pose.angles" in arrays else None
    calibration = Calibration(**facts["calibration"])
    return (
        shape,
        symmetry,
        scanner,
        cascade,
        calibration,
        arrays["selected.copies"],
        arrays["selected.background"],
    )


def _cascade(facts: Facts, arrays: Arrays, shape: Shape, symmetry: Symmetry, channels: int) -> Cascade:
    in_window, in_patch = (
        count * cells.depth(channels) for count in (WINDOW**2, int(np.prod(shape.patch_cells)))
    )
    pose = PoseEstimator(
        _taken(arrays, "pose.angles", in_window + 1, len(symmetry.angles)),
        _taken(arrays, "pose.steps", len(arrays["pose.steps"]), in_patch + 1, 5),
    )
    filters = _taken(arrays, "verifier.filters", codes.SIDE**2, WORDS)
    appearance = Appearance(filters, symmetry.of_patch(), shape.patch_cells, channels)
    features, landmarks = appearance.ties.count, len(arrays["verifier.landmarks"])
    backbone = None
    if "backbone" in facts:
        weights = _taken(arrays, "backbone.weights", pretrained.feature_count(shape) + 1)
        backbone = Pretrained(Network(**facts["backbone"]), weights)
    verifier = Verifier(
        appearance,
        _taken(arrays, "verifier.linear", features + 1),
        Kernel(_taken(arrays, "verifier.landmarks", landmarks, features), float(facts["gamma"])),
        _taken(arrays, "verifier.dual", landmarks + 1),
        _taken(arrays, "verifier.centre", features),
        backbone,
    )
    return Cascade(pose, _taken(arrays, "screen.weights", in_patch + 1), verifier)


def _taken(arrays: Arrays, name: str, *shape: int) -> np.ndarray:
    array = arrays[name].astype(np.float32)
    if array.shape != shape or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} does not fit the model")
    return array
