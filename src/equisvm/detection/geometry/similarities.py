"""Poses, and the similarities that they stand for.

A pose is a row (cx, cy, length, width, degrees): an oriented box whose length lies along the object's axis,
even where that is the shorter side.
"""

import numpy as np

from equisvm import groups

PLANE = groups.Similarities()


def centres(upright: np.ndarray) -> np.ndarray:
    return (upright[..., :2] + upright[..., 2:]) / 2


def sizes(poses: np.ndarray) -> np.ndarray:
    """The side of a square of the same area: the one scale of an object, whatever its shape."""
    return np.sqrt(poses[..., 2] * poses[..., 3])


def frames(poses: np.ndarray, pixels: float = 1.0) -> np.ndarray:
    """The similarities that take an object of size `pixels`, lying along x at the origin, to each pose."""
    return PLANE.element(degrees=poses[..., 4], scale=sizes(poses) / pixels, shift=poses[..., :2])


def posed(elements: np.ndarray, aspect: float, pixels: float = 1.0) -> np.ndarray:
    """The inverse of `frames`, for objects of one aspect."""
    degrees, scale, shift, _ = PLANE.parameters(elements)
    return with_aspect(np.column_stack([shift, scale * pixels, scale * pixels, degrees]), aspect)


def moved(elements: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (..., 2) under similarities (..., 3, 3). The leading axes broadcast."""
    return (elements[..., :2, :2] @ points[..., None])[..., 0] + elements[..., :2, 2]


def stepped(poses: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Poses after steps (along, across, log length, log width, radians) in their own frames."""
    centres = moved(frames(poses), steps[:, :2])
    return np.column_stack(
        [centres, poses[:, 2:4] * np.exp(steps[:, 2:4]), poses[:, 4] + np.degrees(steps[:, 4])]
    )


def steps_between(poses: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The steps that take poses to targets, or to the targets turned by half if that is nearer."""
    shifts = moved(PLANE.inverse(frames(poses)), targets[:, :2])
    turns = (targets[:, 4] - poses[:, 4] + 90) % 180 - 90
    return np.column_stack([shifts, np.log(targets[:, 2:4] / poses[:, 2:4]), np.radians(turns)])


def with_aspect(poses: np.ndarray, aspect: float) -> np.ndarray:
    """The same places and sizes, with `aspect` as the ratio of length to width."""
    sides = sizes(poses)[:, None] * np.array([aspect, 1 / aspect]) ** 0.5
    return np.column_stack([poses[:, :2], sides, poses[:, 4]])


def spans(sides: np.ndarray, degrees: np.ndarray, roundness: float) -> np.ndarray:
    """The width and height (..., 2) of the upright box around objects with sides (..., 2).

    A roundness of 1 is a rectangle, and 2 an ellipse.
    """
    cover = np.abs(PLANE.element(degrees=degrees)[..., :2, :2]) * sides[..., None, :]
    return (cover**roundness).sum(axis=-1) ** (1 / roundness)


def upright(poses: np.ndarray, roundness: float) -> np.ndarray:
    half = spans(poses[:, 2:4], poses[:, 4], roundness) / 2
    return np.hstack([poses[:, :2] - half, poses[:, :2] + half])
