"""What the heads learn from: turned, mirrored, scaled and relit views of the crops, and the map of each."""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm import transforms as T
from equisvm.detection.config import CELL, Centres, CopySettings, ViewSettings
from equisvm.detection.data.objects import Objects
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.geometry.pyramid import Patches, Pyramid
from equisvm.detection.geometry.similarities import PLANE, centres, moved
from equisvm.detection.geometry.symmetry import cell_centres
from equisvm.detection.heatmap.head import HEAT, OUTPUTS, POSE, SHIFT, SIDES
from equisvm.detection.table import Table
from equisvm.detection.training.lighting import random_light, relit_patches
from equisvm.transforms import TransformSet

GRID = (ViewSettings.CELLS, ViewSettings.CELLS)
_CELLS = cell_centres(*GRID) * CELL
_HALF = ViewSettings.CELLS * CELL / 2


@dataclass(frozen=True)
class Views(Table):
    crop: np.ndarray
    frames: np.ndarray
    light: np.ndarray
    """(n, 2 + channels): a gamma, a contrast, and the gain of each band."""

    def seen(self, pyramids: list[Pyramid]) -> Patches:
        each = (
            pyramids[crop].patches(frame[None], GRID)
            for crop, frame in zip(self.crop, self.frames, strict=True)
        )
        return relit_patches(Patches.joined(each), self.light)


def cell_places(frame: np.ndarray) -> np.ndarray:
    """Where the cells of a view lie in its crop."""
    return _CELLS.reshape(-1, 2) @ frame[:2, :2].T + frame[:2, 2]


@dataclass(frozen=True)
class Spots(Table):
    """Places where there is something to learn."""

    crop: np.ndarray
    middles: np.ndarray
    sizes: np.ndarray
    """Of the objects that a view of each is scaled for."""


def random_spots(data: TrainingSet, count: int, decoys: Spots | None, rng: np.random.Generator) -> Spots:
    """Most are at an object, some at `decoys` that fooled the templates, and the rest anywhere."""
    objects = data.objects[rng.integers(len(data.objects), size=count)]
    crop, middles, kind = objects.crop, centres(objects.xyxy), rng.random(count)
    if decoys is not None and len(decoys):
        rows = np.flatnonzero(kind > 1 - ViewSettings.AT_DECOYS)
        chosen = decoys[rng.integers(len(decoys), size=len(rows))]
        crop[rows], middles[rows] = chosen.crop, chosen.middles
    rows = np.flatnonzero(kind < ViewSettings.ANYWHERE)
    crop[rows], middles[rows] = _anywhere(data, len(rows), rng)
    return Spots(crop, middles, objects.sizes)


