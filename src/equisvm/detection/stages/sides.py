"""Moving the sides of a box onto its object.

The sizes that the two routes give lean towards the usual ones. Here the box is stretched to a square,
whatever its size and shape, so a ridge regression has no mean to lean towards.
"""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection import config
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors.tones import toned_cells
from equisvm.detection.geometry.matching import match
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import PLANE, centres, moved
from equisvm.detection.stages.suppress import Detected
from equisvm.detection.table import chunks, flat
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.objective import predict
from equisvm.detection.training.ridge import ridge_by_fold

_SQUARE = np.array([-0.5, -0.5, 0.5, 0.5])


@dataclass(frozen=True)
class Sides:
    weights: np.ndarray
    """(d + 1, 4): from the cells around a box to the step of each side."""
    share: float
    """How much of the way is taken, since the routes saw what the edges do not show."""
    steps: int

    @staticmethod
    def row_length(channels: int) -> int:
        return _rows(Pyramid(np.zeros((1, 1, channels), np.uint8)), np.eye(3)[None]).shape[1]

    def poses(self, pyramid: Pyramid, poses: np.ndarray) -> np.ndarray:
        result = poses.copy()
        for chunk in chunks(len(poses)):
            for _ in range(self.steps):
                frames = _frames(result[chunk])
                box = _SQUARE + predict(self.weights, _rows(pyramid, frames)).clip(-0.4, 0.4)
                result[chunk, :2] = moved(frames, centres(box) * config.SideSettings.LENGTH)
                result[chunk, 2:4] *= box[:, 2:] - box[:, :2]
        return poses + self.share * (result - poses)

    def upright(self, pyramid: Pyramid, xyxy: np.ndarray) -> np.ndarray:
        poses = self.poses(pyramid, _level(xyxy))
        return pyramid.clipped(
            np.hstack([poses[:, :2] - poses[:, 2:4] / 2, poses[:, :2] + poses[:, 2:4] / 2])
        )


def fit_sides(data: TrainingSet, folds: Folds, turned: bool) -> np.ndarray:
    """Weights (folds, d + 1, 4) for upright boxes or `turned` ones, each from the other folds."""
    settings, rng, objects = config.SideSettings, data.random("sides"), data.objects
    elements = data.symmetry.of_patch() if turned else data.symmetry.of_window()
    usable = ~objects.from_point & (objects.whole | (not turned))
    count = min(settings.COPIES, settings.MOST_EACH * usable.sum())
    owner = np.resize(rng.permutation(np.flatnonzero(usable)), count)
    true = _frames(objects.poses[owner] if turned else _level(objects.xyxy[owner]))
    errors = rng.normal(size=(len(true), 4)) + rng.normal(size=(len(true), 1)) * 1.4 * _SQUARE
    seen = (_SQUARE + settings.ERROR * errors.clip(-2.5, 2.5)) * settings.LENGTH
    offsets = _frames(_level(seen)) @ elements[rng.integers(len(elements), size=len(true))]
    corners = moved(np.linalg.inv(offsets)[:, None], _SQUARE.reshape(2, 2) * settings.LENGTH)
    steps = (boxes.enclosing(corners) / settings.LENGTH - _SQUARE).clip(-0.6, 0.6).astype(np.float32)
    rows = data.describe(
        Rois(objects.crop[owner], true @ offsets, owner), lambda image, part: _rows(image, part.poses)
    )
    return ridge_by_fold(rows, steps, folds.training_objects[:, owner], settings.PENALTY)


def fit_share(
    data: TrainingSet, folds: Folds, weights: np.ndarray, found: list[Detected], turned: bool
) -> Sides | None:
    """With the share of the way that brings held-out detections nearest to their labels, if that is any."""
    taken, wanted = [np.empty((0, 2))], [np.empty((0, 2))]
    for crop, own in enumerate(found):
        objects = data.objects[(data.objects.crop == crop) & data.objects.whole & ~data.objects.from_point]
        target = match(own.xyxy, objects.xyxy, np.empty((0, 4))).target
        own, objects = own[target >= 0], objects[target[target >= 0]]
        seen, true = (own.poses, objects.poses) if turned else (_level(own.xyxy), _level(objects.xyxy))
        of_fold = folds.at(crop, true[:, :2])
        for fold in np.unique(of_fold):
            rows = of_fold == fold
            result = Sides(weights[fold], 1.0, config.SideSettings.STEPS).poses(
                data.pyramids[crop], seen[rows]
            )
            before, after, right = (
                np.log(np.sort(each[:, 2:4]) if turned else each[:, 2:4])
                for each in (seen[rows], result, true[rows])
            )
            taken.append(after - before)
            wanted.append(right - before)
    steps, needs, prior = np.vstack(taken), np.vstack(wanted), config.SideSettings.SHARE_PRIOR
    share = ((steps * needs).sum() + prior / 2) / ((steps**2).sum() + prior)
    if share < config.SideSettings.LEAST_SHARE:
        return None
    return Sides(weights.mean(axis=0), float(min(share, 1)), config.SideSettings.STEPS)


def _level(xyxy: np.ndarray) -> np.ndarray:
    return np.column_stack([centres(xyxy), xyxy[:, 2:] - xyxy[:, :2], np.zeros(len(xyxy))])


def _frames(poses: np.ndarray) -> np.ndarray:
    frames = PLANE.element(degrees=poses[:, 4], shift=poses[:, :2])
    frames[:, :2, :2] *= np.maximum(poses[:, None, 2:4], 3) / config.SideSettings.LENGTH
    return frames


def _rows(pyramid: Pyramid, frames: np.ndarray) -> np.ndarray:
    return flat(toned_cells(pyramid.patches(frames, (config.SideSettings.CELLS, config.SideSettings.CELLS))))
