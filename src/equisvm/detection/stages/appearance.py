"""The features that verify a pose: cells, signed HOG, and codes of small patches."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.stages import cells
from equisvm.detection.stages.cells import CELL
from equisvm.detection.stages.patches import Patches, flat
from equisvm.detection.stages.symmetry import cell_sources, direction_sources, joined, nested
from equisvm.features import codes
from equisvm.features.hog import cell_histograms, neighbourhood_energy

_SIGNED_BINS = 16
_WORDS = 64
SIGNED = 1.0
CODES = 0.4
EXTRA = []


@dataclass(frozen=True)
class Appearance:
    filters: np.ndarray

    @classmethod
    def learn(cls, examples: Patches, elements: np.ndarray, rng: np.random.Generator) -> "Appearance":
        symmetries = np.array([cell_sources(g, codes.SIDE, codes.SIDE) for g in elements])
        return cls(codes.learn_words(examples.planes.mean(axis=1), symmetries, _WORDS // len(elements), rng))

    def describe(self, patches: Patches) -> np.ndarray:
        shown = patches.shown[..., None]
        signed = cell_histograms(patches.planes, CELL, _SIGNED_BINS, signed=True)
        signed = np.minimum(signed / (neighbourhood_energy(signed) + np.float32(cells.NOISE)), np.float32(0.7))
        signed = (signed - np.float32(0.14)) * shown * np.float32(SIGNED)
        words = codes.encode(patches.planes.mean(axis=1), self.filters)
        between = shown[:, :-1, :-1] & shown[:, 1:, :-1] & shown[:, :-1, 1:] & shown[:, 1:, 1:]
        words -= np.float32(0.6)
        words *= between * np.float32(CODES)
        return np.hstack([flat(patches.cells()), flat(signed), flat(words), *(flat(f(patches)) for f, _ in EXTRA)])

    def permutation(self, elements: np.ndarray, which: int, rows: int, columns: int, channels: int) -> np.ndarray:
        element = elements[which]
        directions = direction_sources(element, np.arange(_SIGNED_BINS) * 360 / _SIGNED_BINS, signed=True)
        # These elements commute and undo themselves, so each takes a moved word to the product's.
        products = np.abs((element @ elements)[:, None] - elements).sum(axis=(2, 3)).argmin(axis=1)
        words = nested(np.arange(self.filters.shape[1] // len(elements)), products)
        return joined(
            cells.permutation(element, rows, columns, channels),
            nested(cell_sources(element, rows, columns), directions),
            nested(cell_sources(element, rows - 1, columns - 1), words),
            *(p(element, rows, columns, channels) for _, p in EXTRA),
        )
