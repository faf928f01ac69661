"""Weights that a group of permutations leaves unchanged: the mean of a filter over the group."""

import numpy as np

from equisvm._compiled import compiled


class TiedWeights:
    """An orthonormal basis of the weights that a group of permutations leaves unchanged."""

    def __init__(self, permutations: list[np.ndarray], slots: int = 1) -> None:
        _, orbit, sizes = np.unique(np.min(permutations, axis=0), return_inverse=True, return_counts=True)
        self._orbit = orbit.reshape(slots, -1)
        self._share = (sizes[self._orbit] ** -0.5).astype(np.float32)
        self.count = len(sizes)

    def fold(self, features: np.ndarray, slots: np.ndarray | None = None) -> np.ndarray:
        """Coordinates (n, count) of features (n, d), each placed in its slot."""
        folded = np.zeros((len(features), self.count), np.float32)
        slots = np.zeros(len(features), np.int64) if slots is None else slots
        _fold(np.ascontiguousarray(features), slots, self._orbit, self._share, folded)
        return folded

    def unfold(self, weights: np.ndarray) -> np.ndarray:
        """The weights (slots, d) that score features as `weights` scores their coordinates."""
        return (weights[self._orbit] * self._share).astype(np.float32)


@compiled
def _fold(
    features: np.ndarray, slots: np.ndarray, orbit: np.ndarray, share: np.ndarray, folded: np.ndarray
) -> None:
    for n in range(len(features)):
        for k in range(features.shape[1]):
            folded[n, np.uint64(orbit[slots[n], k])] += features[n, k] * share[slots[n], k]
