"""What a learning task tells the solver."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from .rows import Rows


class Problem(ABC):
    """Examples, each with copies, and an oracle that finds the worst output of each copy."""

    #: Templates by features: the shape of the weights.
    shape: tuple[int, int]
    #: The type of the rows and of the weights.
    dtype: np.dtype
    #: |T| of each example.
    n_copies: np.ndarray
    #: What multiplies C for each example.
    example_weights: np.ndarray
    #: For how many searches a plane with no weight is held.
    patience: int = 2
    #: How many copies beyond the k worst are taken in. They are often wanted a pass later.
    spare_copies: int = 2
    #: Whether one row serves several outputs, so that `worst_outputs` is worth asking.
    shares_rows: bool = False

    @abstractmethod
    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterable[np.ndarray]:
        """Yield planes for `examples`, which are sorted, in batches that do not split an example.

        A copy has at most one plane, its worst. At most n_worst[i] copies of example i are used, of which
        `spare_copies` may be any. The others must be its worst.
        """

    @abstractmethod
    def rows_of(self, planes: np.ndarray) -> tuple[Rows, np.ndarray]:
        """A table of rows, and the place of each plane's row in it.

        These are all the planes that the solver holds, so any other row may be forgotten.
        """

    def worst_outputs(self, weights: np.ndarray, planes: np.ndarray, rows: Any) -> np.ndarray:
        """The worst plane of the copy of each held plane, as far as the held rows can tell."""
        return planes[:0]


def worst_counts(n_copies: np.ndarray, worst_fraction: float) -> np.ndarray:
    """k = max(1, ⌈worst_fraction · |T|⌉), where 0.07 of 100 is 7 in spite of rounding."""
    return np.maximum(1, np.ceil(worst_fraction * np.asarray(n_copies) - 1e-9)).astype(np.int64)
