"""From scored poses to one detection an object."""

import numpy as np

from equisvm import boxes
from equisvm.detection.stages import context
from equisvm.detection.stages.poses import sizes, upright
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.suppression import leaders

_OVERLAP, _INSIDE = 0.35, 0.75
_VOTING_OVERLAP, _VOTING_DEGREES, _VOTING_SHARPNESS = 0.3, 30.0, 2.0
_AT_LIMIT, _PAST_LIMIT = 0.5, 2.0
"""The margin lost at the ends of the range of sizes, and for each unit of log size past them."""
_LONGEST_RAMP = 0.45
"""In a wide range, sizes lose nothing until they are this near to an end."""
_LEAST_SHOWN = 0.15


def decide(
    pyramid: Pyramid, poses: np.ndarray, margins: np.ndarray, shape: Shape
) -> tuple[np.ndarray, np.ndarray]:
    """The poses that stand, best first, and their margins."""
    visible = is_visible(pyramid, poses, shape)
    poses, margins = poses[visible], margins[visible] - _size_cost(poses[visible], shape)
    margins = context.from_sizes(poses, margins, *_merged(poses[margins > 0], margins[margins > 0]))
    return _merged(poses, margins)


def is_visible(pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> np.ndarray:
    xyxy = upright(poses, shape.roundness)
    return boxes.area(pyramid.clipped(xyxy)) > _LEAST_SHOWN * boxes.area(xyxy)


def _size_cost(poses: np.ndarray, shape: Shape) -> np.ndarray:
    size = np.log(sizes(poses))
    smallest, typical, largest = np.log([shape.smallest, shape.typical, shape.largest])
    ramp = min((largest - smallest) / 2, _LONGEST_RAMP)
    usual = np.clip(size, min(typical, smallest + ramp), max(typical, largest - ramp))
    past = np.abs(size - np.clip(size, smallest, largest))
    return _AT_LIMIT * ((size - usual) / ramp) ** 2 + _PAST_LIMIT * past


def _merged(poses: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-margins, kind="stable")
    poses, margins = poses[order], margins[order]
    leader, overlap = leaders(poses, _OVERLAP, _INSIDE)
    # Candidates that found one object err in different ways, so their mean is better than the best.
    turns = (poses[:, 4] - poses[leader, 4] + 90) % 180 - 90
    votes = np.exp(_VOTING_SHARPNESS * (margins - margins[leader])) * (overlap >= _VOTING_OVERLAP)
    ballots = np.column_stack([poses[:, :4], turns * (np.abs(turns) < _VOTING_DEGREES), np.ones(len(poses))])
    totals = np.zeros_like(ballots)
    np.add.at(totals, leader, votes[:, None] * ballots)
    kept = leader == np.arange(len(poses))
    voted = totals[kept, :5] / totals[kept, 5:]
    voted[:, 4] += poses[kept, 4]
    return voted, margins[kept]
