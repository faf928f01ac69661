"""From labels to poses that agree with each other.

A long oriented box or polygon states its axis. An upright box does not, and neither does the outline
of a cross or a disc. There the angle is latent: each object turns until it looks like the others.
"""

from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.convolution.tying import TiedWeights
from equisvm.detection.config import CELL, Hog, Labels, LatentAngles
from equisvm.detection.data.examples import Label
from equisvm.detection.descriptors import hog
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import PLANE, centres, frames, moved, spans
from equisvm.detection.geometry.symmetry import Symmetry, cell_centres, cell_sources, nested

_ANGLES = np.arange(0.0, 180.0, 5.0)
_GRID = 10


@dataclass(frozen=True)
class Alignment:
    poses: np.ndarray
    aspect: float | None
    roundness: float


def align(
    labels: list[Label], pyramids: list[Pyramid], symmetry: Symmetry, given: np.ndarray, aspect: float | None
) -> Alignment:
    """A pose for each label. `pyramids` holds the image of each, and `given` its angle or NaN."""
    xyxy = np.array([label.xyxy for label in labels], dtype=float)
    outlines = outlines_of(labels)
    drawn = np.array([outline is not None for outline in outlines])
    poses = np.array([_least_pose(box, outline) for box, outline in zip(xyxy, outlines, strict=True)])
    if aspect is None and drawn.any():
        aspect = float(np.median(poses[drawn, 2] / poses[drawn, 3]))

    if not symmetry.turns_freely:
        poses = _stood_up(poses)
        return Alignment(poses, aspect, _fitted_roundness(poses[drawn], xyxy[drawn]) if drawn.any() else 1.5)

    known = drawn if aspect is not None and aspect >= Labels.LONG else np.zeros_like(drawn)
    if not known.all():
        shaped = ~drawn & ~np.array([label.from_point for label in labels])
        looks = np.array([_looks(box, pyramid) for box, pyramid in zip(xyxy, pyramids, strict=True)])
        given = np.where(known, poses[:, 4], given)
        angles, aspect = _latent_angles(looks, symmetry, xyxy, shaped, given, aspect)
        for index in np.flatnonzero(~known):
            outline = outlines[index]
            if outline is None:
                poses[index] = _pose_in_box(xyxy[index], angles[index], aspect, shaped[index])
            else:
                poses[index] = _pose_around(outline, angles[index])
    assert aspect is not None
    roundness = _fitted_roundness(poses[drawn], xyxy[drawn]) if drawn.any() else _usual_roundness(aspect)
    return Alignment(poses, aspect, roundness)


def outlines_of(labels: list[Label]) -> list[np.ndarray | None]:
    """Many tools store an upright box as four corners. If nearly all are such, they state no angle."""
    outlines = [_outline(label) for label in labels]
    is_box = [outline is not None and _is_upright_box(outline) for outline in outlines]
    if sum(is_box) < 0.8 * sum(outline is not None for outline in outlines):
        return outlines
    return [None if box else outline for box, outline in zip(is_box, outlines, strict=True)]


def _is_upright_box(outline: np.ndarray) -> bool:
    to_edges = np.minimum(outline - outline.min(axis=0), outline.max(axis=0) - outline)
    return bool((to_edges <= 0.02 * np.ptp(outline, axis=0)).all())


def _outline(label: Label) -> np.ndarray | None:
    if label.oriented is not None:
        return boxes.corners(label.oriented)
    return label.polygon


def _least_pose(xyxy: np.ndarray, outline: np.ndarray | None) -> np.ndarray:
    return boxes.as_oriented(xyxy) if outline is None else boxes.least_rectangle(outline)


def _stood_up(poses: np.ndarray) -> np.ndarray:
    """The same boxes with angles within 45° of zero, for objects that keep their side up."""
    quarters = np.round(poses[:, 4] / 90)
    sides = np.where(quarters[:, None] % 2 == 1, poses[:, [3, 2]], poses[:, 2:4])
    return np.column_stack([poses[:, :2], sides, poses[:, 4] - 90 * quarters])


def _usual_roundness(aspect: float) -> float:
    return 1.25 if aspect >= Labels.LONG else 2.0


def _fitted_roundness(poses: np.ndarray, xyxy: np.ndarray) -> float:
    choices = [1.0, 1.15, 1.3, 1.6, 2.0, 3.0]
    errors = [
        np.abs(np.log(spans(poses[:, 2:4], poses[:, 4], q) / (xyxy[:, 2:] - xyxy[:, :2]))).mean()
        for q in choices
    ]
    return choices[int(np.argmin(np.round(errors, 6)))]


def _looks(xyxy: np.ndarray, pyramid: Pyramid) -> np.ndarray:
    """HOG (angles, rows, columns, bins) of a disc around the box, as seen along each angle."""
    span = (xyxy[2:] - xyxy[:2]).max()
    views = np.column_stack([np.tile([*centres(xyxy), span, span], (len(_ANGLES), 1)), _ANGLES])
    cells = hog.cells_of(pyramid.planes(frames(views, _GRID * CELL / 1.2), (_GRID, _GRID)))
    taper = np.exp(-((np.linalg.norm(cell_centres(_GRID, _GRID), axis=-1) / (0.42 * _GRID)) ** 4))
    return cells[..., : Hog.BINS] * taper[..., None].astype(np.float32)