def _anywhere(data: TrainingSet, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Crops and points in the areas that are done, or on any ground while there are none."""
    has_background = data.has_background
    areas = [
        pyramid.clipped(np.array([[0, 0, np.inf, np.inf]]) if done is None or not has_background else done)
        for pyramid, done in zip(data.pyramids, data.done, strict=True)
    ]
    crops, xyxy = np.repeat(np.arange(len(areas)), list(map(len, areas))), np.vstack(areas)
    # A rejected proposal is small, and worth as much as the ground of a few objects.
    weights = np.maximum(boxes.area(xyxy), (2 * data.shape.typical) ** 2)
    chosen = rng.choice(len(xyxy), count, p=weights / weights.sum())
    return crops[chosen], xyxy[chosen, :2] + rng.random((count, 2)) * (xyxy[chosen, 2:] - xyxy[chosen, :2])


def transforms_of(data: TrainingSet, strength: float) -> TransformSet:
    scaling = ViewSettings.POINT_SCALING if data.has_points_only else ViewSettings.SCALING
    return T.rotations(degrees=strength * data.symmetry.max_rotation) * T.scalings(scaling**strength)


def views_near(spots: Spots, data: TrainingSet, levels: np.ndarray, rng: np.random.Generator) -> Views:
    """One near each spot, but for those that would show no data."""
    count, strength = len(spots), float(CopySettings.TRANSFORMED)
    codes = rng.random((count, 2))
    # Only quarter turns keep an upright box true, so a share of the views have no other.
    codes[rng.random(count) >= ViewSettings.TURNED, 0] = 0.5
    moves = transforms_of(data, strength).element(codes)
    sizes = spots.sizes
    if not data.has_points_only:
        # A level must also see the objects that are not its own, or it finds their parts.
        sizes = np.where(rng.random(count) < ViewSettings.AT_LEVELS, rng.choice(levels, count), sizes)
    scales = (sizes * PLANE.parameters(moves)[1])[:, None] / Centres.SIZE
    extents = np.array([(pyramid.width, pyramid.height) for pyramid in data.pyramids], float)[spots.crop]
    inset = np.minimum((_HALF - 3 * CELL) * scales, extents / 2)
    middles = np.clip(
        spots.middles + rng.uniform(-0.7, 0.7, (count, 2)) * _HALF * scales, inset, extents - inset
    )
    exact = data.symmetry.of_window()
    frames = PLANE.element(scale=sizes / Centres.SIZE, shift=middles) @ moves
    frames = frames @ exact[rng.integers(len(exact), size=count)]
    views = Views(spots.crop, frames, random_light(count, data.channels, strength, rng))
    shown = (
        data.pyramids[crop].shown(frame[None], GRID) for crop, frame in zip(spots.crop, frames, strict=True)
    )
    return views[[cells.any() for cells in shown]]


def targets_of(
    objects: Objects, frame: np.ndarray, points_only: bool, oriented: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The outputs (cells, OUTPUTS) that a view among these objects should give, and the weight of each."""
    targets, trust = np.zeros((2, *GRID, OUTPUTS), np.float32)
    inverse, scale = np.linalg.inv(frame), abs(np.linalg.det(frame)) ** 0.5
    reach = _HALF + objects.sizes / scale / 2
    near = objects[np.abs(moved(inverse, centres(objects.xyxy))).max(axis=1) < reach]
    trust[..., HEAT] = 1
    if len(near):
        xyxy = boxes.enclosing(moved(inverse, near.rings))
        middles = np.where(near.from_point[:, None], moved(inverse, centres(near.xyxy)), centres(xyxy))
        sides = np.maximum(xyxy[:, 2:] - xyxy[:, :2], 2)
        size = np.sqrt(sides.prod(axis=1, keepdims=True))
        spreads = np.maximum(Centres.BUMP * np.sqrt(sides * size), Centres.NARROWEST_BUMP)
        across, down = (np.square((middles[:, [k]] - _CELLS[0, :, 0]) / spreads[:, [k]]) for k in (0, 1))
        distances = down.astype(np.float32)[:, :, None] + across.astype(np.float32)[:, None]
        owner, bump = distances.argmin(axis=0), np.exp(-0.5 * distances.min(axis=0).clip(max=60))
        off_level = np.maximum(np.abs(np.log(size[:, 0] / Centres.SIZE)) - np.log(ViewSettings.SCALING), 0)
        fade = np.exp(-0.5 * (off_level / Centres.LEVEL_FADE).clip(max=7) ** 2)
        targets[..., HEAT] = bump if points_only else bump * fade[owner]
        targets[..., SHIFT] = (middles[owner] - _CELLS) / Centres.SIZE
        targets[..., SIDES] = np.log(sides / Centres.SIZE)[owner] * (not points_only)
        trust[..., 1:] = (targets[..., HEAT] * (bump > 0.2))[..., None]
        # The ellipse in an upright box only guesses the box of a turned view.
        exactness = np.where(
            near.outlined, 1, 0.3 + 0.7 * np.cos(2 * np.arctan2(frame[1, 0], frame[0, 0])) ** 2
        )
        trust[..., SIDES] *= (exactness * (~near.from_point | points_only))[owner, None]
        axes = PLANE.element(degrees=near.poses[:, 4])[:, :2, 0] @ inverse[:2, :2].T
        doubled = 2 * np.arctan2(axes[:, 1], axes[:, 0])
        lengths = np.log(near.poses[:, 2:4] / scale / Centres.SIZE)
        targets[..., POSE] = np.column_stack([lengths, np.cos(doubled), np.sin(doubled)])[owner]
        trust[..., POSE] *= (0.5 * oriented * near.whole)[owner, None]
    return targets.reshape(-1, OUTPUTS), trust.reshape(-1, OUTPUTS)
