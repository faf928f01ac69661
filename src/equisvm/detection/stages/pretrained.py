"""Scoring poses with the features of a frozen network."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from equisvm.detection.stages import patches
from equisvm.detection.stages.poses import frames
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.ridge import predict
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.tone import as_pixels
from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME, STAGES, Backbone, load_backbone

_STAGE = "layer3"
_CHANNELS, _STRIDE = STAGES[_STAGE]
_ZOOM, _MARGIN = 2, 12


@dataclass(frozen=True)
class Network:
    source: str
    """The backbone's name, or where its weights were."""
    digest: str
    half_turns: bool
    """Whether an object turned by half is the same object."""

    @classmethod
    def named(cls, name: str, half_turns: bool) -> "Network":
        source = str(Path(name).absolute()) if name.lower() != NAME and Path(name).exists() else name
        return cls(source, load_backbone(name).digest, half_turns)

    def load(self) -> Backbone:
        # On another machine the folder is not there, and the hub's weights may well be the same.
        is_gone = Path(self.source).is_absolute() and not Path(self.source).exists()
        needs = f"the model needs the backbone that it was trained with, {self.source}"
        try:
            backbone = load_backbone(NAME if is_gone else self.source)
        except EquisvmError as error:
            raise EquisvmError(f"{needs}. {error}") from error
        if backbone.digest != self.digest:
            state = "is not there" if is_gone else "now holds other weights"
            raise EquisvmError(f"{needs}, which {state}. Put it back, or train again.")
        return backbone

    def describe(self, pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> np.ndarray:
        """(n, cells, channels). The network has no symmetry of its own, so it is averaged over half turns."""
        rows, columns = grid_of(shape)
        planes = pyramid.patches(
            frames(poses, _ZOOM * shape.size_in_patch), (rows * _STRIDE, columns * _STRIDE)
        )
        pixels = as_pixels(planes if pyramid.channels in (1, 3) else planes.mean(axis=1, keepdims=True))
        views = [pixels, pixels[:, ::-1, ::-1]] if self.half_turns else [pixels]
        backbone = self.load()
        mean = np.mean([backbone.features(view, [_STAGE])[0] for view in views], axis=0)
        return np.sqrt(mean).reshape(len(poses), rows * columns, _CHANNELS)


@dataclass(frozen=True)
class Pretrained:
    network: Network
    weights: np.ndarray

    def margins(self, pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> np.ndarray:
        seen = (self.network.describe(pyramid, poses[chunk], shape) for chunk in patches.chunks(len(poses)))
        return np.concatenate([predict(self.weights, patches.flat(each)) for each in seen])


def grid_of(shape: Shape) -> tuple[int, int]:
    length, width = (shape.sides(_ZOOM * shape.size_in_patch) + 2 * _MARGIN) / _STRIDE
    return round(width), round(length)


def feature_count(shape: Shape) -> int:
    return int(np.prod(grid_of(shape))) * _CHANNELS
