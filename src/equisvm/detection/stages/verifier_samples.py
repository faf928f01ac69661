"""What the verifier learns from: candidates, copies of the objects, and poses that just miss one."""

from dataclasses import replace

import numpy as np

from equisvm.detection.stages import copies, patches
from equisvm.detection.stages.appearance import Appearance, learn_filters
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.copies import Jitter
from equisvm.detection.stages.lesson import BACKGROUND, Lesson, Places
from equisvm.detection.stages.patches import Patches
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.samples import Samples, with_bias
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import cell_centres

_ERRORS = Jitter(degrees=6.0, scale=1.08, shift=0.06)
_MISSES = Jitter(degrees=90.0, scale=1.7, shift=0.9)
_COPIES, _MOST_EACH = 1600, 64
_PASTED_SHARE = 0.25
_BACKDROPS = 400


def learn_appearance(lesson: Lesson) -> Appearance:
    elements = lesson.symmetry.of_patch()
    greys = lesson.look(copies.draw(lesson, _ERRORS, 200, 8), Patches.grey)
    filters = learn_filters(greys, elements, lesson.rng)
    return Appearance(filters, elements, lesson.shape.patch_cells, lesson.channels)


def gather_samples(lesson: Lesson, appearance: Appearance, candidates: Places) -> Samples:
    """The candidates come first."""
    near = copies.draw(lesson, _MISSES, _COPIES, 4 * _MOST_EACH)
    near = lesson.judge(near.scene, near.poses)
    places = Places.joined([candidates, near[near.owner == BACKGROUND]])
    seen = Samples.at(places, lesson.look(places, lambda each: with_bias(appearance.describe(each))))
    return Samples.joined([seen, _copies(lesson, appearance, candidates[candidates.owner == BACKGROUND])])


def _copies(lesson: Lesson, appearance: Appearance, background: Places) -> Samples:
    """Some are pasted on other ground, since a few objects show little of what may lie around one."""
    shape, rng = lesson.shape, lesson.rng
    places = copies.draw(lesson, _ERRORS, _COPIES, _MOST_EACH)
    shown, share = copies.borders(lesson, shape.patch_cells, shape.size_in_patch, np.zeros(len(places)))
    backdrops = _backdrops(lesson, background)
    is_pasted = rng.random(len(places)) < _PASTED_SHARE * (lesson.recipe.transformed and len(backdrops) > 0)
    behind, mask = rng.integers(max(len(backdrops), 1), size=len(places)), _object_mask(shape)
    gains = copies.contrasts(lesson, len(places))

    def describe(pyramid: Pyramid, rows: np.ndarray) -> np.ndarray:
        seen, pasted = patches.along(pyramid, places.poses[rows], shape), is_pasted[rows]
        seen.planes[pasted] = mask * seen.planes[pasted] + (1 - mask) * backdrops[behind[rows[pasted]]]
        return with_bias(
            appearance.describe(replace(seen, shown=seen.shown & shown[rows]).amplified(gains[rows]))
        )

    return Samples.at(places, lesson.each(describe, places.scene), share)


def _backdrops(lesson: Lesson, background: Places) -> np.ndarray:
    chosen = background[lesson.rng.permutation(len(background))[:_BACKDROPS]]
    chosen.poses[:, 4] += lesson.rng.uniform(0, 360, len(chosen))
    return lesson.look(chosen, lambda seen: seen.planes)


def _object_mask(shape: Shape) -> np.ndarray:
    """1 on the object, fading to 0 within three pixels of it."""
    rows, columns = shape.patch_cells
    points = np.abs(cell_centres(rows * CELL, columns * CELL))
    beyond = (points - shape.sides(shape.size_in_patch) / 2).max(axis=-1)
    return np.clip((3.0 - beyond) / 2.5, 0, 1).astype(np.float32)
