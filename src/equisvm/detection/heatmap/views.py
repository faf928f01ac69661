"""What the heads learn from: turned, mirrored, scaled and relit views of the crops, and the map of each."""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection import config
from equisvm.detection.config import CELL, Centres
from equisvm.detection.data.objects import Objects
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.geometry.pyramid import Patches, Pyramid, relit
from equisvm.detection.geometry.similarities import PLANE, centres, moved
from equisvm.detection.geometry.symmetry import Symmetry, cell_centres
from equisvm.detection.heatmap.head import HEAT, OUTPUTS, POSE, SHIFT, SIDES
from equisvm.detection.table import Table

GRID = (config.Views.CELLS, config.Views.CELLS)
_CELLS = cell_centres(*GRID) * CELL
_HALF = config.Views.CELLS * CELL / 2


@dataclass(frozen=True)
class Views(Table):
    crop: np.ndarray
    frames: np.ndarray
    light: np.ndarray
    """(n, 2 + channels): a gamma, a contrast, and the gain of each band."""

    def seen(self, pyramid: Pyramid) -> Patches:
        patches = pyramid.patches(self.frames, GRID)
        return Patches(relit(patches.planes, *np.split(self.light, [1, 2], axis=1)), patches.shown)

    def places(self, index: int) -> np.ndarray:
        """Where the cells of a view lie in its crop."""
        return _CELLS.reshape(-1, 2) @ self.frames[index, :2, :2].T + self.frames[index, :2, 2]


def draw_views(data: TrainingSet, levels: np.ndarray, decoys: Rois) -> Views:
    """Most are near an object, some at `decoys` that fooled the templates, and the rest anywhere."""
    settings, rng, objects = config.Views, data.random("views"), data.objects
    extents = np.array([(pyramid.width, pyramid.height) for pyramid in data.pyramids], float)
    count = settings.COUNT
    anchor, kind = rng.integers(len(objects), size=count), rng.random(count)
    crop, middles = objects.crop[anchor], centres(objects.xyxy[anchor])
    if len(decoys):
        rows = np.flatnonzero(kind > 1 - settings.AT_DECOYS)
        chosen = decoys[rng.integers(len(decoys), size=len(rows))]
        crop[rows], middles[rows] = chosen.crop, chosen.poses[:, :2]
    rows = np.flatnonzero(kind < settings.ANYWHERE)
    crop[rows] = rng.choice(len(extents), len(rows), p=extents.prod(axis=1) / extents.prod(axis=1).sum())
    middles[rows] = rng.random((len(rows), 2)) * extents[crop[rows]]

    stated = data.symmetry, data.channels, data.has_points_only
    views = views_near(crop, middles, objects.sizes[anchor], extents[crop], levels, *stated, rng)
    frames = zip(crop, views.frames, strict=True)
    return views[[data.pyramids[index].shown(frame[None], GRID).any() for index, frame in frames]]


def views_near(
    crop: np.ndarray,
    middles: np.ndarray,
    sizes: np.ndarray,
    extents: np.ndarray,
    levels: np.ndarray,
    symmetry: Symmetry,
    channels: int,
    points_only: bool,
    rng: np.random.Generator,
) -> Views:
    """One near each place, for objects of its size, within the width and height of its crop."""
    settings, count, strength = config.Views, len(crop), float(config.Copies.TRANSFORMED)

    def spread(factor: float, *shape: int) -> np.ndarray:
        return factor ** (strength * rng.uniform(-1, 1, (count, *shape)))

    scales = sizes * spread(settings.POINT_SCALING if points_only else settings.SCALING)
    if not points_only:
        # A level must also see the objects that are not its own, or it finds their parts.
        scales = np.where(
            rng.random(count) < settings.AT_LEVELS, rng.choice(levels, count) * spread(1.2), scales
        )
    scales = scales[:, None] / Centres.SIZE
    inset = np.minimum((_HALF - 3 * CELL) * scales, extents / 2)
    middles = np.clip(middles + rng.uniform(-0.7, 0.7, (count, 2)) * _HALF * scales, inset, extents - inset)

    # Only quarter turns keep an upright box true, so a share of the views have no other.
    turns = strength * symmetry.max_rotation * rng.uniform(-1, 1, count)
    turns *= rng.random(count) < settings.TURNED
    exact = symmetry.of_window()
    frames = PLANE.element(turns, scales[:, 0], middles) @ exact[rng.integers(len(exact), size=count)]
    gains = spread(settings.GAIN, 1) * spread(settings.TINT, channels)
    contrasts = spread(settings.CONTRAST) * settings.CONTRAST ** (-strength / 3)
    light = np.column_stack([spread(settings.GAMMA), contrasts, gains])
    return Views(crop, frames, light.astype(np.float32))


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
        off_level = np.maximum(np.abs(np.log(size[:, 0] / Centres.SIZE)) - np.log(config.Views.SCALING), 0)
        fits = (
            np.exp(-0.5 * (off_level / Centres.LEVEL_FADE).clip(max=7) ** 2)
            if not points_only
            else 1 + 0 * off_level
        )
        targets[..., HEAT] = bump * fits[owner]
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
