"""The transformed copies of the labelled objects.

A copy is made by moving the frame through which an object is seen, so no image is ever warped whole.
Mirrors and quarter turns are not drawn here: tied weights give every one of them.
"""

import numpy as np

from equisvm import transforms
from equisvm.detection.stages.lesson import Lesson, Places
from equisvm.detection.stages.poses import PLANE, frames, posed
from equisvm.detection.stages.symmetry import cell_centres

_FEWEST_COPIES = 4
_CUT_SHARE = 0.15
_LEAST_SHOWN = 0.4


def jitter(degrees: float, scale: float, shift: float) -> transforms.TransformSet:
    """Turns, scalings and shifts up to these either way. The shift is in sizes of the object."""
    return transforms.shifts(shift, continuous=True) * transforms.scalings(scale) * transforms.rotations(degrees)


def draw(lesson: Lesson, moves: transforms.TransformSet, total: int, most_each: int) -> Places:
    """About `total` frames around the whole objects, as poses with the aspect of the class."""
    whole = np.flatnonzero(lesson.objects.whole)
    owner = np.repeat(whole, np.clip(total // len(whole), _FEWEST_COPIES, most_each))
    elements = moves.element(lesson.rng.permutation(moves.start(len(owner), lesson.rng)))
    if not lesson.recipe.transformed:
        owner, elements = whole, PLANE.identity
    poses = posed(PLANE.compose(frames(lesson.objects.poses[owner]), elements), lesson.shape.aspect)
    return Places(lesson.objects.scene[owner], poses, owner)


def borders(lesson: Lesson, count: int, rows: int, columns: int, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which cells of each copy are shown, were the image's border to cut some, and W(t): the share shown.

    `sides` (count or 1, 3) is the length and width of the object in cells, and its angle in the grid.
    """
    rng = lesson.rng
    degrees = rng.uniform(0, 360, count)
    share = np.where(rng.random(count) < _CUT_SHARE * lesson.recipe.transformed, rng.uniform(_LEAST_SHOWN, 1, count), 1)
    outward = PLANE.element(degrees=degrees)[:, :2, 0]
    in_object = PLANE.element(degrees=degrees - sides[:, 2])[:, :2, 0]
    limit = np.where(share < 1, (share - 0.5) * np.linalg.norm(in_object * sides[:, :2], axis=1), np.inf)
    return np.einsum("ijk,nk->nij", cell_centres(rows, columns), outward) < limit[:, None, None], share
