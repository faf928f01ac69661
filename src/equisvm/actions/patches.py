"""Patches of an image as seen from many poses at once."""

import cv2
import numpy as np

from equisvm._compiled import compiled
from equisvm._vectors import LANES, counting, filled, floor, load, store, unpacked

_WORD = 8
"""Bytes in one load, which holds a pixel and the next: up to four channels of uint8, or one of float32."""
_BLOCK = 256
"""Pixels that are sampled together, so that no step waits for the one before."""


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
        size = shape[0] * shape[1]
        patches = np.empty((len(poses), self.channels, -(-size // LANES) * LANES), np.float32)
        poses = np.ascontiguousarray(poses, dtype=np.float64)
        corners, fractions, pairs = (np.empty((2, _BLOCK), kind) for kind in ("u4", "f4", "u8"))
        for index, padded in enumerate(self._padded):
            step, first = padded.strides[1], index * self._group
            words = np.ndarray((padded.nbytes - _WORD) // step + 1, "<u8", padded, strides=step)
            channels = first, min(first + self._group, self.channels)
            extent, like = (self.height, self.width), padded.dtype.type(0)
            _sample(words, like, extent, poses, shape, channels, corners, fractions, pairs, patches)
        return patches[..., :size].reshape(len(poses), self.channels, *shape)


def sample_patches(image: np.ndarray, poses: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return PatchSource(image).patches(poses, shape)


@compiled
def _sample(
    words: np.ndarray,
    like: np.number,
    extent: tuple[int, int],
    poses: np.ndarray,
    shape: tuple[int, int],
    channels: tuple[int, int],
    corners: np.ndarray,
    fractions: np.ndarray,
    pairs: np.ndarray,
    patches: np.ndarray,
) -> None:
    """Find the pixel above and to the left of each point, fetch the four around it, and blend them."""
    (rows, columns), zero = shape, filled(0)
    stride, next_pixel = np.uint64(extent[1] + _WORD), 8 * words.strides[0]
    for n in range(len(poses)):
        xu, xv, yu, yv = poses[n, 0, 0], poses[n, 0, 1], poses[n, 1, 0], poses[n, 1, 1]
        for start in range(0, patches.shape[2], _BLOCK):
            size = _BLOCK if start + _BLOCK < patches.shape[2] else patches.shape[2] - start
            u0, v0 = (1 - columns) / 2, start // columns + (1 - rows) / 2
            x0, y0 = poses[n, 0, 2] + xv * v0 - 0.5, poses[n, 1, 2] + yv * v0 - 0.5
            for k in range(0, size, LANES):
                index = counting(start % columns + k)
                v = floor((index + 0.5) * (1 / columns))
                u = index - v * columns + u0
                # The bound comes first in `max`, so that even NaN stays inside the image.
                x = min(max(zero, xu * u + xv * v + x0), extent[1] - 1)
                y = min(max(zero, yu * u + yv * v + y0), extent[0] - 1)
                store(corners, k, x)
                store(corners, _BLOCK + k, y)
                store(fractions, k, x - floor(x))
                store(fractions, _BLOCK + k, y - floor(y))
            for point in range(np.uint64(size)):
                at = corners[1, point] * stride + corners[0, point]
                pairs[0, point], pairs[1, point] = words[at], words[at + stride]
            for channel in range(channels[0], channels[1]):
                bit, first = 8 * (channel - channels[0]), (n * patches.shape[1] + channel) * patches.shape[2]
                for k in range(0, size, LANES):
                    upper, lower = unpacked(pairs, k, bit, like), unpacked(pairs, _BLOCK + k, bit, like)
                    across = load(fractions, k)
                    upper += across * (unpacked(pairs, k, bit + next_pixel, like) - upper)
                    lower += across * (unpacked(pairs, _BLOCK + k, bit + next_pixel, like) - lower)
                    store(patches, first + start + k, upper + load(fractions, _BLOCK + k) * (lower - upper))
