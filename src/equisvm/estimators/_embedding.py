"""From inputs to the vectors that are scored: the user's features, then the kernel's map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from equisvm.errors import EquisvmError
from equisvm.features.hog import cell_histograms
from equisvm.features.hog_transformer import as_planes
from equisvm.features.monomials import Monomials
from equisvm.features.nystroem import GaussianLandmarks, Landmarks, PolynomialLandmarks
from equisvm.features.slots import window_slots

# A batch of inputs, features or vectors holds about this many numbers, which a processor's cache can keep.
_NUMBERS_PER_BATCH = 1_000_000
_SLOT_CELL, _SLOT_BINS = 4, 12


@dataclass(frozen=True)
class Kernel:
    name: str = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_slots: int = 1
    narrower: float = 1.0
    """It multiplies a gamma that is taken from the data."""

    @property
    def needs_landmarks(self) -> bool:
        return self.name in ("rbf", "poly")


class Embedding:
    """Learned from a sample of the copies. `is_whole` says that the sample is all of them."""

    def __init__(
        self,
        features: Any,
        kernel: Kernel,
        sample: np.ndarray,
        labels: np.ndarray,
        is_listed: bool,
        is_whole: bool,
        n_landmarks: int,
        rng: np.random.Generator,
    ) -> None:
        self.features = fitted_features(features, sample, labels)
        self.is_identity = features is None and kernel.name == "linear"
        self.n_slots = min(kernel.n_slots, len(sample)) if kernel.name == "slot" else 1
        is_clustered = self.n_slots > 1 and not are_images(sample, _SLOT_CELL)
        count = n_landmarks if kernel.needs_landmarks else len(sample) if is_clustered else 1
        chosen = (
            np.sort(rng.permutation(len(sample))[:count])
            if count > 1 or kernel.needs_landmarks
            else np.zeros(1, int)
        )
        described = features_of(self.features, sample[chosen])
        self.dtype = float_type(described)
        described = finite_rows(described, self.dtype)
        #: Whether every copy is a landmark, so that the kernel needs no map.
        self.is_exact = kernel.needs_landmarks and is_whole and len(chosen) == len(sample)
        self.landmarks: Landmarks | Monomials | None = None
        #: From vectors to the kernel's features. It is large, and only training needs it.
        self.whitening: np.ndarray | None = None
        self.width = described.shape[1]
        #: Stands in for the landmarks once training is over. Until then the vectors are the plain features.
        self.monomials = None
        if (
            kernel.name == "poly"
            and is_listed
            and not self.is_exact
            and Monomials.suit(described, kernel.degree)
        ):
            self.monomials = Monomials(described, _gamma(kernel, described), kernel.degree, kernel.coef0)
        elif kernel.needs_landmarks:
            self.landmarks = landmarks = landmarks_of(kernel, described, self.is_exact)
            self.whitening = None if self.is_exact else landmarks.prune()
            self.width = len(landmarks.points)
        self.batch_size = max(16, _NUMBERS_PER_BATCH // max(self.width, described.shape[1], sample[0].size))
        self.slot_centres = None
        if is_clustered:
            clusters = KMeans(self.n_slots, n_init=1, random_state=rng.integers(2**31))
            self.slot_centres = clusters.fit(described).cluster_centers_
        summaries = described if self.landmarks is None else self.landmarks.summarise(described)
        self.summary_width = summaries.shape[1]
        #: The copies that were described here, their summaries and their slots, until they are cached.
        self.seen: tuple[np.ndarray, ...] = chosen, summaries, self._slots(sample[chosen], described)

    def __call__(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vector (n, width) and the slot (n,) of each input."""
        summaries, slots = self.summarise(inputs)
        return self.expand(summaries), slots

    def summarise(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slot of each input, and the summary (n, summary_width) that its vector is made from."""
        described = finite_rows(features_of(self.features, inputs), self.dtype)
        summaries = described if self.landmarks is None else self.landmarks.summarise(described)
        return summaries, self._slots(inputs, described)

    def expand(self, summaries: np.ndarray) -> np.ndarray:
        return summaries if self.landmarks is None else self.landmarks.similarities(summaries)

    def _slots(self, inputs: np.ndarray, described: np.ndarray) -> np.ndarray:
        if self.n_slots == 1:
            return np.zeros(len(inputs), np.int64)
        if self.slot_centres is not None:
            return pairwise_distances_argmin(described, self.slot_centres).astype(np.int64)
        histograms = cell_histograms(as_planes(inputs), _SLOT_CELL, _SLOT_BINS)
        return window_slots(histograms, (histograms.shape[1], histograms.shape[2]), self.n_slots).ravel()


def fitted_features(features: Any, sample: Any, targets: Any) -> Any:
    if isinstance(features, str):
        from equisvm.features.pretrained import Pretrained

        features = Pretrained(features)
    return clone(features).fit(sample, targets) if hasattr(features, "fit") else features


def finite_rows(features: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    rows = np.ascontiguousarray(features, dtype=dtype)
    if not np.isfinite(rows).all():
        raise EquisvmError("The transforms or the features gave NaN or infinity for an input that has none.")
    return rows


def features_of(features: Any, inputs: np.ndarray) -> np.ndarray:
    describe = getattr(features, "transform", features)
    rows: Any = inputs if describe is None else describe(inputs)
    rows = rows.toarray() if scipy.sparse.issparse(rows) else np.asarray(rows)
    if rows.shape[:1] != inputs.shape[:1]:
        raise EquisvmError(f"features must give one row an input, but gave {rows.shape} for {len(inputs)}.")
    return rows.reshape(len(rows), -1)


def float_type(array: np.ndarray) -> np.dtype:
    """float32 where it holds the values exactly, such as those of 8-bit images, and otherwise float64."""
    return np.dtype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def as_floats(array: np.ndarray) -> np.ndarray:
    return array.astype(float_type(array), copy=False)


def are_images(inputs: np.ndarray, least_side: int) -> bool:
    return inputs.ndim in (3, 4) and min(inputs.shape[1:3]) >= least_side


def _gamma(kernel: Kernel, points: np.ndarray) -> float:
    if not isinstance(kernel.gamma, str):
        return kernel.gamma
    spread = float(points.var(dtype=np.float64)) if kernel.gamma == "scale" else 1.0
    return kernel.narrower / (points.shape[1] * spread) if spread > 0 else 1.0


def landmarks_of(kernel: Kernel, points: np.ndarray, is_exact: bool) -> Landmarks:
    gamma = _gamma(kernel, points)
    if kernel.name == "poly":
        return PolynomialLandmarks(points, gamma, kernel.degree, kernel.coef0)
    return GaussianLandmarks(points, gamma, flatten=not is_exact)
