"""The views that the live model learns from. Their features are kept, and their targets follow the labels."""

from dataclasses import replace

import cv2
import numpy as np

from equisvm import boxes
from equisvm.detection.config import Trial
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.heatmap.head import HEAT, OUTPUTS, RIM, as_stored
from equisvm.detection.heatmap.training import in_any
from equisvm.detection.heatmap.views import GRID, Views, targets_of
from equisvm.labelling.live.config import Learning
from equisvm.labelling.live.examples import Examples
from equisvm.labelling.live.ground import Ground

_CELLS = GRID[0] * GRID[1]
_INNER = np.pad(np.ones(np.subtract(GRID, 2 * RIM), bool), RIM).ravel()


def seen(ground: Ground, view: Views) -> Patches:
    scale = abs(np.linalg.det(view.frames[0])) ** 0.5
    extent = boxes.enclosing(view.places(0)) + 8 * scale * np.array([-1, -1, 1, 1])
    pyramid, to_image = ground.read(int(view.crop[0]), extent, scale / 2)
    return replace(view, frames=np.linalg.inv(to_image) @ view.frames).seen(pyramid)


class Memory:
    def __init__(self, depth: int, points_only: bool, rng: np.random.Generator) -> None:
        self._points_only, self._rng = points_only, rng
        self._cells = np.zeros((Learning.VIEWS, *GRID, depth), np.int8)
        self._targets, self._trust = np.zeros((2, Learning.VIEWS, _CELLS, OUTPUTS), np.float32)
        self._shown, self._known = np.zeros((2, Learning.VIEWS, _CELLS), bool)
        self._views: dict[int, tuple[Views, np.ndarray]] = {}
        self._taught: dict[int, tuple[bytes, ...]] = {}
        self._fresh: list[int] = []

    def add(self, view: Views, cells: np.ndarray, shown: np.ndarray) -> None:
        """Once the memory is full, it takes the place of any other."""
        slot = (
            len(self._views) if len(self._views) < Learning.VIEWS else int(self._rng.integers(Learning.VIEWS))
        )
        self._cells[slot] = as_stored(cells)
        self._shown[slot] = _INNER & shown.ravel()
        self._views[slot] = view, boxes.enclosing(view.places(0))
        self._taught.pop(slot, None)

    def follow(self, examples: dict[int, Examples]) -> None:
        self._fresh = []
        for slot, (view, extent) in self._views.items():
            own = examples[int(view.crop[0])].within(extent)
            if self._taught.get(slot) != own.key:
                self._teach(slot, view, extent, own)

    def _teach(self, slot: int, view: Views, extent: np.ndarray, own: Examples) -> None:
        self._targets[slot], self._trust[slot] = 0, np.arange(OUTPUTS) == HEAT
        if own.labels:
            wanted = targets_of(own.as_objects(), view.frames[0], self._points_only, oriented=True)
            self._targets[slot], self._trust[slot] = wanted
        places = view.places(0)
        labelled = in_any(places, np.vstack([own.done, own.others]), extent)
        labelled &= ~in_any(places, own.ignored, extent)
        self._known[slot] = labelled | (self._targets[slot, :, HEAT] > Trial.ON_OBJECT)
        self._taught[slot] = own.key
        self._fresh.append(slot)

    def rows(
        self, any_done: bool, fresh_share: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Copies of what `fit_head` takes: the cells, their targets and trust, and the places to learn at."""
        count = len(self._views)
        known = (self._known[:count] | (False if any_done else self._unlike_objects(count))) & self._shown[
            :count
        ]
        places = np.flatnonzero(known)
        fresh = places[np.isin(places // _CELLS, self._fresh)]
        places = np.append(places, np.tile(fresh, int(fresh_share * len(places) / max(len(fresh), 1))))
        targets, trust = (own[:count].reshape(-1, OUTPUTS).copy() for own in (self._targets, self._trust))
        trust[~self._known[:count].ravel()] *= 1 if any_done else Learning.PRESUMED
        return self._cells[:count].copy(), targets, trust, places

    def _unlike_objects(self, count: int) -> np.ndarray:
        """Until an area is done, what a discriminant finds least like the marks stands for background."""
        cells, heat = self._cells[:count].reshape(count * _CELLS, -1), self._targets[:count, :, HEAT].ravel()
        on_objects = heat > 0.5
        if not on_objects.any():
            return np.zeros((count, _CELLS), bool)
        sample = cells[:: len(cells) // 5000 | 1].astype(np.float32)
        mean, covariance = sample.mean(axis=0), np.cov(sample.T)
        covariance += 0.3 * np.diag(covariance).mean() * np.eye(len(mean)) + 1e-3 * np.eye(len(mean))
        direction = np.linalg.solve(covariance, cells[on_objects].mean(axis=0) - mean).astype(np.float32)
        likeness = cv2.blur((cells @ direction - mean @ direction).reshape(-1, GRID[1]), (3, 3)).ravel()
        least = Learning.LIKE_AN_OBJECT * likeness[on_objects].mean()
        return (likeness < max(least, np.quantile(likeness, Learning.LEAST_GROUND))).reshape(count, _CELLS)
