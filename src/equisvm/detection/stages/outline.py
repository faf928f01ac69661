"""From a box to an outline: the distance to the object's edge along each of many rays from its centre.

A turn of the object only shifts the distances round, so one small network serves every ray. It reads a strip
of the image along its ray and its neighbours, and gives the chance of each place being the edge. The rays are
drawn anew from the outline so far, evenly in the frame that makes it round, so no size or shape is the usual
one.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import Outline
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.similarities import PLANE, centres
from equisvm.detection.table import chunks

_CIRCLE = PLANE.element(degrees=np.arange(Outline.RAYS) * 360 / Outline.RAYS)[:, :2, 0]
_NEIGHBOURS = (np.arange(Outline.RAYS)[:, None] + np.array(Outline.NEIGHBOURS)) % Outline.RAYS
ROW_LENGTH = (len(Outline.NEIGHBOURS) + 2) * Outline.PLACES + len(Outline.NEIGHBOURS)


@dataclass(frozen=True)
class Outliner:
    hidden: np.ndarray
    """(reaches, ROW_LENGTH + 1, units): for the wide search and the narrow one."""
    output: np.ndarray
    """(reaches, units + 1, places)."""

    def outlines(self, pyramid: Pyramid, starts: np.ndarray) -> np.ndarray:
        """From rough outlines (n, RAYS, 2) to the objects' own."""
        result = starts.copy()
        for chunk in chunks(len(starts)):
            for reach in Outline.ROUNDS:
                result[chunk] = self._step(pyramid, result[chunk], reach)
        return result

    def _step(self, pyramid: Pyramid, outlines: np.ndarray, reach: int) -> np.ndarray:
        middles, rays = _rays(outlines)
        rows = _strips(pyramid, middles, rays, reach).reshape(-1, ROW_LENGTH)
        units = np.maximum(rows @ self.hidden[reach, :-1] + self.hidden[reach, -1], 0)
        logits = (units @ self.output[reach, :-1] + self.output[reach, -1]).reshape(
            -1, Outline.RAYS, Outline.PLACES
        )
        chances = np.exp(logits - logits.max(axis=2, keepdims=True))
        chances /= chances.sum(axis=2, keepdims=True)
        # A sure ray leads its doubtful neighbours.
        places = _places(reach)
        means = chances @ places
        weights = 1 / (chances @ places**2 - means**2 + Outline.LEAST_DOUBT * (places[1] - places[0]) ** 2)
        around = Outline.PULL * (np.roll(weights * means, 1, 1) + np.roll(weights * means, -1, 1))
        total = weights + Outline.PULL * (np.roll(weights, 1, 1) + np.roll(weights, -1, 1))
        ends = middles[:, None] + rays * ((weights * means + around) / total)[..., None]
        return ends.clip(0, (pyramid.width, pyramid.height))


def ellipses(xyxy: np.ndarray) -> np.ndarray:
    return centres(xyxy)[:, None] + _CIRCLE * (xyxy[:, None, 2:] - xyxy[:, None, :2]) / 2


def _places(reach: int) -> np.ndarray:
    """Along a ray, in its lengths."""
    return np.linspace(*Outline.REACHES[reach], Outline.PLACES, dtype=np.float32)


