"""The features of a frozen, pretrained network."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from equisvm.detection.config import CELL, Patch
from equisvm.detection.geometry.pyramid import Patches, untoned
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.table import flat
from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME, load_backbone
from equisvm.features.resnet import STAGES, ResNet

_CHANNELS, _STRIDE = STAGES["layer3"]


@dataclass(frozen=True)
class Backbone:
    """Which weights a model was trained with."""

    source: str
    """Their name, or where they were."""
    digest: str
    weights: ResNet | None = field(default=None, compare=False)
    """A model of format 1 does not hold them."""

    @classmethod
    def named(cls, name: str) -> "Backbone":
        weights = load_backbone(name).compact
        return cls(Path(name).name, weights.digest, weights)

    @cached_property
    def network(self) -> ResNet:
        if self.weights is not None:
            return self.weights
        # On another machine the folder is not there, and the hub's weights may well be the same.
        is_gone = Path(self.source).is_absolute() and not Path(self.source).exists()
        needs = f"the model needs the backbone that it was trained with, {self.source}"
        try:
            network = load_backbone(NAME if is_gone else self.source)
        except EquisvmError as error:
            raise EquisvmError(f"{needs}. {error}") from error
        if network.digest != self.digest:
            state = "is not there" if is_gone else "now holds other weights"
            raise EquisvmError(f"{needs}, which {state}. Put it back, or train again.")
        return network


class NetworkDescriptor:
    rim = 12

    def __init__(self, shape: Shape, symmetry: Symmetry, backbone: Backbone) -> None:
        self.backbone, self._half_turns = backbone, symmetry.turns_freely
        self.size = Patch.NETWORK_ZOOM * shape.size_in_patch
        columns, rows = map(round, (shape.sides(self.size) + 2 * Patch.NETWORK_MARGIN) / _STRIDE)
        self.grid = rows * _STRIDE // CELL, columns * _STRIDE // CELL
        self.row_length = rows * columns * _CHANNELS

    def dense(self, patches: Patches) -> np.ndarray:
        """The first stage, whose cells are those of the map."""
        return np.sqrt(np.moveaxis(self.backbone.network.features(_seen(patches), ["layer1"])[0], 1, -1))

    def rows(self, patches: Patches) -> np.ndarray:
        """The last stage. The network has no symmetry of its own, so it is averaged over half turns."""
        images = _seen(patches)
        views = [images, images[..., ::-1, ::-1]] if self._half_turns else [images]
        return flat(self.backbone.network.described(views))


def _seen(patches: Patches) -> np.ndarray:
    """The network takes RGB or grey."""
    return untoned(patches.planes if patches.planes.shape[1] in (1, 3) else patches.grey()[:, None])
