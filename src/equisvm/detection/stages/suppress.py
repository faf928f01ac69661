"""From scored poses to one detection an object."""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Suppression
from equisvm.detection.geometry.overlaps import non_maximum_suppression
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import sizes, upright
from equisvm.detection.stages import context
from equisvm.detection.table import Table, best_first


@dataclass(frozen=True)
class Scored(Table):
    poses: np.ndarray
    margins: np.ndarray


@dataclass(frozen=True)
class Detected(Table):
    """What a route has found."""

    xyxy: np.ndarray
    poses: np.ndarray
    margins: np.ndarray

    @classmethod
    def none(cls) -> "Detected":
        return cls(np.empty((0, 4)), np.empty((0, 5)), np.empty(0))


def as_points(found: Detected, shape: Shape) -> Detected:
    """Squares of the one size that clicks have."""
    middles, half = found.poses[:, :2], shape.typical_length / 2
    return Detected(np.hstack([middles - half, middles + half]), found.poses, found.margins)


def suppress(pyramid: Pyramid, candidates: Scored, shape: Shape) -> Detected:
    """The poses that stand, best first."""
    visible = candidates[is_visible(pyramid, candidates.poses, shape)]
    poses, margins = visible.poses, visible.margins - _size_cost(visible.poses, shape)
    sure = merged(Scored(poses, margins)[margins > 0])
    found = merged(Scored(poses, context.from_sizes(poses, margins, sure.poses, sure.margins)))
    return Detected(pyramid.clipped(upright(found.poses, shape.roundness)), found.poses, found.margins)


def is_visible(pyramid: Pyramid, poses: np.ndarray, shape: Shape) -> np.ndarray:
    xyxy = upright(poses, shape.roundness)
    return boxes.area(pyramid.clipped(xyxy)) > Suppression.LEAST_SHOWN * boxes.area(xyxy)


def _size_cost(poses: np.ndarray, shape: Shape) -> np.ndarray:
    size = np.log(sizes(poses))
    smallest, typical, largest = np.log([shape.smallest, shape.typical, shape.largest])
    ramp = min((largest - smallest) / 2, Suppression.LONGEST_RAMP)
    usual = np.clip(size, min(typical, smallest + ramp), max(typical, largest - ramp))
    past = np.abs(size - np.clip(size, smallest, largest))
    return Suppression.AT_LIMIT * ((size - usual) / ramp) ** 2 + Suppression.PAST_LIMIT * past


def merged(candidates: Scored) -> Scored:
    """The best candidate of each object, moved to the mean of all that found it: they err differently."""
    order = best_first(candidates.margins)
    poses, margins = candidates.poses[order], candidates.margins[order]
    leader, overlap = non_maximum_suppression(poses, Suppression.OVERLAP, Suppression.INSIDE)
    turns = (poses[:, 4] - poses[leader, 4] + 90) % 180 - 90
    turns *= np.abs(turns) < Suppression.VOTING_DEGREES
    votes = np.exp(Suppression.VOTING_SHARPNESS * (margins - margins[leader]))
    votes *= overlap >= Suppression.VOTING_OVERLAP
    totals = np.zeros((len(poses), 6))
    np.add.at(totals, leader, votes[:, None] * np.column_stack([poses[:, :4], turns, np.ones(len(poses))]))
    kept = leader == np.arange(len(poses))
    voted = totals[kept, :5] / totals[kept, 5:]
    voted[:, 4] += poses[kept, 4]
    return Scored(voted, margins[kept])
