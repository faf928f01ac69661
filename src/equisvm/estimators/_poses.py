"""Pose regression as a structured problem. A pose is a row (cx, cy, angle_degrees, length).

Ψ(x, y) is the HOG of the patch that pose y cuts from x. Moving both by one similarity leaves it as it was,
so the prediction moves with the input.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from equisvm import groups
from equisvm.actions.patches import sample_patches
from equisvm.convolution.plane import slot_scores
from equisvm.features.hog_transformer import normalised_cells

_PLANE = groups.Similarities()

# The template is a square of _WINDOW cells, in which the object is _LENGTH cells long.
_CELL, _LENGTH, _WINDOW = 4, 6, 8
_BINS, _POLARITY = 8, 0.5
# In standard deviations of the crop, for each pixel of a patch.
_CONTRAST_FLOOR = 0.05

_ANGLE_STEP, _LENGTH_STEP = 15.0, 1.18
# The search covers at least this, even if all the training objects are centred and of one size.
_LEAST_REACH, _LEAST_LENGTH_RANGE = 0.3, 1.25
_MOST_LENGTHS = 16
# The errors, in lengths, degrees and log length, of which each alone has the full loss.
_FULL_LOSS = np.array([0.35, 0.35, 40.0, 0.5])
_STARTS, _REFINEMENTS = 3, 4


@dataclass
class Crop:
    #: (height, width, channels), smoothed and with unit variance.
    pixels: np.ndarray
    #: The cells of each view of the search, if they are cached.
    views: np.ndarray | None = None

    @property
    def centre(self) -> np.ndarray:
        return np.array(self.pixels.shape[1::-1]) / 2


class PoseTask:
    """The search takes a view of the crop at each angle and length, and slides the template over it."""

    batch_size = 16

    def __init__(self, poses: np.ndarray, centres: np.ndarray, period: float) -> None:
        self.period = period
        lengths = poses[:, 3]
        typical = float(np.median(lengths))
        self.blur = 0.4 * typical / (_LENGTH * _CELL)
        reach = max(_LEAST_REACH, (np.hypot(*(poses[:, :2] - centres).T) / lengths).max())
        self.reach_cells = int(np.ceil(reach * _LENGTH - 0.5))
        low, high = (
            min(lengths.min(), typical / _LEAST_LENGTH_RANGE),
            max(lengths.max(), typical * _LEAST_LENGTH_RANGE),
        )
        n_lengths = min(_MOST_LENGTHS, 1 + int(np.ceil(np.log(high / low) / np.log(_LENGTH_STEP))))
        grid = np.meshgrid(0.0, 0.0, np.arange(0, period, _ANGLE_STEP), np.geomspace(low, high, n_lengths))
        #: The pose of the middle of each view, counted from the crop's centre.
        self.view_poses = np.stack(grid, axis=-1).reshape(-1, 4)
        slides = np.arange(-self.reach_cells, self.reach_cells + 1) / _LENGTH
        steps = np.stack(np.meshgrid(slides, slides, 0.0, 0.0), axis=-1).reshape(-1, 4)
        self.grid = _stepped(self.view_poses[:, None], steps).reshape(-1, 4)

    def crop(self, image: np.ndarray) -> Crop:
        pixels: np.ndarray = np.ascontiguousarray((image - image.mean()) / (image.std() or 1.0), np.float32)
        if self.blur > 0.4:
            pixels = cv2.GaussianBlur(pixels, (0, 0), self.blur, borderType=cv2.BORDER_REPLICATE)
        return Crop(pixels.reshape(*image.shape[:2], -1))

    def views(self, crop: Crop) -> np.ndarray:
        if crop.views is not None:
            return crop.views
        return _cells(crop, self.view_poses + np.append(crop.centre, [0, 0]), _WINDOW + 2 * self.reach_cells)

    def joint_feature(self, X: list[Crop], Y: np.ndarray) -> np.ndarray:
        """The mean over the turns that name the same pose, which makes the template as symmetric."""
        turns = np.outer(np.arange(0, 360, self.period), [0, 0, 1, 0])
        cells = [_cells(crop, pose + turns, _WINDOW).mean(axis=0) for crop, pose in zip(X, Y, strict=True)]
        return np.reshape(cells, (len(X), -1)) / _WINDOW

    def loss(self, Y: np.ndarray, Y_predicted: np.ndarray) -> np.ndarray:
        errors = Y_predicted - Y
        errors[..., :2] /= Y[..., 3:]
        errors[..., 2] = (errors[..., 2] + self.period / 2) % self.period - self.period / 2
        errors[..., 3] = np.log(Y_predicted[..., 3] / Y[..., 3])
        return np.minimum(1, np.linalg.norm(errors / _FULL_LOSS, axis=-1))

    def most_violated(self, X: list[Crop], Y: np.ndarray, w: np.ndarray) -> np.ndarray:
        worst = []
        for crop, pose in zip(X, Y, strict=True):
            poses, scores = self._scan(crop, w)
            worst.append(poses[np.argmax(scores + self.loss(pose, poses))])
        return np.array(worst)

    def predict(self, X: list[Crop], w: np.ndarray) -> np.ndarray:
        best = np.array([self._refined(crop, w, *self._scan(crop, w)) for crop in X])
        best[:, 2] = (
            best[:, 2] % self.period % self.period
        )  # A tiny negative angle first rounds to the period.
        return best

    def _scan(self, crop: Crop, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every pose of the grid, and its score."""
        views = self.views(crop)
        count, side, _, depth = views.shape
        slides = side - _WINDOW + 1
        # The views are scanned as one tall image, and the windows that straddle two are dropped.
        slots = np.zeros((count * side - _WINDOW + 1, slides), np.int64)
        template = (w / _WINDOW).astype(np.float32).reshape(1, _WINDOW, _WINDOW, depth)
        scores = slot_scores(views.reshape(-1, side, depth), slots, template)
        inside = (side * np.arange(count)[:, None] + np.arange(slides)).ravel()
        return self.grid + np.append(crop.centre, [0, 0]), scores[inside].ravel()

    def _refined(self, crop: Crop, w: np.ndarray, poses: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Climb from the best poses of the grid, along all four axes at once, in steps that shrink."""
        poses = poses[np.argsort(-scores, kind="stable")[:_STARTS]]
        sizes = np.array([1 / _LENGTH, 1 / _LENGTH, _ANGLE_STEP, np.log(_LENGTH_STEP)]) / 2
        for _ in range(_REFINEMENTS):
            steps = np.vstack([np.zeros(4), np.diag(sizes), -np.diag(sizes)])
            values = _scores(crop, _stepped(poses[:, None], steps), w)
            here, ahead, behind = values[:, :1], values[:, 1:5], values[:, 5:]
            # The peak of the parabola through each axis's three scores, or a whole step if it has none.
            bend = np.maximum(2 * here - ahead - behind, 1e-12)
            poses = _stepped(poses, sizes * np.clip((ahead - behind) / (2 * bend), -1, 1))
            sizes = sizes * 0.8
        return poses[_scores(crop, poses, w).argmax()]


def _stepped(poses: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Poses after steps (along and across in lengths, degrees, log length). The leading axes broadcast."""
    frames = _PLANE.element(degrees=poses[..., 2], scale=poses[..., 3])[..., :2, :2]
    centres = poses[..., :2] + (frames @ steps[..., :2, None])[..., 0]
    return np.concatenate(
        [centres, poses[..., 2:3] + steps[..., 2:3], poses[..., 3:] * np.exp(steps[..., 3:])], -1
    )


def _cells(crop: Crop, poses: np.ndarray, side: int) -> np.ndarray:
    """The (n, side, side, depth) cells around poses. One more ring is cut, which their contrast needs."""
    frames = _PLANE.element(degrees=poses[:, 2], scale=poses[:, 3] / (_LENGTH * _CELL), shift=poses[:, :2])
    patches = sample_patches(crop.pixels, frames, ((side + 2) * _CELL, (side + 2) * _CELL))
    return np.ascontiguousarray(
        normalised_cells(patches, _CELL, _BINS, _POLARITY, _CONTRAST_FLOOR)[:, 1:-1, 1:-1]
    )


def _scores(crop: Crop, poses: np.ndarray, w: np.ndarray) -> np.ndarray:
    return _cells(crop, poses.reshape(-1, 4), _WINDOW).reshape(*poses.shape[:-1], -1) @ w