def _rays(outlines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres, and the rays (n, RAYS, 2) from them to the outlines."""
    middles = outlines.mean(axis=1)
    offsets = outlines - middles[:, None]
    variances, axes = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets / outlines.shape[1])
    directions = _CIRCLE @ ((axes * np.sqrt(2 * variances + 0.25)[:, None]) @ axes.swapaxes(1, 2))
    return middles, directions * np.nan_to_num(_crossings(offsets, directions), posinf=1).clip(0.3, 3)[
        ..., None
    ]


def _crossings(outlines: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """How many lengths along each ray from the origin its outline is first met, or infinity."""
    starts, edges = outlines.astype(np.float32), (np.roll(outlines, -1, axis=1) - outlines).astype(np.float32)
    normals = (rays[..., ::-1] * (-1, 1)).astype(np.float32)
    across = normals @ edges.swapaxes(1, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = -(normals @ starts.swapaxes(1, 2)) / across
        lengths = (starts[..., 0] * edges[..., 1] - starts[..., 1] * edges[..., 0])[:, None] / across
    return np.where((np.abs(shares - 0.5) <= 0.5001) & (lengths > 0), lengths, np.inf).min(axis=2)


def _strips(pyramid: Pyramid, middles: np.ndarray, rays: np.ndarray, reach: int) -> np.ndarray:
    """The rows (n, RAYS, ROW_LENGTH). Colours become 1 as within the object, and 0 as around it."""
    places, lengths = np.append(_places(reach), Outline.PROBES), np.linalg.norm(rays, axis=2)
    points = middles[:, None, None] + rays[:, :, None] * places[:, None]
    radii = lengths.mean(axis=1)
    values = pyramid.values_at(points, radii * Outline.SPACING)
    probes, half = values[:, :, Outline.PLACES :], len(Outline.PROBES) // 2
    around = probes[:, :, half:].reshape(len(probes), Outline.RAYS * half, pyramid.channels)
    inside, outside = probes[:, :, :half].mean(axis=(1, 2)), np.median(around, axis=1)
    contrast = inside - outside
    strength = np.sqrt(np.square(contrast).sum(axis=1) + probes.var(axis=(1, 2)).sum(axis=1) / 4 + 1)
    seen = values[:, :, : Outline.PLACES] - outside[:, None, None]
    shown = pyramid.shows(*np.moveaxis(points[:, :, : Outline.PLACES], -1, 0))
    alike = np.einsum("nkpc,nc->nkp", seen, contrast / strength[:, None] ** 2).clip(-1, 2.5) * shown - 0.5
    unlike = np.linalg.norm(seen - contrast[:, None, None], axis=3) / strength[:, None, None]
    slopes = np.diff(alike, axis=2, prepend=alike[..., :1]) * (0.25 / (places[1] - places[0]))
    return np.concatenate(
        [
            alike[:, _NEIGHBOURS].reshape(*lengths.shape, len(Outline.NEIGHBOURS) * Outline.PLACES),
            slopes.clip(-3, 3),
            np.where(shown, unlike.clip(0, 2) - 0.5, 2),
            4 * np.log(lengths[:, _NEIGHBOURS] / lengths[..., None]),
        ],
        axis=2,
        dtype=np.float32,
    )


def fit_outliner(data: TrainingSet) -> Outliner:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    hidden, output = [], []
    for reach in range(len(Outline.REACHES)):
        rows, places = _examples(data, reach)
        network = MLPClassifier(
            (Outline.UNITS,), alpha=Outline.PENALTY, max_iter=Outline.EPOCHS, random_state=data.seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for rate in Outline.RATES:
                network.set_params(learning_rate_init=rate, warm_start=True).fit(rows, places)
        hidden.append(np.vstack([network.coefs_[0], network.intercepts_[0]]))
        output.append(np.vstack([network.coefs_[1], network.intercepts_[1]]))
    return Outliner(np.array(hidden, np.float32), np.array(output, np.float32))


def _examples(data: TrainingSet, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The strips of rough outlines around the objects, and the place of the true edge in each."""
    rng, objects = data.random("outlines", reach), data.objects
    owner = np.resize(rng.permutation(np.flatnonzero(objects.outlined)), Outline.COPIES)
    true, error = objects.rings[owner], Outline.ERRORS[reach]
    middles, rays = _rays(true)
    waves = np.fft.irfft(rng.normal(size=(len(true), 6, 2)) @ [1, 1j] / np.arange(1, 7), Outline.RAYS)
    rough = middles[:, None] + rays * np.exp(error * Outline.RAYS / 2 * waves)[..., None]
    # The wide search also starts from the ellipse in a box.
    from_box = rng.random(len(true)) < (0.6 if reach == 0 else 0)
    xyxy = objects.xyxy[owner[from_box]]
    rough[from_box] = ellipses(
        xyxy
        + 0.6 * error * rng.normal(size=xyxy.shape).clip(-2.5, 2.5) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
    )
    middles, rays = _rays(rough)

    def describe(pyramid: Pyramid, part: Rois) -> np.ndarray:
        return _strips(pyramid, part.poses[:, 0], part.poses[:, 1:], reach)

    # Mirrored rays run the other way round.
    rays = np.where((rng.random(len(true)) < 0.5 * data.symmetry.mirror)[:, None, None], rays[:, ::-1], rays)
    rows = data.describe(Rois(objects.crop[owner], np.hstack([middles[:, None], rays]), owner), describe)
    places = _places(reach)
    wanted = np.concatenate([_crossings(true[c] - middles[c, None], rays[c]) for c in chunks(len(true))])
    # Rounding at random keeps the mean place exact.
    numbers = np.floor((wanted - places[0]) / (places[1] - places[0]) + rng.random(wanted.shape))
    met = np.isfinite(wanted) & (rng.random(wanted.shape) < Outline.RAYS_USED)
    # Every place must be a class, even one that no edge fell on.
    rows, every = np.vstack([rows[met], rows[0, : Outline.PLACES]]), np.arange(Outline.PLACES)
    return rows, np.append(numbers[met].clip(0, Outline.PLACES - 1).astype(int), every)
