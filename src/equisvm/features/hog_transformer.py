"""HOG as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array, check_scalar, gen_batches

from equisvm.actions.images import check_channels, unflattened, warn_of_doubtful_shape
from equisvm.errors import EquisvmError

from .hog import cell_histograms, neighbourhood_energy

_PIXELS_PER_BATCH = 200_000
# A cell fainter than this share of the image's mean is not amplified, so that noise stays faint.
_CONTRAST_FLOOR = 0.2
_TINY = np.float32(1e-20)


class HOG(TransformerMixin, BaseEstimator):
    """Histograms of oriented gradients, one row of unit length for each image.

    The histogram of each cell is divided by the contrast around it, and its square root is taken. The result
    does not change with brightness or contrast. Nothing is learned, so ``fit`` is optional.

    Parameters
    ----------
    cell : int
        The side of a cell, in pixels.
    bins : int
        The number of orientations in a half turn. With an even count, a quarter turn of a square image
        only permutes the features and changes signs.
    polarity : float
        The weight of a second set of ``bins`` features a cell, which tell an edge from dark to light from
        its opposite. With 0 they are left out, and an image has the features of its negative.
    image_shape : tuple, optional
        (height, width) or (height, width, channels), for images that come as flat rows.
    channels : {"last", "first"}, optional
        As in :class:`~equisvm.actions.Images`.
    """

    def __init__(
        self,
        cell: int = 8,
        bins: int = 8,
        polarity: float = 0.5,
        image_shape: tuple[int, ...] | None = None,
        channels: str | None = None,
    ) -> None:
        self.cell = cell
        self.bins = bins
        self.polarity = polarity
        self.image_shape = image_shape
        self.channels = channels

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check the images (n, height, width) or (n, height, width, channels), and note their size."""
        self.image_shape_ = self._images(X).shape[1:]
        self.n_features_in_ = np.shape(X)[1]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The float32 features (n, cells × bins × 2), or half as many with no polarity."""
        images = self._images(X)
        if images.shape[1:] != getattr(self, "image_shape_", images.shape[1:]):
            raise EquisvmError(
                f"HOG was fitted on images of {self.image_shape_}, but got {images.shape[1:]}."
            )
        features = np.empty((len(images), self._width(images.shape[1:])), np.float32)
        for batch in gen_batches(len(images), max(1, _PIXELS_PER_BATCH // images[0].size)):
            cells = normalised_cells(as_planes(images[batch]), self.cell, self.bins, self.polarity)
            rows = cells.reshape(len(cells), -1)
            np.divide(rows, np.sqrt(np.vecdot(rows, rows))[:, None] + _TINY, out=features[batch])
        return features

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """``hog0``, ``hog1`` and so on, for a fitted transformer."""
        return np.array([f"hog{index}" for index in range(self._width(self.image_shape_))], dtype=object)

    def _width(self, shape: tuple[int, ...]) -> int:
        return (shape[0] // self.cell) * (shape[1] // self.cell) * self.bins * (2 if self.polarity else 1)

    def _images(self, X: ArrayLike) -> np.ndarray:
        check_scalar(self.cell, "cell", Integral, min_val=1)
        check_scalar(self.bins, "bins", Integral, min_val=2)
        check_scalar(self.polarity, "polarity", Real, min_val=0)
        images = unflattened(check_array(X, allow_nd=True, estimator=self, input_name="X"), self.image_shape)
        check_channels(self.channels)
        if self.channels is None:
            warn_of_doubtful_shape(images.shape, 'HOG(channels="{}")')
        elif self.channels == "first" and images.ndim == 4:
            images = np.moveaxis(images, 1, -1)
        if images.ndim not in (3, 4):
            raise EquisvmError(
                f"HOG takes images (n, height, width) or (n, height, width, channels), but X has shape "
                f"{images.shape}. For flat rows, give image_shape=(height, width)."
            )
        if min(images.shape[1:3]) < self.cell:
            raise EquisvmError(f"Images of {images.shape[1:3]} pixels are smaller than cell={self.cell}.")
        return images

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def as_planes(images: np.ndarray) -> np.ndarray:
    """Grey or colour images as (n, channels, height, width)."""
    return images[:, None] if images.ndim == 3 else np.moveaxis(images, 3, 1)


def normalised_cells(
    planes: np.ndarray, cell: int, bins: int, polarity: float, floor: float | None = None
) -> np.ndarray:
    """The features (n, rows, columns, depth) of each cell: orientations first, then their polarities.

    `floor` is the least contrast that a cell is divided by. By default it follows each image's own.
    """
    signed = cell_histograms(planes, cell, 2 * bins, signed=True)
    rising, falling = np.ascontiguousarray(signed[..., :bins]), np.ascontiguousarray(signed[..., bins:])
    unsigned = rising + falling
    contrast = neighbourhood_energy(unsigned)
    contrast += _CONTRAST_FLOOR * contrast.mean(axis=(1, 2), keepdims=True) if floor is None else floor
    cells = np.sqrt(unsigned)
    if polarity:
        cells = np.concatenate([cells, np.float32(polarity) * (np.sqrt(rising) - np.sqrt(falling))], axis=-1)
    cells /= np.sqrt(contrast + _TINY)
    return cells
