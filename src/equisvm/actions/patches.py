"""Patches of an image as seen from many poses at once."""

import cv2
import numpy as np

from equisvm._compiled import compiled

_WORD = 8
"""Bytes in one load, which holds a pixel and the next: up to four channels of uint8, or one of float32."""
_BLOCK = 2048
"""Pixels that are sampled together, so that the loops are long and their scratch stays in the cache."""


class PatchSource:
    """An image (height, width, channels) of uint8 or float32, which repeats its edge."""

    def __init__(self, image: np.ndarray) -> None:
        self.height, self.width, self.channels = image.shape
        self._group = _WORD // (2 * image.itemsize)
        # The rim on the right and below lets the last pixels be loaded as the others are.
        self._padded = [
            cv2.copyMakeBorder(image[..., first : first + self._group], 0, 1, 0, _WORD, cv2.BORDER_REPLICATE)
            for first in range(0, self.channels, self._group)
        ]

    @property
    def pixels(self) -> np.ndarray:
        return self.window(slice(None), slice(None))

    def window(self, rows: slice, columns: slice) -> np.ndarray:
        groups = [np.atleast_3d(padded[:-1, :-_WORD][rows, columns]) for padded in self._padded]
        return groups[0] if len(groups) == 1 else np.dstack(groups)

    def patches(self, poses: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Cut a patch of (h, w) pixels at each pose: float32 (n, channels, h, w), interpolated linearly.

        A pose is an affine matrix (3, 3) that takes a point of the patch, counted from its centre, to a
        point of the image. The patch is thus the middle of the image after the pose's inverse has acted.
        """
        patches = np.empty((len(poses), self.channels, shape[0] * shape[1]), np.float32)
        poses = np.ascontiguousarray(poses, dtype=np.float64)
        for index, padded in enumerate(self._padded):
            step = padded.strides[1]
            words = np.ndarray((padded.nbytes - _WORD) // step + 1, "<u8", padded, strides=step)
            first = index * self._group
            channels = first, min(first + self._group, self.channels)
            _sample(words, self._group == 1, (self.height, self.width), poses, shape[1], channels, patches)
        return patches.reshape(len(poses), self.channels, *shape)


def sample_patches(image: np.ndarray, poses: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return PatchSource(image).patches(poses, shape)


@compiled
def _sample(
    words: np.ndarray,
    are_floats: bool,
    extent: tuple[int, int],
    poses: np.ndarray,
    columns: int,
    channels: tuple[int, int],
    patches: np.ndarray,
) -> None:
    """Three short loops, since the first and the last vectorise and the loads between them do not."""
    rows, below = patches.shape[2] // columns, np.uint64(extent[1] + _WORD)
    block = min(max(_BLOCK // columns, 1), rows) * columns
    points, fractions = np.empty((2, block), np.float32), np.empty((2, block), np.float32)
    offsets, corners = np.empty(block, np.uint32), np.empty((4, block), np.uint32)
    pixel_bits = np.uint64(8 * words.strides[0])
    for k in range(block):
        points[0, k], points[1, k] = k % columns - (columns - 1) / 2, k // columns
    for n in range(len(poses)):
        for start in range(0, rows * columns, block):
            size = min(block, rows * columns - start)
            _locate(poses[n], start // columns - (rows - 1) / 2, points, extent, offsets[:size], fractions)
            for k in range(size):
                at = np.uint64(offsets[k])
                upper, lower = words[at], words[at + below]
                corners[0, k], corners[1, k] = upper, upper >> pixel_bits
                corners[2, k], corners[3, k] = lower, lower >> pixel_bits
            for channel in range(*channels):
                values = patches[n, channel, start : start + size]
                if are_floats:
                    _blend_floats(corners.view(np.float32), fractions, values)
                else:
                    _blend_bytes(corners, channel - channels[0], fractions, values)


@compiled
def _locate(
    pose: np.ndarray,
    first_row: float,
    points: np.ndarray,
    extent: tuple[int, int],
    offsets: np.ndarray,
    fractions: np.ndarray,
) -> None:
    """The pixel above and to the left of each point, and how far past it the point lies."""
    xu, xv, yu, yv = (
        np.float32(pose[0, 0]),
        np.float32(pose[0, 1]),
        np.float32(pose[1, 0]),
        np.float32(pose[1, 1]),
    )
    x0 = np.float32(pose[0, 2] + pose[0, 1] * first_row - 0.5)
    y0 = np.float32(pose[1, 2] + pose[1, 1] * first_row - 0.5)
    bottom, right, stride = np.float32(extent[0] - 1), np.float32(extent[1] - 1), np.int32(extent[1] + _WORD)
    for k in range(len(offsets)):
        # The bound comes first in `max`, so that even NaN stays inside the image.
        x = min(max(np.float32(0), xu * points[0, k] + xv * points[1, k] + x0), right)
        y = min(max(np.float32(0), yu * points[0, k] + yv * points[1, k] + y0), bottom)
        left, top = np.int32(x), np.int32(y)
        offsets[k] = top * stride + left
        fractions[0, k], fractions[1, k] = x - np.float32(left), y - np.float32(top)


@compiled
def _blend_bytes(corners: np.ndarray, byte: int, fractions: np.ndarray, values: np.ndarray) -> None:
    shift = np.uint32(8 * byte) & np.uint32(31)
    for k in range(len(values)):
        values[k] = _between(
            np.float32(np.uint8(corners[0, k] >> shift)),
            np.float32(np.uint8(corners[1, k] >> shift)),
            np.float32(np.uint8(corners[2, k] >> shift)),
            np.float32(np.uint8(corners[3, k] >> shift)),
            fractions[0, k],
            fractions[1, k],
        )


@compiled
def _blend_floats(corners: np.ndarray, fractions: np.ndarray, values: np.ndarray) -> None:
    for k in range(len(values)):
        values[k] = _between(
            corners[0, k], corners[1, k], corners[2, k], corners[3, k], fractions[0, k], fractions[1, k]
        )


@compiled
def _between(
    a: np.float32, b: np.float32, c: np.float32, d: np.float32, across: float, down: float
) -> np.float32:
    upper = a + across * (b - a)
    return upper + down * (c + across * (d - c) - upper)
