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
CHROMA = 1.0
GREY = 0.5
OFFSET=12
_CLIP, _MEAN, _CONTRAST = np.float32(0.7), np.float32(0.2), np.float32(0.2)


def toned(planes: np.ndarray) -> np.ndarray:
    """Values 0..255 on a logarithmic scale, in place: an object in shadow then looks as it does in the sun."""
    planes += np.float32(OFFSET)
    np.log(planes, out=planes)
    planes *= np.float32(100)
    planes -= np.float32(470)
    return planes


def untoned(planes: np.ndarray) -> np.ndarray:
    return np.clip(np.exp((planes + 470) / 100) - 11.5, 0, 255).astype(np.uint8)


def describe(planes: np.ndarray) -> np.ndarray:
    """Toned planes (n, channels, h, w) to cells (n, h / 4, w / 4, depth)."""
    histograms = cell_histograms(planes, CELL, BINS)
    cells = np.zeros((*histograms.shape[:3], depth(planes.shape[1])), np.float32)
    _fill(histograms, neighbourhood_energy(histograms) + np.float32(NOISE), planes, np.float32(CHROMA), np.float32(GREY), np.float32(_CONTRAST), cells)
    return cells


@compiled
def _fill(histograms: np.ndarray, energy: np.ndarray, planes: np.ndarray, chroma: float, g: float, c: float, cells: np.ndarray) -> None:
    channels, width = planes.shape[1], planes.shape[3]
    tall = np.empty((channels, width), np.float32)
    for n in range(len(cells)):
        for row in range(cells.shape[1]):
            for channel in range(channels):
                strip = planes[n, channel, CELL * row : CELL * row + CELL]
                for x in range(width):
                    tall[channel, x] = strip[0, x] + strip[1, x] + strip[2, x] + strip[3, x]
            for column in range(cells.shape[2]):
                cell, norm, x = cells[n, row, column], energy[n, row, column, 0], CELL * column
                for k in range(BINS):
                    cell[k] = min(histograms[n, row, column, k] / norm, _CLIP) - _MEAN
                cell[BINS] = c * np.log(norm / np.float32(8))
                grey = np.float32(0)
                for channel in range(channels):
                    total = tall[channel, x] + tall[channel, x + 1] + tall[channel, x + 2] + tall[channel, x + 3]
                    cell[BINS + 1 + channel] = total / np.float32(CELL * CELL * 255)
                    grey += cell[BINS + 1 + channel] / channels
                for channel in range(channels):
                    cell[BINS + 1 + channel] = g * grey + chroma * (cell[BINS + 1 + channel] - grey)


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
