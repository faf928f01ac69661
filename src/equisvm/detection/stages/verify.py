"""The verifier: turn each candidate to its pose, and score it with models that all angles share.

A linear template scores every pose. Where it leaves hope, its margin is averaged with that of an RBF
kernel, and then with that of a second descriptor if there is one. Each errs in its own way.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from equisvm.detection import config
from equisvm.detection.data.training_set import BACKGROUND, Rois, TrainingSet
from equisvm.detection.descriptors import Descriptor, posed_rows
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.table import best_first, chunks
from equisvm.detection.training import copies
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.objective import Fit, Samples, fit, predict, with_bias
from equisvm.features.nystroem import GaussianLandmarks

Opinion = Callable[[np.ndarray], np.ndarray]
"""The margins of the poses with some indices, or NaN where there is none."""
Second = tuple[Descriptor, np.ndarray]
"""Another descriptor, and the linear weights on its rows."""


@dataclass(frozen=True)
class Kernel:
    landmarks: np.ndarray
    gamma: float
    dual: np.ndarray
    """The weight of each landmark, and the intercept."""

    def margins(self, rows: np.ndarray) -> np.ndarray:
        return predict(self.dual, self._gaussian.similarities(self._gaussian.summarise(rows)))

    @cached_property
    def _gaussian(self) -> GaussianLandmarks:
        return GaussianLandmarks(self.landmarks, self.gamma, flatten=False)


@dataclass(frozen=True)
class Verifier:
    """The last of each model's weights is its intercept."""

    descriptor: Descriptor
    linear: np.ndarray
    centre: np.ndarray
    """The mean row of likely candidates, from which likeness is measured."""
    kernel: Kernel | None = None
    second: Second | None = None

    def examine(self, pyramid: Pyramid, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The margins, and the rows as seen from the centre."""

        def curved(likely: np.ndarray) -> np.ndarray:
            assert self.kernel is not None
            return self.kernel.margins(rows[likely])

        def second(likely: np.ndarray) -> np.ndarray:
            assert self.second is not None
            return predict(self.second[1], posed_rows(self.second[0], pyramid, poses[likely]))

        rows = posed_rows(self.descriptor, pyramid, poses)
        margins = _blended(
            predict(self.linear, rows), curved if self.kernel else None, second if self.second else None
        )
        rows -= self.centre
        return margins, rows


def _blended(margins: np.ndarray, curved: Opinion | None, second: Opinion | None) -> np.ndarray:
    for worth, opinion in (
        (config.VerifierSettings.WORTH_KERNEL, curved),
        (config.VerifierSettings.WORTH_SECOND, second),
    ):
        if opinion is not None:
            likely = np.flatnonzero(margins > worth)
            margins[likely] = np.nanmean([margins[likely], opinion(likely)], axis=0)
    return margins


@dataclass(frozen=True)
class VerifierFit:
    verifier: Verifier
    samples: Samples
    """The candidates come first."""
    solution: Fit
    """Of the linear template, with the largest gap of all the models."""
    held_out: np.ndarray
    """The margin of each sample, from models that did not train on it."""
    linear_by_fold: list[np.ndarray]
    is_near: np.ndarray
    """Whether each sample is an object, or background that the linear template leaves in doubt."""

    def examine(self, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `Verifier.examine`, for the candidates with these indices, had they been held out."""
        return self.held_out[candidates], self.samples.rows[candidates, :-1] - self.verifier.centre


def fit_linear_verifier(
    data: TrainingSet, folds: Folds, candidates: Rois, descriptor: Descriptor
) -> VerifierFit:
    settings, samples = config.VerifierSettings, _samples(data, descriptor, candidates)
    linear = fit(data, samples, settings.LINEAR)
    by_fold = folds.fits(data, samples, settings.LINEAR, linear)
    is_near = (samples.owner >= 0) | (samples.rows @ linear.weights > settings.NEAR)
    verifier = Verifier(
        descriptor, linear.affine(), samples.rows[:, :-1].mean(axis=0, where=is_near[:, None])
    )
    held_out = folds.margins(samples, by_fold)
    return VerifierFit(verifier, samples, linear, held_out, [each.affine() for each in by_fold], is_near)


def with_further_opinions(
    fitted: VerifierFit, data: TrainingSet, folds: Folds, n_candidates: int, second: Descriptor | None
) -> VerifierFit:
    """Each model learns from what those before it leave in doubt."""
    settings, samples, linear = config.VerifierSettings, fitted.samples, fitted.solution
    held_out, is_near = fitted.held_out, fitted.is_near

    def opinion(rows: np.ndarray, mapped: Samples, cost: config.Cost, solution: Fit) -> Opinion:
        known = np.full(len(samples), np.nan, np.float32)
        known[rows] = folds.margins(mapped, folds.fits(data, mapped, cost, solution))
        return known.__getitem__

    chosen = data.random("landmarks").permutation(linear.selected)[: data.count(*settings.LANDMARKS)]
    # They are stored in half precision, so they are rounded before anything depends on them.
    landmarks = samples.rows[chosen, :-1].astype(np.float16).astype(np.float32)
    energy = float(np.einsum("nk,nk->n", samples.rows[:, :-1], samples.rows[:, :-1])[is_near].mean())
    kernel = GaussianLandmarks(landmarks, 1 / max(energy, 1e-3), flatten=False)
    whitening = kernel.prune(settings.RIDGE)
    rows = np.flatnonzero(is_near | (held_out > settings.WORTH_KERNEL))
    mapped = Samples.at(
        samples.rois[rows], np.empty((len(rows), len(whitening) + 1), np.float32), samples.weights[rows]
    )
    for chunk in chunks(len(rows), 2048):
        mapped.rows[chunk] = with_bias(
            kernel.similarities(kernel.summarise(samples.rows[rows[chunk], :-1])) @ whitening
        )
    curved = fit(data, mapped, settings.KERNEL)
    dual = curved.affine(whitening @ curved.weights[:-1])
    verifier = replace(fitted.verifier, kernel=Kernel(landmarks[kernel.order], kernel.gamma, dual))
    by_kernel, by_second, gap = (
        opinion(rows, mapped, settings.KERNEL, curved),
        None,
        max(linear.gap, curved.gap),
    )

    if second is not None:
        so_far = _blended(held_out.copy(), by_kernel, None)[:n_candidates]
        rows = _few_rows(data, samples, samples.rows @ linear.weights, so_far)
        mapped, mean, scale = _standardised(data, second, samples.rois[rows])
        solution = fit(data, mapped, settings.SECOND)
        weights = solution.affine(solution.weights[:-1] * scale)
        weights[-1] -= mean @ weights[:-1]
        verifier = replace(verifier, second=(second, weights))
        by_second, gap = opinion(rows, mapped, settings.SECOND, solution), max(gap, solution.gap)
    held_out = _blended(held_out.copy(), by_kernel, by_second)
    return replace(fitted, verifier=verifier, solution=replace(linear, gap=gap), held_out=held_out)


def _samples(data: TrainingSet, descriptor: Descriptor, candidates: Rois) -> Samples:
    """The candidates, poses that just miss an object, and copies of the objects."""
    missed = copies.draw(data, config.VerifierSettings.MISSES)
    near = data.assign(missed.crop, missed.poses)
    seen = Rois.joined([candidates.rois, near[near.owner == BACKGROUND]])
    rows = data.describe(seen, lambda pyramid, part: with_bias(posed_rows(descriptor, pyramid, part.poses)))
    drawn, own = copies.along_objects(
        data, descriptor, config.VerifierSettings.ERRORS, descriptor.rows, config.CopySettings.PASTED_SHARE
    )
    return Samples.joined([Samples.at(seen, rows), Samples.at(drawn, with_bias(own), drawn.shares)])


def _few_rows(data: TrainingSet, samples: Samples, margins: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Some copies, the worst background, and the likeliest candidates."""
    count = data.count(*config.VerifierSettings.SECOND_SAMPLES)
    objects = data.random("second").permutation(np.flatnonzero(samples.owner >= 0))[:count]
    background = best_first(np.where(samples.owner == BACKGROUND, margins, -np.inf))[:count]
    likeliest = best_first(held_out)[: 2 * count]
    likeliest = likeliest[held_out[likeliest] > config.VerifierSettings.WORTH_SECOND]
    return np.unique(np.concatenate([objects, background, likeliest]))


def _standardised(
    data: TrainingSet, descriptor: Descriptor, rois: Rois
) -> tuple[Samples, np.ndarray, np.ndarray]:
    """The samples, and the mean and scale that their rows were standardised with."""
    rows = data.describe(rois, lambda pyramid, part: posed_rows(descriptor, pyramid, part.poses))
    mean = rows.mean(axis=0)
    rows -= mean
    # Halfway to whitening, which would amplify the features that hardly ever fire.
    spread = np.sqrt(np.einsum("nk,nk->k", rows, rows) / len(rows) + 1e-4)
    scale = 2 * (config.VerifierSettings.SECOND_ENERGY / mean.size) ** 0.5 / (spread + spread.mean())
    return Samples.at(rois, with_bias(rows * scale)), mean, scale
