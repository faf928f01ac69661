"""Pictures of what was learned, and of what it was learned from."""

import cv2
import numpy as np

from equisvm.detection.config import Hog
from equisvm.detection.descriptors.hog import HogDescriptor
from equisvm.detection.finder import Finder
from equisvm.detection.geometry.similarities import PLANE
from equisvm.detection.geometry.symmetry import cell_centres

_GLYPH = 16


def pictures_of(finder: Finder) -> dict[str, list[np.ndarray]]:
    copies, background = (
        [list(map(_as_rgb, crops)) for crops in finder.examples] if finder.examples else ([], [])
    )
    if finder.cascade is None:
        return {"objects": copies}
    templates, hog = list(finder.cascade.scanner.templates), finder.cascade.descriptor
    if finder.cascade.verifier and isinstance(hog, HogDescriptor):
        grid = (*hog.grid, len(hog.blank))
        templates.append(hog.ties.unfold(finder.cascade.verifier.linear)[0, : np.prod(grid)].reshape(grid))
    return {
        "templates": list(map(_edges, templates)),
        "selected copies": copies,
        "selected background": background,
    }


def _as_rgb(crop: np.ndarray) -> np.ndarray:
    return crop if crop.shape[2] == 3 else np.repeat(crop[..., :1], 3, axis=2)


def _edges(weights: np.ndarray) -> np.ndarray:
    """The edges that weights on cells (rows, columns, depth) ask for, brighter where they count for more."""
    across = PLANE.element(degrees=np.arange(Hog.BINS) * 180 / Hog.BINS)[:, :2, 0]
    points = cell_centres(_GLYPH, _GLYPH)
    in_disc = np.linalg.norm(points, axis=2, keepdims=True) < _GLYPH / 2
    strokes = np.clip(1.2 - np.abs(points @ across.T), 0, 1) * in_disc
    wanted = np.maximum(weights[:, None, :, None, : Hog.BINS], 0)
    picture = (wanted * strokes[None, :, None]).max(axis=-1).reshape(len(weights) * _GLYPH, -1)
    return cv2.cvtColor((255 * picture / max(picture.max(), 1e-9)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
