"""Fitting the classifier: the equivariant SVM, in which each object counts by the worse of its copies."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm import transforms as T
from equisvm._threads import map_in_threads
from equisvm.detection.config import Classes, Objective
from equisvm.detection.data.objects import Objects
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.descriptors.appearance import GRID, PIXELS_A_SIZE, Appearance
from equisvm.detection.descriptors.encoder import Encoder
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.geometry.similarities import PLANE, centres
from equisvm.detection.stages.classify import Classifier, softmax
from equisvm.detection.table import chunks
from equisvm.detection.training.lighting import random_light, relit_patches
from equisvm.detection.training.objective import with_bias
from equisvm.features.nystroem import GaussianLandmarks
from equisvm.features.resnet import ResNet
from equisvm.solver import MulticlassRows, solve
from equisvm.transforms import TransformSet

_SHARPNESSES = np.geomspace(0.3, 12, 41)
_USUAL_SHARPNESS = 3.0
_OBJECTS_TO_CALIBRATE = 64


def transforms_of(data: TrainingSet) -> TransformSet:
    """The class's symmetry, and the errors that the finder leaves, in object sizes."""
    scaling = Classes.POINT_SCALING if data.has_points_only else Classes.SCALING
    moves = (
        T.shifts(Classes.SHIFT, continuous=True)
        * T.rotations(data.symmetry.max_rotation)
        * T.scalings(scaling)
    )
    return moves * T.mirrors() if data.symmetry.mirror else moves


@dataclass(frozen=True)
class _Solved:
    """A solution, and the key of the object and the number of each copy that its planes name."""

    support: np.ndarray
    copies: list[tuple[int, int]]
    classes: tuple[str, ...]


