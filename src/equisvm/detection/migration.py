"""Models of formats 1 and 2, brought to today's when they are loaded.

They have a detector for each class. Each becomes a finder of that one class, and so finds what it found.
"""

from pathlib import Path
from typing import Any

from equisvm.detection.geometry.shape import Shape
from equisvm.detection.stored_state import Arrays
from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME, load_backbone
from equisvm.features.resnet import ResNet


def migrate(description: dict[str, Any], arrays: Arrays, version: int) -> None:
    """In place."""
    classes = description.pop("classes")
    description["finders"] = [
        {"classes": [entry["name"]], "from_points": False, "knows_angles": True, "usual": None}
        | entry["stages"]
        for entry in classes
    ]
    description["summaries"] = {
        entry["name"]: entry["training"] | {"length": Shape(**entry["stages"]["shape"]).typical_length}
        for entry in classes
    }
    for finder in description["finders"]:
        finder.get("heatmap", {}).update(maps=24, object_pixels=30, all_search=True)
        finder["peaks"] = {"density": 0.45 if finder.pop("sparing", False) else 1.3, "floor": -2.0}
        finder["peaks"]["lengths"] = Shape(**finder["shape"]).scanned_lengths.tolist()
    if version == 1:
        description["options"]["method"], description["known_classes"] = "template", []
        for backbone in [finder["backbone"] for finder in description["finders"] if "backbone" in finder][:1]:
            arrays |= {f"network/{name}": tensor for name, tensor in _network(**backbone).tensors.items()}


def _network(source: str, digest: str) -> ResNet:
    """Format 1 only names its weights.

    On another machine their folder is gone, and the hub's may be the same.
    """
    is_gone = Path(source).is_absolute() and not Path(source).exists()
    needs = f"the model needs the backbone that it was trained with, {source}"
    try:
        network = load_backbone(NAME if is_gone else source)
    except EquisvmError as error:
        raise EquisvmError(f"{needs}. {error}") from error
    if network.digest != digest:
        raise EquisvmError(
            f"{needs}, which {'is not there' if is_gone else 'now holds other weights'}. Put it back, or "
            "train again."
        )
    return network
