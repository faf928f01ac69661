"""Training the verifier's models, each on what those before it leave in doubt."""

from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection.stages import patches
from equisvm.detection.stages.folds import Folds
from equisvm.detection.stages.lesson import BACKGROUND, Lesson, Places
from equisvm.detection.stages.pretrained import Network, Pretrained
from equisvm.detection.stages.samples import Cost, Fit, Samples, fit, with_bias, with_intercept
from equisvm.detection.stages.verifier import WORTH_BACKBONE, WORTH_KERNEL, Kernel, Verifier
from equisvm.detection.stages.verifier_samples import gather_samples, learn_appearance

_LINEAR = Cost(C=0.01, object_weight=6.0)
_KERNEL = Cost(C=3.0, object_weight=20.0)
_PRETRAINED = Cost(C=0.05, object_weight=6.0)
_NEAR_MARGIN = -1.4
_LANDMARKS, _LANDMARKS_EACH, _MOST_LANDMARKS = 650, 2, 2000
_NETWORK_SAMPLES, _NETWORK_SAMPLES_EACH, _MOST_NETWORK_SAMPLES = 500, 3, 3000
_NETWORK_ENERGY = 50.0
"""The mean squared norm that the network's features are scaled to."""


@dataclass(frozen=True)
class Trained:
    verifier: Verifier
    samples: Samples
    solution: Fit
    """Of the linear template, with the largest gap of all the models."""
    held_out: np.ndarray
    """The margin of each sample, from models that did not train on it."""


def train_verifier(lesson: Lesson, folds: Folds, candidates: Places, network: Network | None) -> Trained:
    appearance = learn_appearance(lesson)
    samples = gather_samples(lesson, appearance, candidates)
    linear = fit(lesson, samples, _LINEAR)
    margins, held_out = samples.rows @ linear.weights, folds.margins(lesson, samples, _LINEAR)
    is_near = (samples.owner >= 0) | (margins > _NEAR_MARGIN)

    kernel, whitening = _nystroem(lesson, samples, linear.selected, is_near)
    rows = np.flatnonzero(is_near | (held_out > WORTH_KERNEL))
    mapped = replace(samples[rows], rows=with_bias(kernel(samples.rows[rows, :-1]) @ whitening))
    curved = fit(lesson, mapped, _KERNEL)
    _average_in(held_out, rows, folds.margins(lesson, mapped, _KERNEL), WORTH_KERNEL)

    pretrained, gap = None, max(linear.gap, curved.gap)
    if network is not None:
        rows, deep, mean, scale = _network_samples(
            lesson, network, samples, len(candidates), margins, held_out
        )
        solution = fit(lesson, deep, _PRETRAINED)
        _average_in(held_out, rows, folds.margins(lesson, deep, _PRETRAINED), WORTH_BACKBONE)
        weights = with_intercept(solution.weights[:-1] * scale, solution.weights)
        weights[-1] -= mean @ weights[:-1]
        pretrained, gap = Pretrained(network, weights), max(gap, solution.gap)

    verifier = Verifier(
        appearance,
        with_intercept(linear.weights[:-1], linear.weights),
        kernel,
        with_intercept(whitening @ curved.weights[:-1], curved.weights),
        samples.rows[is_near, :-1].mean(axis=0),
        pretrained,
    )
    return Trained(verifier, samples, replace(linear, gap=gap), held_out)


def _average_in(margins: np.ndarray, rows: np.ndarray, others: np.ndarray, worth: float) -> None:
    margins[rows] = np.where(margins[rows] > worth, (margins[rows] + others) / 2, margins[rows])


def _nystroem(
    lesson: Lesson, samples: Samples, selected: np.ndarray, is_near: np.ndarray
) -> tuple[Kernel, np.ndarray]:
    """Landmarks among the linear template's support, and the matrix that makes features of the kernel."""
    from scipy.linalg import cholesky, solve_triangular

    count = min(_LANDMARKS + _LANDMARKS_EACH * len(lesson.objects.scene), _MOST_LANDMARKS)
    # They are stored in half precision, so they are rounded before anything depends on them.
    landmarks = (
        samples.rows[lesson.rng.permutation(selected)[:count], :-1].astype(np.float16).astype(np.float32)
    )
    energy = float(np.einsum("nk,nk->n", samples.rows[:, :-1], samples.rows[:, :-1])[is_near].mean())
    kernel, identity = Kernel(landmarks, 1 / max(energy, 1e-3)), np.eye(len(landmarks))
    whitening = solve_triangular(cholesky(kernel(landmarks) + 1e-2 * identity), identity)
    return kernel, whitening.astype(np.float32)


def _network_samples(
    lesson: Lesson,
    network: Network,
    samples: Samples,
    candidates: int,
    margins: np.ndarray,
    held_out: np.ndarray,
) -> tuple[np.ndarray, Samples, np.ndarray, np.ndarray]:
    """The network is slow, so it sees some copies, the worst background, and the likeliest candidates.

    Gives their rows, the samples, and the mean and scale that their features were standardised with.
    """
    count = min(_NETWORK_SAMPLES + _NETWORK_SAMPLES_EACH * len(lesson.objects.scene), _MOST_NETWORK_SAMPLES)
    objects = lesson.rng.permutation(np.flatnonzero(samples.owner >= 0))[:count]
    background = np.argsort(np.where(samples.owner == BACKGROUND, -margins, np.inf), kind="stable")[:count]
    likeliest = np.argsort(-held_out[:candidates], kind="stable")[: 2 * count]
    rows = np.unique(np.concatenate([objects, background, likeliest[held_out[likeliest] > WORTH_BACKBONE]]))
    chosen = samples.places[rows]
    maps = lesson.each(
        lambda pyramid, part: network.describe(pyramid, chosen.poses[part], lesson.shape), chosen.scene
    )
    mean = maps.mean(axis=0)
    maps -= mean
    # Halfway to whitening each channel, which would amplify those that hardly ever fire.
    spread = np.sqrt(np.einsum("nik,nik->k", maps, maps) / maps[..., 0].size + 1e-4)
    scale = np.tile(2 * (_NETWORK_ENERGY / mean.size) ** 0.5 / (spread + spread.mean()), len(mean))
    return rows, Samples.at(chosen, with_bias(patches.flat(maps) * scale)), mean.ravel(), scale