class ClassifierTrainer:
    """Keeps the features of each object's copies and the solver's working set, and goes on from them."""

    def __init__(self, appearance: Appearance) -> None:
        self.appearance = appearance
        self._features: dict[int, list[np.ndarray]] = {}
        self._solved: _Solved | None = None
        self._sharpness = _USUAL_SHARPNESS

    def with_network(self, data: TrainingSet, network: ResNet) -> "ClassifierTrainer":
        some = data.objects[:: -(-len(data.objects) // _OBJECTS_TO_CALIBRATE)]
        patches = Patches.joined(_copies(data, some[k : k + 1], 2)[0] for k in range(len(some)))
        return ClassifierTrainer(replace(self.appearance, encoder=Encoder.fit(network, patches)))

    def fit(self, data: TrainingSet, classes: tuple[str, ...]) -> Classifier:
        return self._fit(data, classes, holds_out=False)[0]

    def fit_and_judge(self, data: TrainingSet, classes: tuple[str, ...]) -> tuple[Classifier, np.ndarray]:
        """Also the confusion (true, called) of the objects, each classified by a fit that held it out."""
        return self._fit(data, classes, holds_out=True)

    def _fit(
        self, data: TrainingSet, classes: tuple[str, ...], holds_out: bool
    ) -> tuple[Classifier, np.ndarray]:
        objects = _some_of_each_class(data.objects)
        labels = np.array(list(map(classes.index, objects.names)))
        each = int(np.clip(Classes.COPIES // len(objects), Classes.FEWEST_COPIES, Classes.MOST_EACH))
        parts = self._described(data, objects, each)
        standardisation = _standardisation(parts)
        rows = (np.hstack(parts) - standardisation[0]) * standardisation[1]

        # They are stored in half precision, so they are rounded before anything depends on them.
        chosen = data.random("class landmarks").permutation(len(rows))[: Classes.LANDMARKS]
        landmarks = rows[chosen].astype(np.float16).astype(np.float32)
        kernel = GaussianLandmarks(landmarks, 1.0, flatten=False)
        whitening = kernel.prune(ridge=1e-2)
        mapped = with_bias(kernel.similarities(kernel.summarise(rows)) @ whitening)

        owner, counts = np.repeat(np.arange(len(objects)), each), np.bincount(labels)
        weights = counts[labels] ** -Classes.BALANCE
        weights /= weights.mean()

        def solved(
            used: np.ndarray | bool, start: Callable[[MulticlassRows], np.ndarray | None]
        ) -> tuple[np.ndarray, np.ndarray]:
            problem = MulticlassRows(mapped, labels[owner], len(classes), owner, weights * used)
            solution = solve(
                problem,
                Classes.C,
                Objective.WORST_FRACTION,
                Classes.TOLERANCE,
                data.seed,
                start=start(problem),
            )
            return solution.weights, solution.support

        copies = [(key, number) for key in objects.keys.tolist() for number in range(each)]
        templates, support = solved(True, lambda problem: self._warm_start(problem, copies, classes))
        self._solved = _Solved(support, copies, classes)
        confusion = np.zeros((len(classes), len(classes)), int)
        if holds_out:
            folds = _folds(objects, labels)
            others = (folds != fold for fold in range(Objective.FOLDS))
            by_fold = np.array(
                list(map_in_threads(lambda used: solved(used, lambda _: support)[0], others, data.n_jobs))
            )
            scores = np.einsum("nd,ncd->nc", mapped[::each], by_fold[folds])
            self._sharpness = _likeliest_sharpness(scores[counts[labels] > 1], labels[counts[labels] > 1])
            np.add.at(confusion, (labels, scores.argmax(axis=1)), 1)
        affine = np.vstack([whitening @ templates[:, :-1].T, Objective.BIAS * templates[:, -1]])
        scaled = (self._sharpness * affine).astype(np.float32)
        return Classifier(self.appearance, standardisation, landmarks[kernel.order], scaled), confusion

    def _warm_start(
        self, problem: MulticlassRows, copies: list[tuple[int, int]], classes: tuple[str, ...]
    ) -> np.ndarray | None:
        earlier = self._solved
        if earlier is None or earlier.classes != classes[: len(earlier.classes)]:
            return None
        rows = {copy: row for row, copy in enumerate(copies)}
        now = np.array([rows.get(earlier.copies[copy], -1) for copy in earlier.support["copy"]], int)
        return problem.renumbered(earlier.support, now)

    def _described(self, data: TrainingSet, objects: Objects, each: int) -> list[np.ndarray]:
        """The blocks of features of `each` copies of every object, object by object."""

        def describe(rows: np.ndarray) -> list[list[np.ndarray]]:
            patches, sizes = zip(*(_copies(data, objects[row : row + 1], each) for row in rows), strict=True)
            parts = self.appearance.parts(Patches.joined(patches), np.concatenate(sizes))
            return [[part[k * each : (k + 1) * each] for part in parts] for k in range(len(rows))]

        keys = objects.keys.tolist()
        kept = {key: parts for key in keys if (parts := self._features.get(key)) and len(parts[0]) >= each}
        new = np.flatnonzero([key not in kept for key in keys])
        batches = [new[chunk] for chunk in chunks(len(new), 8) if len(new)]
        for rows, described in zip(batches, map_in_threads(describe, batches, data.n_jobs), strict=True):
            kept |= zip(objects.keys[rows].tolist(), described, strict=True)
        self._features = kept
        return [
            np.vstack([part[:each] for part in block])
            for block in zip(*map(kept.__getitem__, keys), strict=True)
        ]


def _copies(data: TrainingSet, one: Objects, count: int) -> tuple[Patches, np.ndarray]:
    """The patches and the sizes of an object's copies. The first is the object as it is."""
    rng, transforms = data.random("classes", int(one.keys[0])), transforms_of(data)
    codes = rng.random((count, transforms.code_size))
    if data.symmetry.mirror:
        codes[:, -1] = np.arange(count) % 2
    moves, light = transforms.element(codes), random_light(count, data.channels, Classes.LIGHT, rng)
    moves[0], light[0] = PLANE.identity, 1
    frames = PLANE.element(scale=one.sizes, shift=centres(one.xyxy)) @ moves
    patches = data.pyramids[one.crop[0]].patches(frames @ PLANE.element(scale=1 / PIXELS_A_SIZE), GRID)
    return relit_patches(patches, light), np.sqrt(np.abs(np.linalg.det(frames)))


def _some_of_each_class(objects: Objects) -> Objects:
    by_key = np.argsort(objects.keys)
    chosen = [
        by_key[objects.names[by_key] == name][: Classes.MOST_OBJECTS] for name in np.unique(objects.names)
    ]
    return objects[np.sort(np.concatenate(chosen))]


def _standardisation(parts: list[np.ndarray]) -> np.ndarray:
    """Halfway to unit spreads, and halfway to an equal say for each block, so that none drowns the others."""
    means, scales, energy = [], [], 0.0
    for part in parts:
        spreads = part.std(axis=0)
        means.append(part.mean(axis=0))
        scales.append(2 / (spreads + spreads.mean() + 0.02) / part.shape[1] ** 0.25)
        energy += np.square(spreads * scales[-1]).sum()
    gain = (Classes.GAMMA / max(energy, 1e-6)) ** 0.5
    return np.array([np.concatenate(means), gain * np.concatenate(scales)], np.float32)


def _folds(objects: Objects, labels: np.ndarray) -> np.ndarray:
    """Runs of neighbours in each class, so that mostly whole images are held out, and never a whole class."""
    order = np.lexsort((objects.xyxy[:, 0], objects.crop))
    folds = np.zeros(len(objects), int)
    for label in np.unique(labels):
        rows = order[labels[order] == label]
        folds[rows] = np.arange(len(rows)) * Objective.FOLDS // len(rows)
    return folds


def _likeliest_sharpness(scores: np.ndarray, labels: np.ndarray) -> float:
    """As in Platt's method, the labels are doubted a little, so that few objects cannot make it certain."""
    if not len(labels):
        return _USUAL_SHARPNESS
    classes, doubt = scores.shape[1], 1 / (len(labels) + 2)
    targets = (1 - doubt) * np.eye(classes)[labels] + doubt / classes
    chances = softmax(_SHARPNESSES[:, None, None] * scores)
    return float(_SHARPNESSES[(targets * np.log(chances + 1e-12)).sum(axis=(1, 2)).argmax()])
