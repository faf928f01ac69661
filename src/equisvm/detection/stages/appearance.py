"""The features that verify a pose: cells, signed HOG, and codes of small patches."""

import numpy as np

from equisvm.detection.stages import cells
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.patches import Patches, flat
from equisvm.detection.stages.symmetry import Ties, cell_sources, direction_sources, joined, nested
from equisvm.features import codes
from equisvm.features.hog import cell_histograms, neighbourhood_energy

WORDS = 64
_SIGNED_BINS = 16
_SIGNED_CLIP, _SIGNED_MEAN = np.float32(0.7), np.float32(0.14)
_CODE_MEAN, _CODE_WEIGHT = np.float32(0.6), np.float32(0.4)


class Appearance:
    """Features of patches of one grid of cells, which the symmetries `elements` leave unchanged."""

    def __init__(
        self, filters: np.ndarray, elements: np.ndarray, grid: tuple[int, int], channels: int
    ) -> None:
        self.filters = filters
        self.ties = Ties(np.array([_permutation(g, elements, *grid, channels) for g in elements]))

    def describe(self, patches: Patches) -> np.ndarray:
        shown = patches.shown[..., None]
        signed = cell_histograms(patches.planes, CELL, _SIGNED_BINS, signed=True)
        signed /= neighbourhood_energy(signed) + np.float32(cells.NOISE)
        signed = (np.minimum(signed, _SIGNED_CLIP) - _SIGNED_MEAN) * shown
        words = codes.encode(patches.grey(), self.filters)
        words -= _CODE_MEAN
        words *= _CODE_WEIGHT * (
            shown[:, :-1, :-1] & shown[:, 1:, :-1] & shown[:, :-1, 1:] & shown[:, 1:, 1:]
        )
        return self.ties.fold(np.hstack([flat(patches.cells()), flat(signed), flat(words)]))


def learn_filters(greys: np.ndarray, elements: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    symmetries = np.array([cell_sources(g, codes.SIDE, codes.SIDE) for g in elements])
    return codes.learn_words(greys, symmetries, WORDS // len(elements), rng)


def _permutation(
    element: np.ndarray, elements: np.ndarray, rows: int, columns: int, channels: int
) -> np.ndarray:
    directions = direction_sources(element, np.arange(_SIGNED_BINS) * 360 / _SIGNED_BINS, signed=True)
    # These elements commute and undo themselves, so each takes a moved word to the product's.
    products = np.abs((element @ elements)[:, None] - elements).sum(axis=(2, 3)).argmin(axis=1)
    words = nested(np.arange(WORDS // len(elements)), products)
    return joined(
        cells.permutation(element, rows, columns, channels),
        nested(cell_sources(element, rows, columns), directions),
        nested(cell_sources(element, rows - 1, columns - 1), words),
    )
