"""The action on images."""

import math
import warnings
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import float_type, lined_up
from equisvm.actions.geometric import Geometric
from equisvm.errors import EquisvmError, EquisvmWarning
from equisvm.groups import Group, Similarities
from equisvm.groups._plane import similarity
from equisvm.groups.arguments import as_array, as_numbers, wrong_shape

BORDERS = ("edge", "constant", "wrap", "reflect")
_KEPT_TYPES = (np.uint8, np.uint16, np.float32, np.float64)
_EXPECTED = "images (n, height, width) or (n, height, width, channels), or one image"


@dataclass(frozen=True, repr=False)
class Images(Geometric):
    """Images (n, height, width) or (n, height, width, channels), resampled in their own frame.

    The result is exact when pixels land on pixels: mirrors, whole-pixel shifts, and quarter turns of an
    image whose sides are both even or both odd. Otherwise it is bilinear. Floats, ``uint8`` and
    ``uint16`` keep their type, and other types become floats.

    One image may be given alone: (height, width), or (height, width, 3 or 4) if wider than 8 pixels.

    Parameters
    ----------
    centre : (x, y), optional
        The point that turns leave in place, from the image's top-left corner. By default its middle.
    border : {"edge", "constant", "wrap", "reflect"}
        What lies outside the image: its nearest pixel, ``fill``, the opposite side, or its mirror image.
    fill : float
        The value outside a "constant" border.
    channels : {"last", "first"}, optional
        "first" is for batches (n, channels, height, width). By default they are last, with a warning if the
        shape suggests otherwise.
    """

    border: Literal["edge", "constant", "wrap", "reflect"] = "edge"
    fill: float = 0.0
    channels: Literal["last", "first"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.border not in BORDERS:
            raise EquisvmError(f"Expected border to be one of {', '.join(BORDERS)}, got {self.border!r}.")
        check_channels(self.channels)
        if not isinstance(self.fill, Real):
            raise EquisvmError(f"Expected fill to be one number, for every channel, got {self.fill!r}.")
        if self.fill != 0 and self.border != "constant":
            raise EquisvmError(f'Expected border="constant" with a fill, got border="{self.border}".')

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        from equisvm.actions._warp import warp  # numba is slow to import.

        images = as_numbers(x, _EXPECTED)
        if self.channels == "first" and images.ndim == 4:
            return np.moveaxis(replace(self, channels="last").apply(g, np.moveaxis(images, 1, -1)), -1, -3)
        if self.channels is None:
            warn_of_doubtful_shape(images.shape, 'on=actions.Images(channels="{}")')
        batch_axes = _batch_axes(images)
        batch, image_shape = images.shape[:batch_axes], images.shape[batch_axes:]
        height, width, channels = (*image_shape, 1)[:3]
        matrices, matrix_of = _distinct(self.matrices(g))
        image_of, matrix_of = np.broadcast_arrays(
            np.arange(math.prod(batch)).reshape(batch), lined_up(matrix_of, 0, batch)
        )

        dtype = images.dtype if images.dtype in _KEPT_TYPES else float_type(images.dtype)
        flat = np.ascontiguousarray(images, dtype=dtype).reshape(-1, height * width * channels)
        moved = warp(
            flat,
            (height, width, channels),
            image_of.flatten(),
            self._sources(matrices, height, width),
            matrix_of.flatten(),
            BORDERS.index(self.border),
            self._checked_fill(dtype),
        )
        return moved.reshape(image_of.shape + image_shape)

    def require_batch(self, x: ArrayLike) -> None:
        images = as_numbers(x, _EXPECTED)
        if self.group is not None and _turns_space(self.group):
            raise EquisvmError(
                f"{self.group} turns space, and images are flat. Give on=actions.Volumes() for volumes, or "
                "on=actions.Points() for clouds."
            )
        if images.ndim == 2:
            raise EquisvmError(
                f"Expected a batch of images (n, height, width), got rows of shape {images.shape}. Flattened "
                "images need an image_shape, points need on=actions.Points(), and one image is image[None]."
            )
        if not _batch_axes(images):
            raise EquisvmError(
                f"Expected a batch of images, but shape {images.shape} may be one colour image. Give "
                "image[None] if it is, or X[..., None] if these are narrow grey images."
            )

    def _sources(self, matrices: np.ndarray, height: int, width: int) -> np.ndarray:
        """Matrices from the (column, row) of a new pixel to the place that it is read from."""
        centre = np.array([width, height]) / 2 if self.centre is None else self._centre(2)
        centre = centre - 0.5  # A pixel's own middle is half a pixel from its corner.
        return similarity(shift=centre) @ np.linalg.inv(matrices) @ similarity(shift=-centre)

    def _checked_fill(self, dtype: np.dtype) -> float:
        if dtype.kind == "u" and not 0 <= self.fill <= np.iinfo(dtype).max:
            raise EquisvmError(f"Expected a fill that {dtype} images can hold, got {self.fill}.")
        return float(self.fill)


def check_channels(channels: object) -> None:
    if channels not in (None, "last", "first"):
        raise EquisvmError(f'Expected channels to be "last" or "first", got {channels!r}.')


def warn_of_doubtful_shape(shape: tuple[int, ...], option: str) -> None:
    """`option` is how the caller is told where the channels are, with {} for the place."""
    if len(shape) == 4 and shape[3] > 4 and (shape[1] <= 4 or shape[2] == shape[3]):
        warnings.warn(
            f"Examples of shape {shape[1:]} are taken for {shape[1]} × {shape[2]} pixels with {shape[3]} "
            "channels. "
            f"If so, give {option.format('last')}. If the channels come first, give "
            f"{option.format('first')}. "
            "Volumes take on=actions.Volumes().",
            EquisvmWarning,
            stacklevel=3,
        )


def _turns_space(group: Group) -> bool:
    """Its 3 × 3 matrices would be read as changes of perspective, about a lens one pixel away."""
    if group.element_shape not in ((), (3, 3)) or isinstance(group, Similarities):
        return False
    matrices = group.matrix(group.sample(12, 0))
    return bool(np.allclose(matrices @ matrices.mT, np.eye(3)) and not np.allclose(matrices[:, 2], (0, 0, 1)))


def unflattened(X: np.ndarray, image_shape: tuple[int, ...] | None) -> np.ndarray:
    """A batch of rows as images, if they have a shape."""
    if image_shape is None:
        return X
    sides = as_array(image_shape, "image_shape to be (height, width) or (height, width, channels)", 1)
    fits = sides.dtype.kind in "iu" and (sides > 0).all() and sides.prod() == math.prod(X.shape[1:])
    if not fits or (X.ndim > 2 and X.shape[1:3] != tuple(sides[:2])):
        raise EquisvmError(f"image_shape={tuple(image_shape)} does not fit X, whose shape is {X.shape}.")
    return X.reshape(len(X), *sides)


def _distinct(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct matrices, and the place of each among them. Equal ones share the work of a warp."""
    flat = np.ascontiguousarray(matrices).reshape(-1, 9)
    _, firsts, places = np.unique(
        flat.view(f"V{9 * flat.itemsize}")[:, 0], return_index=True, return_inverse=True
    )
    return flat[firsts].reshape(-1, 3, 3), places.reshape(matrices.shape[:-2])


def _batch_axes(images: np.ndarray) -> int:
    """1 for a batch of images, 0 for an image alone."""
    if not 2 <= images.ndim <= 4 or 0 in images.shape[1:] or images.shape[-2] == 0:
        raise wrong_shape(_EXPECTED, images)
    one_in_colour = images.ndim == 3 and images.shape[2] in (3, 4) and images.shape[1] > 8
    return 0 if images.ndim == 2 or (one_in_colour and len(images)) else 1
