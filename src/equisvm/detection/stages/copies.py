"""The transformed copies of the labelled objects.

A copy is made by moving the frame through which an object is seen, so no image is ever warped whole.
Mirrors and quarter turns are not drawn here: tied weights give every one of them.
"""

from dataclasses import dataclass

import numpy as np

from equisvm import transforms
from equisvm.detection.stages import cells, patches
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.lesson import Lesson, Places
from equisvm.detection.stages.poses import PLANE, frames, posed
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.scan import LENGTH, WINDOW
from equisvm.detection.stages.shape import SCALE_STEP
from equisvm.detection.stages.symmetry import cell_centres

_TOTAL, _MOST_EACH, _FEWEST_EACH = 2400, 96, 4
_CUT_SHARE = 0.2
_LEAST_SHOWN = 0.25
_CONTRASTS = (0.5, 1.3)
"""A faint object is missed sooner than a strong one, so more copies are made faint."""


@dataclass(frozen=True)
class Jitter:
    """Turns, scalings and shifts up to these either way. The shift is in sizes of the object."""

    degrees: float
    scale: float
    shift: float

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        moves = transforms.shifts(self.shift, continuous=True) * transforms.scalings(self.scale)
        moves = moves * transforms.rotations(self.degrees)
        return moves.element(rng.permutation(moves.start(count, rng)))


@dataclass(frozen=True)
class Seen:
    """Copies as grids of cells."""

    places: Places
    cells: np.ndarray
    degrees: np.ndarray
    """The angle of the object in each grid."""
    shown: np.ndarray
    """W(t): the share of the object that a made-up border leaves."""


def draw(lesson: Lesson, jitter: Jitter, total: int = _TOTAL, most_each: int = _MOST_EACH) -> Places:
    """About `total` frames around the whole objects, as poses with the aspect of the class."""
    owner, elements = np.flatnonzero(lesson.objects.whole), PLANE.identity
    if lesson.recipe.transformed:
        owner = np.repeat(owner, np.clip(total // len(owner), _FEWEST_EACH, most_each))
        elements = jitter.sample(len(owner), lesson.rng)
    poses = posed(PLANE.compose(frames(lesson.objects.poses[owner]), elements), lesson.shape.aspect)
    return Places(lesson.objects.scene[owner], poses, owner)


def in_windows(lesson: Lesson) -> Seen:
    """Copies at every angle, as the scan sees them."""
    shape = lesson.shape
    size = LENGTH / shape.elongation
    # A window lies within half a cell and half a step of scale of any object.
    places = draw(lesson, Jitter(lesson.symmetry.max_rotation, SCALE_STEP**0.5, 0.5 * CELL / size))
    own_degrees = lesson.objects.poses[places.owner, 4]
    windows = places.poses - np.outer(own_degrees, [0, 0, 0, 0, 1])
    elements, gains = frames(windows, size), contrasts(lesson, len(places))

    def describe(pyramid: Pyramid, rows: np.ndarray) -> np.ndarray:
        # A cell is normalised by its neighbours, so the window needs a rim of them.
        seen = patches.cut(pyramid, elements[rows], WINDOW + 2, WINDOW + 2).amplified(gains[rows])
        return seen.cells()[:, 1:-1, 1:-1]

    degrees = own_degrees - windows[:, 4]
    shown, share = borders(lesson, (WINDOW, WINDOW), size, degrees)
    return Seen(places, cells.hide(lesson.each(describe, places.scene), shown), degrees, share)


def in_patches(lesson: Lesson, jitter: Jitter) -> Seen:
    """Copies as they are seen from a pose that is nearly right."""
    places, shape = draw(lesson, jitter), lesson.shape
    degrees = np.zeros(len(places))
    shown, share = borders(lesson, shape.patch_cells, shape.size_in_patch, degrees)
    gains = contrasts(lesson, len(places))

    def describe(pyramid: Pyramid, rows: np.ndarray) -> np.ndarray:
        return patches.along(pyramid, places.poses[rows], shape).amplified(gains[rows]).cells()

    return Seen(places, cells.hide(lesson.each(describe, places.scene), shown), degrees, share)


def contrasts(lesson: Lesson, count: int) -> np.ndarray:
    """By how much each copy's contrast is multiplied."""
    least, most = np.log(_CONTRASTS)
    return np.exp(lesson.rng.uniform(least, most, count) * lesson.recipe.transformed).astype(np.float32)


def borders(
    lesson: Lesson, grid: tuple[int, int], size: float, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which cells of each copy are shown, were the image's border to cut some, and the share of the object.

    The objects are `size` pixels large in the grid, and lie at `degrees`.
    """
    rng, count = lesson.rng, len(degrees)
    facing = rng.uniform(0, 360, count)
    is_cut = rng.random(count) < _CUT_SHARE * lesson.recipe.transformed
    share = np.where(is_cut, rng.uniform(_LEAST_SHOWN, 1, count), 1)
    outward, in_object = (PLANE.element(degrees=each)[:, :2, 0] for each in (facing, facing - degrees))
    extent = np.linalg.norm(in_object * lesson.shape.sides(size / CELL), axis=1)
    limit = np.where(is_cut, (share - 0.5) * extent, np.inf)
    return np.einsum("ijk,nk->nij", cell_centres(*grid), outward) < limit[:, None, None], share
