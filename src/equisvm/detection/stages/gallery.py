"""Pictures of what was learned, and of what it was learned from."""

import cv2
import numpy as np

from equisvm.detection.stages import cells
from equisvm.detection.stages.lesson import Lesson, Places
from equisvm.detection.stages.poses import PLANE
from equisvm.detection.stages.symmetry import cell_centres
from equisvm.detection.stages.tone import as_pixels

_SHOWN = 32
_GLYPH = 16


def crops(lesson: Lesson, places: Places) -> np.ndarray:
    """An even choice of the places, as uint8 (n, h, w, channels)."""
    chosen = places[np.unique(np.linspace(0, len(places) - 1, min(len(places), _SHOWN)).astype(int))]
    return lesson.look(chosen, lambda seen: as_pixels(seen.planes))


def as_rgb(crop: np.ndarray) -> np.ndarray:
    return crop if crop.shape[2] == 3 else np.repeat(crop[..., :1], 3, axis=2)


def draw_template(weights: np.ndarray) -> np.ndarray:
    """The edges that weights on cells (rows, columns, depth) ask for, brighter where they count for more."""
    across = PLANE.element(degrees=np.arange(cells.BINS) * 180 / cells.BINS)[:, :2, 0]
    points = cell_centres(_GLYPH, _GLYPH)
    strokes = (
        np.clip(1.2 - np.abs(points @ across.T), 0, 1)
        * (np.linalg.norm(points, axis=2) < _GLYPH / 2)[..., None]
    )
    wanted = np.maximum(weights[..., : cells.BINS], 0)
    picture = (
        (wanted[:, None, :, None] * strokes[None, :, None]).max(axis=-1).reshape(len(weights) * _GLYPH, -1)
    )
    return cv2.cvtColor((255 * picture / max(picture.max(), 1e-9)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
