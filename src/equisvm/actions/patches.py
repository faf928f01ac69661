"""Patches of an image as seen from many poses at once."""

import numpy as np

from equisvm._compiled import compiled


def sample_patches(image: np.ndarray, poses: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Cut a patch of (h, w) pixels at each pose: float32 (n, channels, h, w), interpolated linearly.

    The image is (height, width, channels), uint8 or float32, and repeats its edge. A pose is an affine
    matrix (3, 3) that takes a point of the patch, counted from its centre, to a point of the image. The
    patch is thus the middle of the image after the pose's inverse has acted on it.
    """
    patches = np.empty((len(poses), image.shape[2], *shape), np.float32)
    pixels = np.ascontiguousarray(image).reshape(-1)
    _sample(pixels, image.shape[0], image.shape[1], np.ascontiguousarray(poses, dtype=np.float64), patches)
    return patches


@compiled
def _sample(pixels: np.ndarray, height: int, width: int, poses: np.ndarray, patches: np.ndarray) -> None:
    count, channels, rows, columns = patches.shape
    right = np.uint64(channels if width > 1 else 0)
    below = np.uint64(channels * width if height > 1 else 0)
    offsets = np.empty(columns, np.uint64)
    fractions = np.empty((2, columns), np.float32)
    corners = np.empty((4, columns), pixels.dtype)
    for n in range(count):
        (xu, xv, x0), (yu, yv, y0) = poses[n, 0], poses[n, 1]
        for row in range(rows):
            # Three short loops, since the first and the last vectorise and the loads between them do not.
            v = row - (rows - 1) / 2
            for column in range(columns):
                u = np.int32(column) - (columns - 1) / 2
                x = min(max(xu * u + xv * v + x0 - 0.5, 0.0), width - 1.0)
                y = min(max(yu * u + yv * v + y0 - 0.5, 0.0), height - 1.0)
                left = np.int32(max(min(x, width - 2.0), 0.0))
                top = np.int32(max(min(y, height - 2.0), 0.0))
                offsets[column] = (top * width + left) * channels
                fractions[0, column], fractions[1, column] = x - left, y - top
            for channel in range(channels):
                for column in range(columns):
                    at = offsets[column] + np.uint64(channel)
                    corners[0, column], corners[1, column] = pixels[at], pixels[at + right]
                    corners[2, column], corners[3, column] = pixels[at + below], pixels[at + below + right]
                for column in range(columns):
                    upper, lower = np.float32(corners[0, column]), np.float32(corners[2, column])
                    upper += fractions[0, column] * (np.float32(corners[1, column]) - upper)
                    lower += fractions[0, column] * (np.float32(corners[3, column]) - lower)
                    patches[n, channel, row, column] = upper + fractions[1, column] * (lower - upper)