def _latent_angles(
    looks: np.ndarray,
    symmetry: Symmetry,
    xyxy: np.ndarray,
    shaped: np.ndarray,
    known: np.ndarray,
    aspect: float | None,
) -> tuple[np.ndarray, float]:
    """The angles, and the aspect if it is not given, that best explain the looks and the boxes together."""
    # What is the same at every angle says nothing of the angle.
    varying = (looks - looks.mean(axis=1, keepdims=True)).reshape(*looks.shape[:2], -1)
    varying /= np.linalg.norm(varying, axis=2).mean(axis=1)[:, None, None] + 1e-6
    # The axis sought is one of symmetry, so only the symmetric part of each look is compared.
    ties = TiedWeights(
        [nested(cell_sources(g, _GRID, _GRID), hog.bin_sources(g)) for g in symmetry.of_patch()]
    )
    symmetric = ties.fold(varying.reshape(-1, varying.shape[2])).reshape(*looks.shape[:2], -1)
    strength = np.linalg.norm(symmetric, axis=2)
    # Edges along the axis have gradients across it.
    along = -(looks.sum(axis=(2, 3)) @ np.cos(2 * np.pi * np.arange(Hog.BINS) / Hog.BINS))
    along /= np.abs(looks).sum(axis=(2, 3, 4)) + 1e-6

    everyone = np.arange(len(looks))
    best = -np.inf, everyone, 1.0
    for guess in LatentAngles.ASPECTS if aspect is None else (aspect,):
        fit = _box_likelihood(xyxy, shaped, known, guess)
        start = LatentAngles.SHARPNESS * (strength + along) + fit
        for seed in np.argsort(-start.max(axis=1))[: LatentAngles.STARTS]:
            templates = symmetric[seed, start[seed].argmax()][None]
            for _ in range(LatentAngles.ROUNDS):
                templates = templates / (np.linalg.norm(templates, axis=1, keepdims=True) + 1e-6)
                likelihood = LatentAngles.SHARPNESS * (symmetric @ templates[..., None])[..., 0] + fit
                choice = likelihood.argmax(axis=1)
                chosen = symmetric[everyone, choice]
                templates = chosen.sum(axis=0) - chosen if len(looks) > 2 else chosen.sum(axis=0)[None]
            # Boxes that all lie diagonally fit any aspect, so the edges decide between long and round.
            expected = 2.0 if along[everyone, choice].mean() > LatentAngles.LENGTHWISE else 1.0
            evidence = np.logaddexp.reduce(likelihood, axis=1).mean() - 0.5 * np.log(guess / expected) ** 2
            if evidence > best[0]:
                best = evidence, choice, guess
    return _ANGLES[best[1]], best[2]


def _box_likelihood(xyxy: np.ndarray, shaped: np.ndarray, known: np.ndarray, aspect: float) -> np.ndarray:
    """Log-likelihood (n, angles) of each label, were its object to lie at each angle."""
    implied = np.diff(np.log(spans(np.array([aspect, 1.0]), _ANGLES, _usual_roundness(aspect))))[:, 0]
    error = np.diff(np.log(xyxy[:, 2:] - xyxy[:, :2])) - implied
    likelihood = -2.5 * np.log1p((error / LatentAngles.BOX_NOISE) ** 2 / 4) * shaped[:, None]
    turn = (known[:, None] - _ANGLES + 90) % 180 - 90
    return np.where(np.isnan(turn), likelihood, -(turn**2))


def _pose_in_box(xyxy: np.ndarray, degrees: float, aspect: float, shaped: bool) -> np.ndarray:
    """The pose at this angle that fills the box, with an aspect near that of its class."""
    centre, wanted = centres(xyxy), np.log(xyxy[2:] - xyxy[:2])
    if not shaped:
        return np.array([*centre, *np.exp(wanted.max()) / np.array([1, aspect]), degrees])
    departures = np.linspace(-1, 1, 41)
    sides = np.column_stack([aspect * np.exp(departures), np.ones_like(departures)])
    error = wanted - np.log(spans(sides, np.array(degrees), _usual_roundness(aspect)))
    choice = np.argmin(np.diff(error)[:, 0] ** 2 + 0.5 * departures**2)
    return np.array([*centre, *sides[choice] * np.exp(error[choice].mean()), degrees])


def _pose_around(outline: np.ndarray, degrees: float) -> np.ndarray:
    turn = PLANE.element(degrees=degrees)
    low, high = boxes.enclosing(moved(PLANE.inverse(turn), outline)).reshape(2, 2)
    return np.array([*moved(turn, (low + high) / 2), *(high - low), degrees])
