"""A finder as JSON facts and named arrays. These names are those of the model file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from equisvm.detection.config import Hog, Outline, Scan
from equisvm.detection.descriptors.appearance import GRID, Appearance
from equisvm.detection.descriptors.encoder import Encoder
from equisvm.detection.descriptors.hog import HogDescriptor
from equisvm.detection.descriptors.network import NetworkDescriptor
from equisvm.detection.descriptors.stacked import StackedDescriptor
from equisvm.detection.finder import Finder
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.heatmap.head import Head
from equisvm.detection.stages.calibrate import Calibration
from equisvm.detection.stages.cascade import Cascade, LaterStages
from equisvm.detection.stages.classify import Classifier
from equisvm.detection.stages.outline import ROW_LENGTH, Outliner
from equisvm.detection.stages.pool import Pool
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.scan import WINDOW, Scanner
from equisvm.detection.stages.sides import Sides
from equisvm.detection.stages.usual import Usual
from equisvm.detection.stages.verify import Kernel, Second, Verifier
from equisvm.features import codes
from equisvm.features.quantised import QuantisedResNet, map_names
from equisvm.features.resnet import ResNet

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]


def flatten(finder: Finder) -> tuple[Facts, Arrays]:
    """All but the pretrained network, which the finders share."""
    facts: Facts = {
        "classes": finder.classes,
        "from_points": finder.from_points,
        "knows_angles": finder.knows_angles,
        "usual": finder.usual and asdict(finder.usual),
    }
    facts |= {name: asdict(getattr(finder, name)) for name in ("shape", "symmetry", "calibration")}
    arrays: Arrays = {}
    if finder.examples:
        arrays["selected.copies"], arrays["selected.background"] = finder.examples
    if finder.cascade:
        facts["peaks"] = {"density": finder.cascade.density, "floor": finder.cascade.floor}
        facts["peaks"]["lengths"] = finder.cascade.lengths.tolist()
        arrays |= {f"scan.{name}": array for name, array in vars(finder.cascade.scanner).items()}
    if later := finder.cascade and finder.cascade.later:
        arrays |= {"pose.angles": later.pose.angles, "pose.steps": later.pose.steps}
        arrays["screen.weights"] = later.screen
    if verifier := finder.cascade and finder.cascade.verifier:
        facts["gamma"] = verifier.kernel and verifier.kernel.gamma
        arrays |= _verifier_arrays(verifier)
    if heatmap := finder.heatmap:
        descriptor = heatmap.descriptor
        facts["heatmap"] = {
            "sizes": heatmap.sizes.tolist(),
            "object_pixels": heatmap.object_pixels,
            "pretrained": bool(descriptor.encoder.network),
            "maps": heatmap.heads[0].maps,
            "all_search": heatmap.all_search,
        }
        arrays |= _encoder_arrays("heatmap", descriptor.encoder)
        arrays |= {"heatmap.projection": descriptor.projection, "heatmap.bands": descriptor.bands}
        arrays["heatmap.heads"] = np.array([head.weights for head in heatmap.heads])
    if classifier := finder.classifier:
        if classifier.appearance.encoder:
            arrays |= _encoder_arrays("classifier", classifier.appearance.encoder)
        arrays |= {
            "classifier.standardisation": classifier.standardisation,
            "classifier.weights": classifier.weights,
        }
        arrays["classifier.landmarks"] = classifier.landmarks.astype(np.float16)
    regressions = {
        "heatmap": heatmap and heatmap.sides,
        "upright": finder.upright_sides,
        "turned": finder.turned_sides,
    }
    for name, sides in regressions.items():
        if sides:
            facts.setdefault("sides", {})[name] = {"share": sides.share, "steps": sides.steps}
            arrays[f"sides.{name}"] = sides.weights
    if finder.outliner:
        arrays |= {f"outline.{name}": array for name, array in vars(finder.outliner).items()}
    if finder.pool:
        facts["pool"] = asdict(finder.pool)
    return facts, arrays


def _verifier_arrays(verifier: Verifier) -> Arrays:
    assert isinstance(verifier.descriptor, HogDescriptor) and verifier.descriptor.words is not None
    arrays = {
        "verifier.filters": verifier.descriptor.words,
        "verifier.linear": verifier.linear,
        "verifier.centre": verifier.centre,
    }
    if kernel := verifier.kernel:
        arrays |= {"verifier.landmarks": kernel.landmarks.astype(np.float16), "verifier.dual": kernel.dual}
    return arrays | ({"backbone.weights": verifier.second[1]} if verifier.second else {})


def _encoder_arrays(stage: str, encoder: Encoder) -> Arrays:
    ranges = (
        {f"{stage}.ranges": encoder.network.ranges} if isinstance(encoder.network, QuantisedResNet) else {}
    )
    return {f"{stage}.levels": encoder.levels, **ranges}


def restore(facts: Facts, arrays: Arrays, channels: int, network: ResNet | None) -> Finder:
    """The inverse of `flatten`. Compiled loops trust their inputs, so a misfit is a ValueError."""
    shape, symmetry, classes = Shape(**facts["shape"]), Symmetry(**facts["symmetry"]), tuple(facts["classes"])
    if not (0.1 < shape.smallest < shape.largest < 1e6 and 1e-3 < shape.aspect < 1e3):
        raise ValueError("impossible sizes")
    sides = {
        name: Sides(_taken(arrays, f"sides.{name}", Sides.row_length(channels) + 1, 4), **settings)
        for name, settings in facts.get("sides", {}).items()
    }
    heatmap = pool = None
    if "heatmap" in facts:
        heatmap = _heatmap(facts, arrays, symmetry, channels, network, sides.get("heatmap"))
    if "pool" in facts:
        by_route = {name: Calibration(**facts["pool"][name]) for name in ("templates", "heatmap")}
        pool = Pool(**by_route, share=float(facts["pool"]["share"]))
    return Finder(
        classes,
        shape,
        symmetry,
        facts["from_points"],
        Calibration(**facts["calibration"]),
        cascade=_cascade(facts, arrays, shape, symmetry, channels, network) if pool or not heatmap else None,
        heatmap=heatmap,
        pool=pool,
        classifier=_classifier(arrays, len(classes), symmetry, channels, network)
        if len(classes) > 1
        else None,
        knows_angles=facts["knows_angles"],
        usual=facts["usual"] and Usual(**{name: float(value) for name, value in facts["usual"].items()}),
        upright_sides=sides.get("upright"),
        turned_sides=sides.get("turned"),
        outliner=_outliner(arrays) if "outline.hidden" in arrays else None,
        examples=(arrays["selected.copies"], arrays["selected.background"])
        if "selected.copies" in arrays
        else None,
    )


def _encoder(stage: str, arrays: Arrays, channels: int, network: ResNet | None) -> Encoder:
    levels = _taken(arrays, f"{stage}.levels", channels + 1)
    if network is None or f"{stage}.ranges" not in arrays:
        return Encoder(network, levels)
    return Encoder(QuantisedResNet(network, _taken(arrays, f"{stage}.ranges", len(map_names()))), levels)


def _classifier(
    arrays: Arrays, classes: int, symmetry: Symmetry, channels: int, network: ResNet | None
) -> Classifier:
    encoder = _encoder("classifier", arrays, channels, network) if "classifier.levels" in arrays else None
    blank = Pyramid(np.zeros((1, 1, channels), np.uint8)).patches(np.eye(3)[None], GRID)
    features = sum(part.shape[1] for part in Appearance(symmetry, None).parts(blank, np.ones(1)))
    features, landmarks = (
        features + (sum(encoder.depths) if encoder else 0),
        len(arrays["classifier.landmarks"]),
    )
    return Classifier(
        Appearance(symmetry, encoder),
        _taken(arrays, "classifier.standardisation", 2, features),
        _taken(arrays, "classifier.landmarks", landmarks, features),
        _taken(arrays, "classifier.weights", landmarks + 1, classes),
    )


def _outliner(arrays: Arrays) -> Outliner:
    reaches = len(Outline.REACHES)
    hidden = _taken(arrays, "outline.hidden", reaches, ROW_LENGTH + 1, Outline.UNITS)
    return Outliner(hidden, _taken(arrays, "outline.output", reaches, Outline.UNITS + 1, Outline.PLACES))


def _cascade(
    facts: Facts, arrays: Arrays, shape: Shape, symmetry: Symmetry, channels: int, network: ResNet | None
) -> Cascade:
    is_verified, slots = "verifier.linear" in arrays, len(arrays["scan.biases"])
    words = _taken(arrays, "verifier.filters", codes.SIDE**2, Hog.WORDS) if is_verified else None
    hog, later = HogDescriptor(shape, symmetry, channels, words), None
    scanner = Scanner(
        _taken(arrays, "scan.templates", slots, *WINDOW, len(hog.blank)),
        _taken(arrays, "scan.biases", slots),
        _taken(arrays, "scan.extents", slots, 2),
    )
    if "pose.angles" in arrays:
        in_window, in_patch = (int(np.prod(grid)) * len(hog.blank) + 1 for grid in (WINDOW, hog.grid))
        angles = _taken(arrays, "pose.angles", in_window, len(symmetry.angles))
        steps = _taken(arrays, "pose.steps", len(arrays["pose.steps"]), in_patch, 5)
        later = LaterStages(
            PoseEstimator(hog, shape, symmetry, angles, steps),
            _taken(arrays, "screen.weights", in_patch),
            _verifier(facts, arrays, hog, _second(arrays, shape, symmetry, network)) if is_verified else None,
        )
    density, floor = float(facts["peaks"]["density"]), float(facts["peaks"]["floor"])
    if not 0 < density <= Scan.CROWDED:
        raise ValueError("impossible density of peaks")
    lengths = np.array(facts["peaks"]["lengths"], float).reshape(-1)
    if not shape.smallest <= lengths.min() <= lengths.max() <= shape.largest * shape.elongation:
        raise ValueError("impossible sizes")
    return Cascade(hog, shape, scanner, later, lengths, density, floor)


def _second(arrays: Arrays, shape: Shape, symmetry: Symmetry, network: ResNet | None) -> Second | None:
    if "backbone.weights" not in arrays:
        return None
    if network is None:
        raise ValueError("the network is missing")
    descriptor = NetworkDescriptor(shape, symmetry, network)
    return descriptor, _taken(arrays, "backbone.weights", descriptor.row_length + 1)


def _verifier(facts: Facts, arrays: Arrays, hog: HogDescriptor, second: Second | None) -> Verifier:
    features, kernel = hog.ties.count, None
    if facts["gamma"] is not None:
        count = len(arrays["verifier.landmarks"])
        landmarks = _taken(arrays, "verifier.landmarks", count, features)
        kernel = Kernel(landmarks, float(facts["gamma"]), _taken(arrays, "verifier.dual", count + 1))
    linear, centre = (
        _taken(arrays, "verifier.linear", features + 1),
        _taken(arrays, "verifier.centre", features),
    )
    return Verifier(hog, linear, centre, kernel, second)


def _heatmap(
    facts: Facts,
    arrays: Arrays,
    symmetry: Symmetry,
    channels: int,
    network: ResNet | None,
    sides: Sides | None,
) -> Heatmap:
    sizes = np.array(facts["heatmap"]["sizes"], float)
    object_pixels = float(facts["heatmap"]["object_pixels"])
    if not (1 < sizes.min() <= sizes.max() < 1e6 and 1 < object_pixels < 100):
        raise ValueError("impossible sizes")
    encoder = _encoder("heatmap", arrays, channels, network if facts["heatmap"]["pretrained"] else None)
    descriptor = StackedDescriptor(
        encoder,
        _taken(arrays, "heatmap.projection", sum(encoder.depths) + 1, arrays["heatmap.projection"].shape[1]),
        _taken(arrays, "heatmap.bands", channels, channels),
    )
    maps = int(facts["heatmap"]["maps"])
    if maps % 8:
        raise ValueError("impossible number of maps")
    weights = _taken(arrays, "heatmap.heads", len(arrays["heatmap.heads"]), Head.size(descriptor.depth, maps))
    heads = [Head(of_head, descriptor.depth, maps) for of_head in weights]
    return Heatmap(
        descriptor,
        symmetry,
        sizes,
        heads,
        facts["from_points"],
        object_pixels,
        sides,
        bool(facts["heatmap"]["all_search"]),
    )


def _taken(arrays: Arrays, name: str, *shape: int) -> np.ndarray:
    array = arrays[name].astype(np.float32)
    if array.shape != shape or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} does not fit the model")
    return array
