"""The poster's detector: an image in, the place of its object out."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from equisvm import boxes
from equisvm._threads import libraries_on_one_thread, map_in_threads
from equisvm.actions import Points
from equisvm.detection.config import Scan, SideSettings
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import Label
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.descriptors.hog import HogDescriptor
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import PLANE, sizes, upright
from equisvm.detection.options import Options
from equisvm.detection.stages.cascade import Cascade
from equisvm.detection.stages.scan import Level, levels_of
from equisvm.detection.stages.sides import Sides, fit_sides
from equisvm.detection.stages.suppress import Scored, suppress
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.scan import RightWindows, ScanTraining
from equisvm.errors import EquisvmError
from equisvm.images.raster import open_raster
from equisvm.images.values import ValueMapping
from equisvm.transforms.base import TransformSet

from . import _validation as validation
from ._members import IDENTITY
from ._training import train

_HALF = 0.5
_USUAL_C = 30.0
"""At this C, a mistake costs what it does in the detector's scan."""
_SAMPLED_MEMBERS, _COPIES_FOR_SIDES = 48, 100
_VOTERS = 30
"""The best windows, which vote on the object's place."""


class EquivariantLocalizer(BaseEstimator):
    """Finds the one object of an image, as the structured SVM of Vedaldi, Blaschko and Zisserman does.

    It is the scan of :class:`~equisvm.Detector`. The output is a window on the image's HOG, and its loss is 1
    if it misses the object. Training takes the worst windows and the worst copies, in which image and box
    move together. Each object's angle and length are latent. The box's sides are then regressed.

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
        n_slots: int = 8,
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
        true, rng = _checked_boxes(y, images), validation.generator(self.random_state)
        weights = validation.checked_sample_weight(sample_weight, len(images))
        transforms = self.transforms or IDENTITY
        codes = transforms.codes if transforms.is_listed else transforms.start(_SAMPLED_MEMBERS, rng)
        self._slots = self.n_slots if self.kernel == "slot" else 1
        with libraries_on_one_thread():
            data = self._aligned(images, true, self._exact_symmetry(codes))
            descriptor = HogDescriptor(data.shape, data.symmetry, data.channels, None)
            right = self._right_windows(images, data, descriptor, codes)
            scan = ScanTraining(data, descriptor, right, self._slots)
            problem = scan.problem(data, weights * Scan.COST.C / _USUAL_C)
            solution = train(self, problem, self.worst_fraction, rng, transforms.is_listed)
            self._scan = Cascade(
                descriptor, data.shape, scan.scanner(solution.weights), None, data.shape.scanned_lengths
            )
            self._sides = self._fit_sides(images, data, codes, rng)
        selected = solution.selected[solution.selected < len(right)]
        self.selected_ = np.column_stack([right.crop[selected], selected % len(codes)])
        self.coef_ = solution.weights.ravel()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The upright box (n, 4) of each image's object."""
        check_is_fitted(self, "coef_")
        return np.vstack([self._found(image, 1)[0] for image in _checked_images(X)])

    def score(self, X: Any, y: ArrayLike) -> float:
        """The share of the images in which the box that is found overlaps the true one by a half."""
        return float((boxes.overlap(self.predict(X), _checked_boxes(y, _checked_images(X))) >= _HALF).mean())

    def _found(self, image: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The best boxes, and their margins."""
        pyramid, scanner, shape = self._pyramid(image), self._scan.scanner, self._scan.shape
        levels = levels_of(self._scan.descriptor, pyramid, self._scan.lengths, self._slots)
        windows = scanner.peaks(levels, _VOTERS * count, _VOTERS * count, floor=-np.inf)
        found = suppress(pyramid, Scored(scanner.boxes(windows), windows.scores), shape)[:count]
        return self._sides.upright(pyramid, found.xyxy), found.margins

    def _pyramid(self, image: np.ndarray) -> Pyramid:
        return Pyramid(self._values.open(image).read()[0])

    def _exact_symmetry(self, codes: np.ndarray) -> Options:
        """Whether the transforms hold the quarter turns and the mirror. Those permute the weights."""
        if self.transforms is None:
            return Options(max_rotation=0, mirror=False)
        axes = self.transforms.apply(codes, np.tile(np.eye(3, 2), (len(codes), 1, 1)), on=Points())
        linear = axes[:, :2] - axes[:, 2:]
        linear /= np.abs(np.linalg.det(linear))[:, None, None] ** 0.5
        tolerance = 1e-4 if self.transforms.is_listed else 0.3  # A sample only comes near.

        def holds(element: np.ndarray) -> bool:
            return bool(np.abs(linear - element[:2, :2]).max(axis=(1, 2)).min() < tolerance)

        turns = holds(PLANE.element(degrees=90)) and (self._slots == 1 or self._slots % 2 == 0)
        return Options(max_rotation=180 * turns, mirror=holds(PLANE.element(mirror=True)))

    def _aligned(self, images: list[np.ndarray], true: np.ndarray, symmetry: Options) -> TrainingSet:
        """With the latent angles, which may be any."""
        self._values = ValueMapping.fit(map(open_raster, images), None, list(true[:, None]))
        crops = [
            Crop(f"image {index}", self._values.open(image).read()[0], [Label(box)])
            for index, (image, box) in enumerate(zip(images, true, strict=True))
        ]
        data = TrainingSet.of(crops, Options(), self.n_jobs)
        # A box at the border is the only example that its image has.
        objects = replace(data.objects, whole=np.ones(len(data.objects), bool))
        return replace(replace(data, objects=objects).aligned(), options=symmetry)

    def _right_windows(
        self, images: list[np.ndarray], data: TrainingSet, descriptor: HogDescriptor, codes: np.ndarray
    ) -> RightWindows:
        """The nearest window to each copy of each object."""
        shape, objects = data.shape, data.objects
        owner = np.repeat(np.arange(len(objects)), len(codes))

        def copy(number: int) -> tuple[np.ndarray, np.ndarray]:
            row, code = owner[number], codes[number % len(codes)]
            image, pose = self._moved(images[objects.crop[row]], objects.poses[row], code)
            size = shape.scanned_sizes[np.abs(np.log(shape.scanned_sizes / sizes(pose))).argmin()]
            level = Level(descriptor, self._pyramid(image), size * shape.elongation, self._slots)
            columns, rows = level.middles()
            return pose, level.cells_at(np.abs(rows - pose[1]).argmin(), np.abs(columns - pose[0]).argmin())

        poses, cells = map(np.array, zip(*map_in_threads(copy, range(len(owner)), self.n_jobs), strict=True))
        return RightWindows(objects.crop[owner], poses, owner, cells, poses[:, 4], np.ones(len(owner)))

    def _fit_sides(
        self, images: list[np.ndarray], data: TrainingSet, codes: np.ndarray, rng: np.random.Generator
    ) -> Sides:
        """On the images and a sample of their copies, whose upright boxes follow from their poses."""
        crops, objects = list(data.crops), data.objects
        for row in rng.integers(len(objects), size=_COPIES_FOR_SIDES if self.transforms else 0):
            image, pose = self._moved(images[objects.crop[row]], objects.poses[row], rng.choice(codes))
            label = Label(upright(pose[None], data.shape.roundness)[0])
            crops.append(Crop("a copy", self._values.open(image).read()[0], [label]))
        both = TrainingSet.of(crops, data.options, self.n_jobs)
        weights = fit_sides(both, Folds(both, in_strips=True), turned=False).mean(axis=0)
        return Sides(weights, SideSettings.SHARE, SideSettings.STEPS)

    def _moved(self, image: np.ndarray, pose: np.ndarray, code: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frame is widened as far as it takes to keep the object in it."""
        if self.transforms is None:
            return image, pose
        size = np.array(image.shape[1::-1])
        corners = self.transforms.apply(code, boxes.corners(pose)[None], on=Points(centre=tuple(size / 2)))[0]
        margin = np.ceil(np.maximum(-corners, corners - size).max(axis=0).clip(0)).astype(int)
        along, across = (corners[[1, 3]] - corners[0]) @ [1, 1j]
        moved = [*corners.mean(axis=0) + margin, abs(along), abs(across), np.angle(along, deg=True)]
        wider = np.pad(image, ((margin[1],) * 2, (margin[0],) * 2, (0, 0)), mode="edge")
        return self.transforms.apply(code, wider[None])[0], np.array(moved)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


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
