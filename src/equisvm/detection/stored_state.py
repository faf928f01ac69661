"""The model of one class as JSON facts and named arrays. These names are those of the model file."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from equisvm.detection.config import Hog, Outline
from equisvm.detection.data.looks import Looks
from equisvm.detection.descriptors.hog import HogDescriptor
from equisvm.detection.descriptors.network import Backbone, NetworkDescriptor
from equisvm.detection.descriptors.stacked import StackedDescriptor
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.heatmap.head import Head
from equisvm.detection.model import ClassModel
from equisvm.detection.stages.calibrate import Calibration
from equisvm.detection.stages.cascade import Cascade, LaterStages
from equisvm.detection.stages.outline import ROW_LENGTH, Outliner
from equisvm.detection.stages.pool import Pool
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.scan import WINDOW, Scanner
from equisvm.detection.stages.sides import Sides
from equisvm.detection.stages.verify import Verifier
from equisvm.features import codes
from equisvm.features.resnet import ResNet

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]


def flatten(model: ClassModel) -> tuple[Facts, Arrays]:
    """All but the pretrained network, which the classes share."""
    facts: Facts = {name: asdict(getattr(model, name)) for name in ("shape", "symmetry", "calibration")}
    facts |= {"from_points": model.from_points, "knows_angles": model.knows_angles}
    arrays = {"selected.copies": model.selected_copies, "selected.background": model.selected_background}
    if model.looks:
        arrays["looks"] = model.looks.blocks
    if model.cascade:
        facts["sparing"] = model.cascade.is_sparing
        arrays |= {f"scan.{name}": array for name, array in vars(model.cascade.scanner).items()}
    if later := model.cascade and model.cascade.later:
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
            facts["backbone"] = {"source": model.backbone.source, "digest": model.backbone.digest}
            arrays["backbone.weights"] = verifier.second[1]
    if heatmap := model.heatmap:
        facts["heatmap"] = {"sizes": heatmap.sizes.tolist(), "pretrained": bool(heatmap.descriptor.network)}
        arrays |= {
            f"heatmap.{name}": getattr(heatmap.descriptor, name) for name in ("levels", "projection", "bands")
        }
        arrays["heatmap.heads"] = np.array([head.weights for head in heatmap.heads])
    every = {
        "heatmap": heatmap and heatmap.sides,
        "upright": model.upright_sides,
        "turned": model.turned_sides,
    }
    for name, sides in every.items():
        if sides:
            facts.setdefault("sides", {})[name] = {"share": sides.share, "steps": sides.steps}
            arrays[f"sides.{name}"] = sides.weights
    if model.outliner:
        arrays |= {f"outline.{name}": array for name, array in vars(model.outliner).items()}
    if model.pool:
        facts["pool"] = asdict(model.pool)
    return facts, arrays


def restore(facts: Facts, arrays: Arrays, network: ResNet | None) -> ClassModel:
    """The inverse of `flatten`. Compiled loops trust their inputs, so a misfit is a ValueError."""
    shape, symmetry = Shape(**facts["shape"]), Symmetry(**facts["symmetry"])
    if not (0.1 < shape.smallest < shape.largest < 1e6 and 1e-3 < shape.aspect < 1e3):
        raise ValueError("impossible sizes")
    selected = arrays["selected.copies"], arrays["selected.background"]
    channels, pool, looks = selected[0].shape[3], None, None
    sides = {
        name: Sides(
            _taken(arrays, f"sides.{name}", Sides.row_length(channels) + 1, 4), own["share"], own["steps"]
        )
        for name, own in facts.get("sides", {}).items()
    }
    heatmap = (
        _heatmap(facts["heatmap"], arrays, symmetry, channels, network, sides.get("heatmap"))
        if "heatmap" in facts
        else None
    )
    if "pool" in facts:
        routes = (Calibration(**facts["pool"][name]) for name in ("templates", "heatmap"))
        pool = Pool(next(routes), next(routes), float(facts["pool"]["share"]))
    cascade = _cascade(facts, arrays, shape, symmetry, channels, network) if pool or not heatmap else None
    if "looks" in arrays:
        looks = Looks(_taken(arrays, "looks", len(arrays["looks"]), channels + Looks.BESIDE_COLOURS))
    calibration = Calibration(**facts["calibration"])
    from_points, knows_angles = facts.get("from_points", False), facts.get("knows_angles", True)
    outliner = _outliner(arrays) if "outline.hidden" in arrays else None
    model = ClassModel(
        shape, symmetry, cascade, calibration, *selected, heatmap, pool, looks, from_points, knows_angles
    )
    return replace(
        model, upright_sides=sides.get("upright"), turned_sides=sides.get("turned"), outliner=outliner
    )


def _outliner(arrays: Arrays) -> Outliner:
    reaches = len(Outline.REACHES)
    hidden = _taken(arrays, "outline.hidden", reaches, ROW_LENGTH + 1, Outline.UNITS)
    return Outliner(hidden, _taken(arrays, "outline.output", reaches, Outline.UNITS + 1, Outline.PLACES))


def _cascade(
    facts: Facts, arrays: Arrays, shape: Shape, symmetry: Symmetry, channels: int, network: ResNet | None
) -> Cascade:
    scan_only, slots = "pose.angles" not in arrays, len(arrays["scan.biases"])
    words = None if scan_only else _taken(arrays, "verifier.filters", codes.SIDE**2, Hog.WORDS)
    hog = HogDescriptor(shape, symmetry, channels, words)
    scanner = Scanner(
        _taken(arrays, "scan.templates", slots, *WINDOW, len(hog.blank)),
        _taken(arrays, "scan.biases", slots),
        _taken(arrays, "scan.extents", slots, 2),
    )
    is_sparing = facts.get("sparing", False)
    if scan_only:
        return Cascade(hog, shape, scanner, None, is_sparing)
    in_window, in_patch = (int(np.prod(grid)) * len(hog.blank) + 1 for grid in (WINDOW, hog.grid))
    angles = _taken(arrays, "pose.angles", in_window, len(symmetry.angles))
    steps = _taken(arrays, "pose.steps", len(arrays["pose.steps"]), in_patch, 5)
    second, features, landmarks = None, hog.ties.count, len(arrays["verifier.landmarks"])
    if "backbone" in facts:
        backbone = Backbone(facts["backbone"]["source"], facts["backbone"]["digest"], network)
        descriptor = NetworkDescriptor(shape, symmetry, backbone)
        second = descriptor, _taken(arrays, "backbone.weights", descriptor.row_length + 1)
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
    later = LaterStages(pose, _taken(arrays, "screen.weights", in_patch), verifier)
    return Cascade(hog, shape, scanner, later, is_sparing)


def _heatmap(
    facts: Facts,
    arrays: Arrays,
    symmetry: Symmetry,
    channels: int,
    network: ResNet | None,
    sides: Sides | None,
) -> Heatmap:
    network, sizes = network if facts["pretrained"] else None, np.array(facts["sizes"], float)
    if not 1 < sizes.min() <= sizes.max() < 1e6:
        raise ValueError("impossible sizes")
    depth = sum(StackedDescriptor.stage_depths(network, channels))
    descriptor = StackedDescriptor(
        network,
        _taken(arrays, "heatmap.levels", channels + 1),
        _taken(arrays, "heatmap.projection", depth + 1, arrays["heatmap.projection"].shape[1]),
        _taken(arrays, "heatmap.bands", channels, channels),
    )
    heads = _taken(arrays, "heatmap.heads", len(arrays["heatmap.heads"]), Head.size(descriptor.depth))
    return Heatmap(descriptor, symmetry, sizes, [Head(weights, descriptor.depth) for weights in heads], sides)


def _taken(arrays: Arrays, name: str, *shape: int) -> np.ndarray:
    array = arrays[name].astype(np.float32)
    if array.shape != shape or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} does not fit the model")
    return array
