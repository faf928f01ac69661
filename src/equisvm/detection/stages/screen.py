"""The screen: a template on the cells that the pose has already seen, which stops most candidates.

It learns from what the scan and the pose propose in the training crops.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.convolution.tying import TiedWeights
from equisvm.detection.config import Screen
from equisvm.detection.data.training_set import BACKGROUND, UNUSED, Rois, TrainingSet
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.scan import Windows
from equisvm.detection.stages.suppress import is_visible
from equisvm.detection.table import best_first, flat
from equisvm.detection.training.copies import Copies
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.objective import Samples, fit, predict, with_bias


@dataclass(frozen=True)
class Screened(Rois):
    """Candidates, with the score of their window and the margin of the screen."""

    scan: np.ndarray
    margins: np.ndarray


@dataclass(frozen=True)
class ScreenFit:
    weights: np.ndarray
    gap: float
    candidates: Screened
    """The likeliest, at objects and elsewhere."""
    by_fold: list[np.ndarray]
    """Weights that held out each fold, if the screen may come to be the last stage."""


def screen(
    weights: np.ndarray, pose: PoseEstimator, pyramid: Pyramid, windows: Windows
) -> tuple[np.ndarray, np.ndarray]:
    """The poses and their margins. A hopeless one takes no further step."""
    return pose.estimate(
        pyramid, windows, lambda cells: predict(weights, cells), lambda seen: seen > Screen.WORTH_REFINING
    )


def fit_screen(
    data: TrainingSet,
    folds: Folds,
    pose: PoseEstimator,
    scan: Callable[[int], Windows],
    copies: Copies,
    cells: np.ndarray,
) -> ScreenFit:
    ties = TiedWeights(
        [pose.descriptor.permutation(g, pose.descriptor.grid) for g in data.symmetry.of_patch()]
    )

    def propose(crop: int) -> tuple[Samples, np.ndarray]:
        pyramid, windows = data.pyramids[crop], scan(crop)
        poses, seen = pose.estimate(pyramid, windows, ties.fold)
        visible = is_visible(pyramid, poses, data.shape)
        rois = data.assign(np.full(visible.sum(), crop), poses[visible])
        return Samples.at(rois, with_bias(seen[visible])), windows.scores[visible]

    parts, scores = zip(*map_in_threads(propose, range(len(data.pyramids)), data.n_jobs), strict=True)
    samples = Samples.joined([*parts, Samples.at(copies, with_bias(ties.fold(flat(cells))), copies.shares)])
    found = samples[: len(samples) - len(copies)]
    del parts
    is_background = found.owner == BACKGROUND
    samples = replace(samples, owner=np.append(np.where(is_background, BACKGROUND, UNUSED), copies.owner))
    solution = fit(data, samples, Screen.COST)
    by_fold = folds.fits(data, samples, Screen.COST, solution) if data.has_points_only else []
    margins = found.rows @ solution.weights
    wanted, kept = data.count(*Screen.SHOWN), np.ones(len(found), bool)
    for kind in (is_background, ~is_background):
        kept[np.flatnonzero(kind)[best_first(margins[kind])[wanted:]]] = False
    screened = Screened(found.crop, found.poses, found.owner, np.concatenate(scores), margins)
    weights, *held_out = (each.affine(ties.unfold(each.weights[:-1])[0]) for each in (solution, *by_fold))
    return ScreenFit(weights, solution.gap, screened[kept], held_out)
