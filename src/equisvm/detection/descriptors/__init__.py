"""What the stages see of an image. A stage knows these protocols, and not which descriptor it has."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from equisvm.detection.geometry.pyramid import Patches, Pyramid
from equisvm.detection.geometry.similarities import frames
from equisvm.detection.table import chunks


class Descriptor(Protocol):
    size: float
    """Pixels along an object's size in a posed patch."""
    grid: tuple[int, int]
    """The rows and columns of cells in a posed patch."""
    rim: int
    """How many cells around it a cell of the dense map depends on."""

    def dense(self, patches: Patches) -> np.ndarray:
        """The map (n, rows, columns, depth) of patches of any size."""
        ...

    def rows(self, patches: Patches) -> np.ndarray:
        """The rows (n, d) of posed patches, which the half turn of an object leaves unchanged."""
        ...


class EquivariantDescriptor(Descriptor, Protocol):
    """Quarter turns and mirrors only permute its dense map, so weights on it can be tied."""

    blank: np.ndarray
    """(depth,): a cell that lies past the border or in a hole."""

    def permutation(self, element: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        """How a quarter turn or mirror permutes a flattened map."""
        ...

    def slots(self, cells: np.ndarray, window: tuple[int, int], count: int) -> np.ndarray:
        """Each window's dominant direction, as one of `count` equal parts of half a turn."""
        ...


def posed_patches(descriptor: Descriptor, pyramid: Pyramid, poses: np.ndarray) -> Iterator[Patches]:
    """The patches along poses, in chunks. Geometry holds Python's lock, so it is done at once."""
    elements = frames(poses, descriptor.size)
    shown = pyramid.shown(elements, descriptor.grid)
    for chunk in chunks(len(poses)):
        yield Patches(pyramid.planes(elements[chunk], descriptor.grid), shown[chunk])


def posed_rows(descriptor: Descriptor, pyramid: Pyramid, poses: np.ndarray) -> np.ndarray:
    return np.vstack([descriptor.rows(patches) for patches in posed_patches(descriptor, pyramid, poses)])
