"""HOG with contrast and colour for the dense map, and also signed HOG and codes of small patches for rows."""

from functools import cached_property

import numpy as np

from equisvm._compiled import compiled
from equisvm._vectors import LANES, filled, load, load_or_zero, store, with_room
from equisvm.convolution.tying import TiedWeights
from equisvm.detection.config import CELL, Hog
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.symmetry import (
    Symmetry,
    cell_sources,
    direction_sources,
    joined,
    nested,
)
from equisvm.detection.table import flat
from equisvm.features import codes
from equisvm.features.hog import cell_histograms, neighbourhood_energy
from equisvm.features.slots import window_slots

# Compiled loops can read plain globals only.
BINS = Hog.BINS
_CLIP, _MEAN, _BRIGHTNESS_CUT = Hog.CLIP, Hog.MEAN, Hog.BRIGHTNESS_CUT
_CONTRAST_WEIGHT = np.float32(Hog.CONTRAST_WEIGHT)


class HogDescriptor:
    """`words` are the filters of the codes. The dense map does without them."""

    rim = 2

    def __init__(self, shape: Shape, symmetry: Symmetry, channels: int, words: np.ndarray | None) -> None:
        self.size, self.grid, self.words = shape.size_in_patch, shape.patch_cells, words
        self.blank = np.zeros(BINS + channels + 2, np.float32)
        self.blank[-1] = Hog.HIDDEN
        self._elements = symmetry.of_patch()

    def dense(self, patches: Patches) -> np.ndarray:
        cells = cells_of(patches.planes)
        cells.reshape(-1, len(self.blank))[np.flatnonzero(~patches.shown)] = self.blank
        return cells

    def rows(self, patches: Patches) -> np.ndarray:
        assert self.words is not None
        shown = patches.shown[..., None]
        signed = cell_histograms(patches.planes, CELL, Hog.SIGNED_BINS, signed=True)
        signed /= neighbourhood_energy(signed) + Hog.NOISE
        signed = (np.minimum(signed, Hog.CLIP) - Hog.SIGNED_MEAN) * shown
        words = codes.encode(patches.grey(), self.words)
        words -= Hog.CODE_MEAN
        words *= np.float32(Hog.CODE_WEIGHT) * (
            shown[:, :-1, :-1] & shown[:, 1:, :-1] & shown[:, :-1, 1:] & shown[:, 1:, 1:]
        )
        return self.ties.fold(np.hstack([flat(self.dense(patches)), flat(signed), flat(words)]))

    def permutation(self, element: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        within = joined(bin_sources(element), np.arange(len(self.blank) - BINS))
        return nested(cell_sources(element, *grid), within)

    def slots(self, cells: np.ndarray, window: tuple[int, int], count: int) -> np.ndarray:
        return window_slots(cells, window, count, BINS)

    @cached_property
    def ties(self) -> TiedWeights:
        """The basis that rows are given in."""
        return TiedWeights([self._row_permutation(element) for element in self._elements])

    def _row_permutation(self, element: np.ndarray) -> np.ndarray:
        (rows, columns), elements = self.grid, self._elements
        degrees = np.arange(Hog.SIGNED_BINS) * 360 / Hog.SIGNED_BINS
        # These elements commute and undo themselves, so each takes a moved word to the product's.
        products = np.abs((element @ elements)[:, None] - elements).sum(axis=(2, 3)).argmin(axis=1)
        words = nested(np.arange(Hog.WORDS // len(elements)), products)
        return joined(
            self.permutation(element, self.grid),
            nested(cell_sources(element, rows, columns), direction_sources(element, degrees, signed=True)),
            nested(cell_sources(element, rows - 1, columns - 1), words),
        )


def learn_words(greys: np.ndarray, symmetry: Symmetry, rng: np.random.Generator) -> np.ndarray:
    permutations = np.array([cell_sources(g, codes.SIDE, codes.SIDE) for g in symmetry.of_patch()])
    return codes.learn_words(greys, permutations, Hog.WORDS // len(permutations), rng)


def bin_sources(element: np.ndarray) -> np.ndarray:
    return direction_sources(element, np.arange(BINS) * 180 / BINS, signed=False)


def cells_of(planes: np.ndarray) -> np.ndarray:
    """Toned planes (n, channels, h, w) to cells of HOG, contrast, colour and a mark for hidden ones."""
    histograms = cell_histograms(planes, CELL, BINS)
    energy = neighbourhood_energy(histograms) + Hog.NOISE
    _, channels, _, width = planes.shape
    cells, contrast = with_room(*histograms.shape[:3], BINS + channels + 2), np.log(energy / 8)
    tall = np.empty((channels, width + LANES), np.float32)
    _fill(histograms, energy, contrast, np.ascontiguousarray(planes), tall, cells)
    return cells


@compiled
def _fill(
    histograms: np.ndarray,
    energy: np.ndarray,
    contrast: np.ndarray,
    planes: np.ndarray,
    tall: np.ndarray,
    cells: np.ndarray,
) -> None:
    (_, channels, height, width), (count, rows, columns, depth) = planes.shape, cells.shape
    for n in range(count):
        for row in range(rows):
            for x in range(0, width, LANES):
                brightness = filled(0)
                for channel in range(channels):
                    summed, at = filled(0), ((n * channels + channel) * height + CELL * row) * width + x
                    for y in range(CELL):
                        summed += load_or_zero(planes, at + y * width)
                    store(tall, channel * tall.shape[1] + x, summed)
                    brightness += summed
                for channel in range(channels):
                    at = channel * tall.shape[1] + x
                    colour = load(tall, at) - brightness * (_BRIGHTNESS_CUT / channels)
                    store(tall, at, colour * (1 / (CELL * CELL * 255)))
            for column in range(np.uint64(columns)):
                at = (n * rows + row) * columns + np.int64(column)
                shares = load(histograms, at * BINS) * (np.float32(1) / energy[n, row, column, 0])
                store(cells, at * depth, min(shares, _CLIP) - _MEAN)
                cell = cells[n, row, column]
                cell[BINS], cell[-1] = _CONTRAST_WEIGHT * contrast[n, row, column, 0], 0
                for channel in range(channels):
                    mean = np.float32(0)
                    for x in range(CELL):
                        mean += tall[channel, np.uint64(CELL) * column + np.uint64(x)]
                    cell[BINS + 1 + channel] = mean
