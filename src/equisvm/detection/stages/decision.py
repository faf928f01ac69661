"""From scored poses to one detection an object."""

import numpy as np

from equisvm import boxes
from equisvm.detection.stages.poses import sizes, upright
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.suppression import leaders

OVERLAP = 0.3
INSIDE = 0.7
Q = 0.5
SM = 0
_VOTING_OVERLAP = 0.5
_VOTING_SHARPNESS = 3.0
_SIZE_PRIOR = 2.0
_LEAST_SHOWN = 0.2


def decide(pyramid: Pyramid, poses: np.ndarray, margins: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The poses that stand, best first, and their margins."""
    size = np.log(sizes(poses))
    beyond = np.maximum(np.maximum(np.log(shape.smallest) - size, size - np.log(shape.largest)), 0)
    margins = margins - _SIZE_PRIOR * beyond
    margins = margins - Q * ((size - np.log(shape.typical)) / np.log(shape.largest / shape.smallest) * 2) ** 2 + SM * (size - np.log(shape.typical))
    xyxy = upright(poses, shape.roundness)
    visible = np.flatnonzero(boxes.area(pyramid.clipped(xyxy)) > _LEAST_SHOWN * boxes.area(xyxy))
    order = visible[np.argsort(-margins[visible], kind="stable")]
    poses, margins = poses[order], margins[order]
    leader, overlap = leaders(poses, OVERLAP, INSIDE)
    # Candidates that found one object err in different ways, so their mean is better than the best.
    votes = np.exp(_VOTING_SHARPNESS * (margins - margins[leader])) * (overlap >= _VOTING_OVERLAP)
    turns = (poses[:, 4] - poses[leader, 4] + 90) % 180 - 90
    totals = np.zeros((len(poses), 6))
    np.add.at(totals, leader, votes[:, None] * np.column_stack([poses[:, :4], turns * (np.abs(turns) < 30), np.ones(len(poses))]))
    kept = leader == np.arange(len(poses))
    voted = totals[kept, :5] / totals[kept, 5:]
    voted[:, 4] += poses[kept, 4]
    return voted, margins[kept]
