"""The views that the heads learn from. Their features are kept, and their targets follow the labels."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from equisvm import boxes
from equisvm._threads import map_in_threads
from equisvm.detection.config import QuickLearning, Trial, ViewSettings
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.descriptors.stacked import StackedDescriptor
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.heatmap.head import HEAT, RIM, Lessons
from equisvm.detection.heatmap.views import GRID, Views, cell_places, targets_of
from equisvm.detection.table import chunks
from equisvm.io.formats.page_labels import middle_halves

CELLS = GRID[0] * GRID[1]
_INNER = np.pad(np.ones(np.subtract(GRID, 2 * RIM), bool), RIM).ravel()


@dataclass(frozen=True)
class View:
    pyramid: Pyramid
    frame: np.ndarray
    extent: np.ndarray
    """The upright box around it in its crop."""
    cells: np.ndarray
    usable: np.ndarray
    """The cells that lie on data, clear of the rim."""


@dataclass(frozen=True)
class Taught:
    """A view with what the labels say of it."""

    view: View
    crop: int
    labels: bytes
    """Those around it, by which a change is noticed."""
    targets: np.ndarray
    trust: np.ndarray
    known: np.ndarray
    """The cells that show an object, or what is surely background."""
    is_fresh: bool = True


@dataclass(frozen=True)
class ViewMemory:
    """It is replaced and never changed, so two trainers can go on from the same one."""

    descriptor: StackedDescriptor
    views: tuple[Taught, ...] = ()

    def __len__(self) -> int:
        return len(self.views)

    def with_views(self, data: TrainingSet, views: Views, rng: np.random.Generator) -> Self:
        """Once the memory is full, new ones take the place of any others."""

        def described(rows: slice) -> list[Taught]:
            patches = views[rows].seen(data.pyramids)
            stored, taught = self.descriptor.dense(patches), []
            for crop, frame, cells, shown in zip(
                views.crop[rows], views.frames[rows], stored, patches.shown, strict=True
            ):
                view = View(
                    data.pyramids[crop],
                    frame,
                    boxes.enclosing(cell_places(frame)),
                    cells,
                    _INNER & shown.ravel(),
                )
                taught.append(_taught(view, data, crop, None))
            return taught

        batches = chunks(len(views), 2) if len(views) else []
        new = [each for batch in map_in_threads(described, batches, data.n_jobs) for each in batch]
        staying = np.sort(rng.permutation(len(self))[: max(ViewSettings.COUNT - len(new), 0)])
        return replace(self, views=(*(self.views[index] for index in staying), *new))

    def following(self, data: TrainingSet) -> Self:
        """With the targets of these labels, and without the views of crops that are gone."""
        crops = {id(pyramid): crop for crop, pyramid in enumerate(data.pyramids)}
        present = [each for each in self.views if id(each.view.pyramid) in crops]
        return replace(
            self,
            views=tuple(_taught(each.view, data, crops[id(each.view.pyramid)], each) for each in present),
        )

    def lessons(self, has_background: bool = True) -> tuple[Lessons, np.ndarray]:
        """What the heads take, and the flat places that they may learn at."""
        lessons = Lessons(
            np.array([each.view.cells for each in self.views]),
            np.concatenate([each.targets for each in self.views]),
            np.concatenate([each.trust for each in self.views]),
        )
        known = np.concatenate([each.known for each in self.views])
        if not has_background:
            lessons.trust[~known] *= QuickLearning.PRESUMED
            known |= _unlike_objects(lessons)
        return lessons, np.flatnonzero(known & np.concatenate([each.view.usable for each in self.views]))


def _taught(view: View, data: TrainingSet, crop: int, earlier: Taught | None) -> Taught:
    objects, done = data.objects, data.done[crop]
    near = np.flatnonzero((objects.crop == crop) & coverage.meets(objects.xyxy, view.extent))
    ignored, others = (
        xyxy[coverage.meets(xyxy, view.extent)] for xyxy in (data.ignored[crop], data.crops[crop].others)
    )
    done = view.extent[None] if done is None else done[coverage.meets(done, view.extent)]
    poses = objects.poses[near] if data.options.oriented else objects.xyxy[near]
    labels = b"/".join(part.tobytes() for part in (objects.keys[near], poses, ignored, others, done))
    if earlier is not None and earlier.labels == labels:
        return replace(earlier, crop=crop, is_fresh=False)
    targets, trust = targets_of(objects[near], view.frame, data.has_points_only, data.options.oriented)
    places = cell_places(view.frame)
    is_background = _in_any(places, np.vstack([done, middle_halves(others)])) & ~_in_any(places, ignored)
    return Taught(view, crop, labels, targets, trust, is_background | (targets[:, HEAT] > Trial.ON_OBJECT))


def _in_any(points: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    return np.asarray(coverage.meets(np.tile(points, 2), xyxy[:, None]).any(axis=0))


def _unlike_objects(lessons: Lessons) -> np.ndarray:
    """Until an area is done, what a discriminant finds least like the marks stands for background."""
    cells, on_objects = lessons.cells.reshape(len(lessons.targets), -1), lessons.targets[:, HEAT] > 0.5
    if not on_objects.any():
        return on_objects
    sample = cells[:: len(cells) // 5000 | 1].astype(np.float32)
    mean, covariance = sample.mean(axis=0), np.cov(sample.T)
    covariance += (0.3 * np.diag(covariance).mean() + 1e-3) * np.eye(len(mean))
    direction = np.linalg.solve(covariance, cells[on_objects].mean(axis=0) - mean).astype(np.float32)
    likeness = cv2.blur((cells @ direction - mean @ direction).reshape(-1, GRID[1]), (3, 3)).ravel()
    least = QuickLearning.LIKE_AN_OBJECT * likeness[on_objects].mean()
    return likeness < max(least, np.quantile(likeness, QuickLearning.LEAST_GROUND))
