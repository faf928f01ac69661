"""The model of one class as JSON facts and named arrays. These names are those of the model file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from equisvm.detection.config import Hog
from equisvm.detection.descriptors.hog import HogDescriptor
from equisvm.detection.descriptors.network import Backbone, NetworkDescriptor
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.model import ClassModel
from equisvm.detection.stages.calibrate import Calibration
from equisvm.detection.stages.cascade import Cascade, LaterStages
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.scan import WINDOW, Scanner
from equisvm.detection.stages.verify import Verifier
from equisvm.features import codes

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]


def flatten(model: ClassModel) -> tuple[Facts, Arrays]:
    facts: Facts = {name: asdict(getattr(model, name)) for name in ("shape", "symmetry", "calibration")}
    arrays = {f"scan.{name}": array for name, array in vars(model.cascade.scanner).items()}
    arrays |= {"selected.copies": model.selected_copies, "selected.background": model.selected_background}
    if later := model.cascade.later:
        verifier = later.verifier
        assert isinstance(verifier.descriptor, HogDescriptor) and verifier.descriptor.words is not None
        facts["gamma"] = verifier.gamma
        arrays |= {
            "pose.angles": later.pose.angles,
            "pose.steps": later.pose.steps,
            "screen.weights": later.screen,
            "verifier.filters": verifier.descriptor.words,
            "verifier.linear": verifier.linear,
            "verifier.landmarks": verifier.landmarks.astype(np.float16),
            "verifier.dual": verifier.dual,
            "verifier.centre": verifier.centre,
        }
        if verifier.second and model.backbone:
            facts["backbone"] = {**asdict(model.backbone), "half_turns": model.symmetry.turns_freely}
            arrays["backbone.weights"] = verifier.second[1]
    return facts, arrays


def restore(facts: Facts, arrays: Arrays) -> ClassModel:
    """The inverse of `flatten`. Compiled loops trust their inputs, so a misfit is a ValueError."""
    shape, symmetry = Shape(**facts["shape"]), Symmetry(**facts["symmetry"])
    if not (0.1 < shape.smallest < shape.largest < 1e6 and 1e-3 < shape.aspect < 1e3):
        raise ValueError("impossible sizes")
    selected = arrays["selected.copies"], arrays["selected.background"]
    cascade = _cascade(facts, arrays, shape, symmetry, selected[0].shape[3])
    return ClassModel(shape, symmetry, cascade, Calibration(**facts["calibration"]), *selected)


def _cascade(facts: Facts, arrays: Arrays, shape: Shape, symmetry: Symmetry, channels: int) -> Cascade:
    scan_only, slots = "pose.angles" not in arrays, len(arrays["scan.biases"])
    words = None if scan_only else _taken(arrays, "verifier.filters", codes.SIDE**2, Hog.WORDS)
    hog = HogDescriptor(shape, symmetry, channels, words)
    scanner = Scanner(
        _taken(arrays, "scan.templates", slots, *WINDOW, len(hog.blank)),
        _taken(arrays, "scan.biases", slots),
        _taken(arrays, "scan.extents", slots, 2),
    )
    if scan_only:
        return Cascade(hog, shape, scanner, None)
    in_window, in_patch = (int(np.prod(grid)) * len(hog.blank) + 1 for grid in (WINDOW, hog.grid))
    angles = _taken(arrays, "pose.angles", in_window, len(symmetry.angles))
    steps = _taken(arrays, "pose.steps", len(arrays["pose.steps"]), in_patch, 5)
    second, features, landmarks = None, hog.ties.count, len(arrays["verifier.landmarks"])
    if "backbone" in facts:
        network = NetworkDescriptor(
            shape, symmetry, Backbone(facts["backbone"]["source"], facts["backbone"]["digest"])
        )
        second = network, _taken(arrays, "backbone.weights", network.row_length + 1)
    verifier = Verifier(
        hog,
        _taken(arrays, "verifier.linear", features + 1),
        _taken(arrays, "verifier.landmarks", landmarks, features),
        float(facts["gamma"]),
        _taken(arrays, "verifier.dual", landmarks + 1),
        _taken(arrays, "verifier.centre", features),
        second,
    )
    pose = PoseEstimator(hog, shape, symmetry, angles, steps)
    return Cascade(
        hog, shape, scanner, LaterStages(pose, _taken(arrays, "screen.weights", in_patch), verifier)
    )


def _taken(arrays: Arrays, name: str, *shape: int) -> np.ndarray:
    array = arrays[name].astype(np.float32)
    if array.shape != shape or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} does not fit the model")
    return array
