"""The shape and sizes of a class, and the windows that follow from them."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import CELL, Labels, Patch, Scan


@dataclass(frozen=True)
class Shape:
    aspect: float
    """Length over width."""
    roundness: float
    """1 for a rectangle, 2 for an ellipse."""
    smallest: float
    typical: float
    largest: float
    """Sizes in pixels: the square root of length times width."""

    @property
    def elongation(self) -> float:
        """The longer side over the size."""
        return max(self.aspect, 1 / self.aspect) ** 0.5

    @property
    def typical_length(self) -> float:
        return self.typical * self.elongation

    @property
    def is_long(self) -> bool:
        return self.elongation**2 >= Labels.LONG

    @property
    def scanned_sizes(self) -> np.ndarray:
        return spaced(self.smallest, self.largest, Scan.SCALE_STEP)

    @property
    def scanned_lengths(self) -> np.ndarray:
        return self.scanned_sizes * self.elongation

    @property
    def size_in_patch(self) -> float:
        """Long objects get more pixels along them and fewer across, for a patch of about the same area."""
        return Patch.LENGTH / self.elongation**0.4

    def sides(self, size: float) -> np.ndarray:
        """The length and width of an object of this size."""
        return size * np.array([self.aspect, 1 / self.aspect]) ** 0.5

    @property
    def patch_cells(self) -> tuple[int, int]:
        """Rows and columns: the object and a margin around it."""
        length, width = self.sides(self.size_in_patch)
        return round((width + 2 * Patch.MARGIN) / CELL), round((length + 2 * Patch.MARGIN) / CELL)


def spaced(smallest: float, largest: float, step: float) -> np.ndarray:
    """The fewest sizes such that every one in the range is within half a step of one of them."""
    count = max(1, int(np.ceil(np.log(largest / smallest) / np.log(step))))
    return np.geomspace(smallest, largest, 2 * count + 1)[1::2]
