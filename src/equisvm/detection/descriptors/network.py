"""The features of a frozen, pretrained network."""

import numpy as np

from equisvm.detection.config import CELL, Patch
from equisvm.detection.geometry.pyramid import Patches, untoned
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.table import flat
from equisvm.features.resnet import STAGES, ResNet

_CHANNELS, _STRIDE = STAGES["layer3"]


class NetworkDescriptor:
    rim = 12

    def __init__(self, shape: Shape, symmetry: Symmetry, network: ResNet) -> None:
        self.network, self._half_turns = network, symmetry.turns_freely
        self.size = Patch.NETWORK_ZOOM * shape.size_in_patch
        columns, rows = map(round, (shape.sides(self.size) + 2 * Patch.NETWORK_MARGIN) / _STRIDE)
        self.grid = rows * _STRIDE // CELL, columns * _STRIDE // CELL
        self.row_length = rows * columns * _CHANNELS

    def dense(self, patches: Patches) -> np.ndarray:
        """The first stage, whose cells are those of the map."""
        return np.sqrt(np.moveaxis(self.network.features(_seen(patches), ["layer1"])[0], 1, -1))

    def rows(self, patches: Patches) -> np.ndarray:
        """The last stage. The network has no symmetry of its own, so it is averaged over half turns."""
        images = _seen(patches)
        views = [images, images[..., ::-1, ::-1]] if self._half_turns else [images]
        return flat(self.network.described(views))


def _seen(patches: Patches) -> np.ndarray:
    """The network takes RGB or grey."""
    return untoned(patches.planes if patches.planes.shape[1] in (1, 3) else patches.grey()[:, None])
