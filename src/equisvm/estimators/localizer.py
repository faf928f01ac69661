"""The poster's detector: an image in, the place of its object out."""

import threading
from functools import partial
from typing import Any, Self

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeCV
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from equisvm import boxes
from equisvm.actions import Points
from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._joint_features import train_task
from ._members import choose_members, sample_copies
from ._windows import HALF, Localization, Scene

_KEPT_BYTES, _SIZE_STEP, _SHAPES = 1e9, 1.25, 1500


class EquivariantLocalizer(BaseEstimator):
    """Finds the one object of an image, as the structured SVM of Vedaldi, Blaschko and Zisserman does.

    The output is a window on the image's HOG. Its loss is 0 if it overlaps the true one by a half, and else
    1. Training takes the worst window of the worst copy, where image and box move together. The box's sides
    are then regressed from the window.

    Parameters
    ----------
    transforms : TransformSet, optional
        Moves of an image, such as ``transforms.rotations(steps=24)``.
    kernel : {"slot", "linear"}
        "slot" has one template for each dominant orientation of a window.
    n_slots, C, worst_fraction, tol, max_iter, n_jobs, random_state, verbose
        As in :class:`~equisvm.EquivariantSVC`.

    Attributes
    ----------
    coef_ : array (features,)
        The templates, end to end.
    objective_, gap_, gap_is_exact_, selected_, n_iter_
        As in :class:`~equisvm.EquivariantSVC`.
    """

    def __init__(
        self,
        transforms: TransformSet | None = None,
        *,
        kernel: str = "slot",
        n_slots: int = 6,
        C: float = 30.0,
        worst_fraction: float = 0.0,
        tol: float = 0.05,
        max_iter: int = 200,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.transforms = transforms
        self.kernel = kernel
        self.n_slots = n_slots
        self.C = C
        self.worst_fraction = worst_fraction
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from n grey or colour images of any sizes, and their boxes (n, 4): xmin, ymin, xmax, ymax."""
        validation.check_solver_settings(self)
        validation.check_choice("kernel", self.kernel, ("slot", "linear"))
        validation.check_number("n_slots", self.n_slots, low=1, whole=True)
        images = _checked_images(X)
        upright = _checked_boxes(y, images)
        lengths = (upright[:, 2:] - upright[:, :2]).max(axis=1)
        steps = np.rint(np.log(lengths / np.median(lengths)) / np.log(_SIZE_STEP))
        self._sides = np.median(lengths) * _SIZE_STEP ** np.arange(steps.min(), steps.max() + 1)
        self._problem = Localization(self.n_slots if self.kernel == "slot" else 1)

        @cached(LRUCache(_KEPT_BYTES, lambda own: own[0].nbytes), lock=threading.Lock())
        def copy(row: int, code: tuple[float, ...]) -> tuple[Scene, np.ndarray]:
            """Its scene, and its box."""
            image, box = self._moved(images[row], upright[row], np.array(code))
            return self._scene(image), box

        def move(codes: np.ndarray, rows: np.ndarray, _: Any = None) -> tuple[list[Scene], np.ndarray]:
            copies = [copy(row, tuple(code)) for row, code in zip(rows.tolist(), codes.tolist(), strict=True)]
            windows = [own.nearest(box, lengths[row]) for row, (own, box) in zip(rows, copies, strict=True)]
            return [scene for scene, _ in copies], np.array(windows)

        rows, rng = np.arange(len(images)), validation.generator(self.random_state)
        inputs, outputs = (
            (rows, rows) if self.transforms is not None else move(np.zeros((len(rows), 1)), rows)
        )
        self.coef_ = train_task(self, self._problem, inputs, outputs, move, sample_weight).weights

        chosen, codes, _ = sample_copies(
            choose_members(self.transforms, 0, len(rows), rng), rows, _SHAPES, rng
        )
        scenes, windows = move(codes, chosen)
        true = np.array(
            [copy(row, tuple(code))[1] for row, code in zip(chosen.tolist(), codes.tolist(), strict=True)]
        )
        sides = np.log((true[:, 2:] - true[:, :2]) / (windows[:, 2:] - windows[:, :2]))
        twice = partial(np.repeat, repeats=1 + (len(sides) == 1), axis=0)  # Leaving one out takes two.
        self._shapes = RidgeCV((0.01, 0.1, 1)).fit(twice(_features(scenes, windows)), twice(sides))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The upright box (n, 4) of each image's object."""
        check_is_fitted(self, "coef_")
        found = []
        for scene in map(self._scene, _checked_images(X)):
            found.append(self._boxes([scene], self._problem.predict([scene], self.coef_))[0])
        return np.array(found)

    def score(self, X: Any, y: ArrayLike) -> float:
        """The share of the images in which the box that is found overlaps the true one by a half."""
        return float((boxes.overlap(self.predict(X), _checked_boxes(y, _checked_images(X))) >= HALF).mean())

    def _scene(self, image: np.ndarray) -> Scene:
        return Scene(image, self._sides, self._problem.n_slots)

    def _boxes(self, scenes: list[Scene], windows: np.ndarray) -> np.ndarray:
        half = (
            np.exp(self._shapes.predict(_features(scenes, windows))) * (windows[:, 2:] - windows[:, :2]) / 2
        )
        middles = (windows[:, :2] + windows[:, 2:]) / 2
        return np.hstack([middles - half, middles + half])

    def _moved(self, image: np.ndarray, box: np.ndarray, code: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frame is widened as far as it takes to keep the object in it."""
        if self.transforms is None:
            return image, box
        size = np.array(image.shape[1::-1])
        corners = self.transforms.apply(
            code, boxes.upright_corners(box)[None], on=Points(centre=tuple(size / 2))
        )[0]
        axes = (corners[[1, 3]] - corners[0]) / 2
        # Most objects lie between their box and the ellipse in it, and so does their box once they turn.
        half = (np.abs(axes).sum(axis=0) + np.linalg.norm(axes, axis=0)) / 2
        moved = np.append(corners.mean(axis=0) - half, corners.mean(axis=0) + half)
        x, y = margin = np.ceil(np.maximum(np.maximum(-moved[:2], moved[2:] - size), 0)).astype(int)
        wider = np.pad(image, ((y, y), (x, x), (0, 0)), mode="edge")
        return self.transforms.apply(code, wider[None])[0], moved + np.tile(margin, 2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _features(scenes: list[Scene], windows: np.ndarray) -> np.ndarray:
    return np.array([scene.under(window)[0] for scene, window in zip(scenes, windows, strict=True)])


def _checked_images(X: Any) -> list[np.ndarray]:
    if not len(X) or any(np.ndim(image) not in (2, 3) or np.atleast_3d(image).shape[2] > 4 for image in X):
        raise EquisvmError(
            "X holds images (height, width) or (height, width, channels), with up to 4 channels."
        )
    return [np.atleast_3d(check_array(image, dtype=np.float32, allow_nd=True, input_name="X")) for image in X]


def _checked_boxes(y: ArrayLike, images: list[np.ndarray]) -> np.ndarray:
    upright = check_array(y, dtype=float, input_name="y")
    if upright.shape != (len(images), 4):
        raise EquisvmError(f"y needs one box an image, of shape ({len(images)}, 4), but has {upright.shape}.")
    for index, (box, image) in enumerate(zip(upright, images, strict=True)):
        middle = (box[:2] + box[2:]) / 2
        if (box[2:] - box[:2] < 2).any() or (middle < 0).any() or (middle > image.shape[1::-1]).any():
            raise EquisvmError(
                f"Box {index} is {box.tolist()}. A box is xmin, ymin, xmax, ymax in pixels, with its "
                "centre in its image."
            )
    return upright
