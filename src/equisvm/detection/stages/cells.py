"""What the detector sees in each cell of 4 × 4 pixels: HOG, contrast, colour, and whether it is hidden."""

import numpy as np

from equisvm._compiled import compiled
from equisvm.detection.stages.symmetry import cell_sources, direction_sources, joined, nested
from equisvm.features.hog import cell_histograms, neighbourhood_energy

CELL = 4
# An even count makes a quarter turn a whole number of bins, so it permutes the descriptor exactly.
BINS = 12
NOISE = 1.5
"""The gradient below which a cell is not amplified to full contrast."""
HIDDEN = 0.5
_CLIP, _MEAN, _CONTRAST = np.float32(0.7), np.float32(0.2), np.float32(0.2)
_BRIGHTNESS_CUT = np.float32(0.5)
"""Brightness varies more than hue within a class, so this share of it is taken out of the colour."""


def describe(planes: np.ndarray) -> np.ndarray:
    """Toned planes (n, channels, h, w) to cells (n, h / 4, w / 4, depth)."""
    histograms = cell_histograms(planes, CELL, BINS)
    energy = neighbourhood_energy(histograms) + np.float32(NOISE)
    cells = np.zeros((*histograms.shape[:3], depth(planes.shape[1])), np.float32)
    _fill(histograms, energy, _CONTRAST * np.log(energy / np.float32(8)), planes, cells)
    return cells


@compiled
def _fill(
    histograms: np.ndarray, energy: np.ndarray, contrast: np.ndarray, planes: np.ndarray, cells: np.ndarray
) -> None:
    channels, width = planes.shape[1], planes.shape[3]
    tall = np.empty((channels, width), np.float32)
    for n in range(len(cells)):
        for row in range(cells.shape[1]):
            for channel in range(channels):
                for x in range(width):
                    total = np.float32(0)
                    for y in range(CELL):
                        total += planes[n, channel, CELL * row + y, x]
                    tall[channel, x] = total / np.float32(CELL * CELL * 255)
            for column in range(cells.shape[2]):
                for k in range(BINS):
                    share = histograms[n, row, column, k] / energy[n, row, column, 0]
                    cells[n, row, column, k] = min(share, _CLIP) - _MEAN
                cells[n, row, column, BINS] = contrast[n, row, column, 0]
                brightness = np.float32(0)
                for channel in range(channels):
                    total = np.float32(0)
                    for x in range(CELL):
                        total += tall[channel, np.uint64(CELL * column + x)]
                    cells[n, row, column, BINS + 1 + channel] = total
                    brightness += total / np.float32(channels)
                for channel in range(channels):
                    cells[n, row, column, BINS + 1 + channel] -= _BRIGHTNESS_CUT * brightness


def depth(channels: int) -> int:
    return BINS + channels + 2


def hide(cells: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Blank, in place, the cells that lie past the border or in a hole, and mark them in the last channel."""
    blank = np.zeros(cells.shape[-1], np.float32)
    blank[-1] = HIDDEN
    cells[~shown] = blank
    return cells


def bin_sources(element: np.ndarray) -> np.ndarray:
    return direction_sources(element, np.arange(BINS) * 180 / BINS, signed=False)


def permutation(element: np.ndarray, rows: int, columns: int, channels: int) -> np.ndarray:
    """How a quarter turn or mirror permutes a flattened grid of cells."""
    within = joined(bin_sources(element), np.arange(depth(channels) - BINS))
    return nested(cell_sources(element, rows, columns), within)
