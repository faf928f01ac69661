"""Box geometry.

An upright box is a row (xmin, ymin, xmax, ymax). An oriented box is a row (cx, cy, length, width,
angle_degrees), with length ≥ width and the angle of the long side in [0, 180), clockwise on an image.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def normalised(oriented: ArrayLike) -> np.ndarray:
    """The same rectangles (..., 5), with the long side first and its angle in [0, 180)."""
    cx, cy, first, second, angle = np.moveaxis(np.asarray(oriented, dtype=float), -1, 0)
    # The second modulo is for a tiny negative angle, which the first rounds up to 180.
    angle = np.where(second > first, angle + 90, angle) % 180 % 180
    return np.stack([cx, cy, np.maximum(first, second), np.minimum(first, second), angle], axis=-1)


def corners(oriented: ArrayLike) -> np.ndarray:
    """The corners (..., 4, 2) of oriented boxes (..., 5), clockwise on an image."""
    boxes = np.asarray(oriented, dtype=float)
    along, across = np.moveaxis(_UNIT_SQUARE * boxes[..., None, 2:4], -1, 0)
    offsets = (along + 1j * across) * np.exp(1j * np.radians(boxes[..., 4:5]))
    return boxes[..., None, :2] + np.stack([offsets.real, offsets.imag], axis=-1)


def upright_corners(upright: ArrayLike) -> np.ndarray:
    """The corners (..., 4, 2) of upright boxes (..., 4), clockwise from the top left."""
    return np.asarray(upright, dtype=float)[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


def enclosing(points: ArrayLike) -> np.ndarray:
    """The upright box (..., 4) around each set of points (..., k, 2)."""
    # numpy reduces the first axis many times faster than a short inner one.
    points = np.ascontiguousarray(np.moveaxis(np.asarray(points, dtype=float), -2, 0))
    return np.concatenate([points.min(axis=0), points.max(axis=0)], axis=-1)


def least_rectangle(points: ArrayLike) -> np.ndarray:
    """The oriented box (5,) of least area around points (k, 2)."""
    points = np.asarray(points, dtype=float)
    origin = points.mean(axis=0)  # OpenCV works in float32, which is too coarse far into a mosaic.
    centre, size, angle = cv2.minAreaRect((points - origin).astype(np.float32))
    return normalised([*(origin + centre), *size, angle])


def as_oriented(upright: ArrayLike) -> np.ndarray:
    """Upright boxes (..., 4) written as oriented ones (..., 5)."""
    low, high = np.split(np.asarray(upright, dtype=float), 2, axis=-1)
    return normalised(np.concatenate([(low + high) / 2, high - low, np.zeros_like(low[..., :1])], axis=-1))


def area(upright: np.ndarray) -> np.ndarray:
    return np.prod(np.maximum(upright[..., 2:] - upright[..., :2], 0), axis=-1)


def shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area common to upright boxes. The leading axes broadcast."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    return np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of upright boxes. The leading axes broadcast."""
    shared = shared_area(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, np.finfo(float).tiny)
