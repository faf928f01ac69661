"""Regression of the position, angle and scale of the object in a crop."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from equisvm import actions
from equisvm._threads import libraries_on_one_thread, map_in_threads
from equisvm.actions.images import unflattened
from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._joint_features import train_task
from ._members import IDENTITY
from ._poses import Crop, PoseTask

_LEAST_SIDE = 4


class PoseRegressor(BaseEstimator):
    """Finds the pose (cx, cy, angle_degrees, length) of the one object in each crop.

    The pose is a structured output: it is scored by one HOG template on the patch that it cuts from the crop.
    So it moves with the input, and an object seen at one angle is found at all. The search covers the
    offsets from the middle and the lengths of the training poses, and at least 0.3 of a length and a
    quarter more or less than the typical length.

    Parameters
    ----------
    transforms : TransformSet, optional
        Copies of each crop and its pose. Turns, shifts and scalings add little, but mirrors can.
    period_degrees : {180, 360, 90}
        The turn that gives the same pose again. Use 360 if the labelled angles tell front from back.
    C, worst_fraction, image_shape, tol, max_iter, cache_mb, n_jobs, random_state, verbose
        As in :class:`~equisvm.EquivariantSVC`.

    Attributes
    ----------
    coef_ : array (features,)
        The template.
    objective_, gap_, gap_is_exact_, selected_, n_iter_
        As in :class:`~equisvm.EquivariantSVC`. The gap is over a grid of poses.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        *,
        period_degrees: float = 180,
        C: float = 1.0,
        worst_fraction: float = 0.0,
        image_shape: tuple[int, ...] | None = None,
        tol: float = 0.05,
        max_iter: int = 100,
        cache_mb: float = 1024,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.transforms = transforms
        self.period_degrees = period_degrees
        self.C = C
        self.worst_fraction = worst_fraction
        self.image_shape = image_shape
        self.tol = tol
        self.max_iter = max_iter
        self.cache_mb = cache_mb
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from grey or colour crops, whose sizes may differ, and their poses (n, 4).

        Positions and lengths are in pixels, from the crop's top-left corner. Angles turn clockwise from x.
        """
        validation.check_solver_settings(self)
        validation.check_choice("period_degrees", self.period_degrees, (180, 360, 90))
        validation.check_number("cache_mb", self.cache_mb)
        images = self._images(X)
        poses = _checked_poses(y, images)
        centres = np.array([image.shape[1::-1] for image in images]) / 2
        self._task = PoseTask(poses, centres, self.period_degrees)
        crops = [self._task.crop(image) for image in images]
        if self.transforms is None:
            self._cache_views(crops)
        self.coef_ = train_task(
            self, self._task, crops, poses, self._move, sample_weight, is_exact=False
        ).weights
        return self

    def predict(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """The pose (n, 4) in each crop, with its angle in [0, period_degrees)."""
        check_is_fitted(self, "coef_")
        images = self._images(X)

        def predict_batch(batch: slice) -> np.ndarray:
            return self._task.predict([self._task.crop(image) for image in images[batch]], self.coef_)

        with libraries_on_one_thread():
            batches = gen_batches(len(images), self._task.batch_size)
            return np.concatenate(list(map_in_threads(predict_batch, batches, self.n_jobs)))

    def score(self, X: Iterable[ArrayLike], y: ArrayLike) -> float:
        """1 minus the mean loss: 1 for exact poses, and 0 if all are far off."""
        images = self._images(X)
        predicted = self.predict(images)
        return 1 - float(self._task.loss(_checked_poses(y, images), predicted).mean())

    def _images(self, X: Any) -> list[np.ndarray]:
        images = list(X if self.image_shape is None else unflattened(np.asarray(X), self.image_shape))
        if not images or any(np.ndim(image) not in (2, 3) for image in images):
            raise EquisvmError(
                "X must hold crops of (height, width) or (height, width, channels). "
                "For flat rows, give image_shape."
            )
        if min(min(np.shape(image)[:2]) for image in images) < _LEAST_SIDE:
            raise EquisvmError(f"A crop must be at least {_LEAST_SIDE} pixels high and wide.")
        return [check_array(image, allow_nd=True, input_name="X") for image in images]

    def _cache_views(self, crops: list[Crop]) -> None:
        cached = crops[: int(self.cache_mb * 2**20) // self._task.views(crops[0]).nbytes]
        for crop, views in zip(cached, map_in_threads(self._task.views, cached, self.n_jobs), strict=True):
            crop.views = views

    def _move(self, codes: np.ndarray, X: list[Crop], Y: np.ndarray) -> tuple[list[Crop], np.ndarray]:
        transforms, crops, poses = self.transforms or IDENTITY, [], []
        for code, crop, pose in zip(codes, X, Y, strict=True):
            crops.append(Crop(transforms.apply(code, crop.pixels[None])[0].astype(np.float32)))
            poses.append(transforms.apply(code, pose[None], on=actions.Poses(centre=tuple(crop.centre)))[0])
        return crops, np.array(poses)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = self.image_shape is not None, True
        return tags


def _checked_poses(y: ArrayLike, images: list[np.ndarray]) -> np.ndarray:
    if np.shape(y) != (len(images), 4):
        raise EquisvmError(
            f"y needs a row (cx, cy, angle_degrees, length) for each of {len(images)} crops, "
            f"but has the shape {np.shape(y)}."
        )
    poses = check_array(y, dtype=np.float64, input_name="y")
    for number, ((cx, cy, _, length), image) in enumerate(zip(poses, images, strict=True)):
        height, width = image.shape[:2]
        # A shorter object could not be told from noise, and its search would cover a vast number of places.
        shortest = max(_LEAST_SIDE, np.hypot(cx - width / 2, cy - height / 2) / 4)
        if not (0 <= cx <= width and 0 <= cy <= height and length >= shortest):
            raise EquisvmError(
                f"Pose {number} has the centre ({cx:g}, {cy:g}) and the length {length:g} in a crop of "
                f"{width} × {height}. A pose is (cx, cy, angle_degrees, length) in pixels, with its centre "
                f"in the crop and a length of at least {shortest:.3g}."
            )
    return poses
