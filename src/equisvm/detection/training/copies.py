"""The transformed copies of the labelled objects.

A copy is a member of a `TransformSet`. It is made by moving the frame through which an object is seen, so no
image is ever warped whole. Mirrors and quarter turns are not drawn here: tied weights give every one of them.
Each object has a random stream of its own, so its copies depend on it and the seed alone. Where there is room
for fewer, they are the first of the same copies.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from equisvm import transforms as T
from equisvm.detection import config
from equisvm.detection.config import CELL, Jitter
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors import Descriptor
from equisvm.detection.geometry.pyramid import Patches, Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import PLANE, frames, posed
from equisvm.detection.geometry.symmetry import cell_centres
from equisvm.transforms import TransformSet

_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples spread evenly round a circle, however few are taken."""


@dataclass(frozen=True)
class Copies(Rois):
    gains: np.ndarray
    """By how much the contrast is multiplied."""
    shares: np.ndarray
    """W(t): the share of the object that a made-up border leaves."""
    facings: np.ndarray
    """The direction, in degrees, in which that border lies."""
    backdrops: np.ndarray
    """(n, 3): the ground to paste it on, as shares of the crop's sides and of a turn. NaN for none."""

    def seen(
        self,
        pyramid: Pyramid,
        shape: Shape,
        size: float,
        grid: tuple[int, int],
        degrees: np.ndarray | float = 0.0,
    ) -> Patches:
        """Patches along the poses, in which the objects are `size` pixels large and lie at `degrees`."""
        poses = self.poses.copy()
        patches = pyramid.patches(frames(poses, size), grid)
        planes, pasted = patches.planes, ~np.isnan(self.backdrops[:, 0])
        if pasted.any():
            poses[:, [0, 1, 4]] = self.backdrops * (pyramid.width, pyramid.height, 360)
            ground = pyramid.planes(frames(poses[pasted], size), grid)
            beyond = (np.abs(cell_centres(*planes.shape[2:])) - shape.sides(size) / 2).max(axis=-1)
            # The object fades into the ground within three pixels.
            planes[pasted] = ground + np.clip((3.0 - beyond) / 2.5, 0, 1) * (planes[pasted] - ground)
        mean = planes.mean(axis=(2, 3), keepdims=True)
        outward, in_object = (PLANE.element(degrees=self.facings - turn)[:, :2, 0] for turn in (0, degrees))
        extent = np.linalg.norm(in_object * shape.sides(size / CELL), axis=1)
        limit = np.where(self.shares < 1, (self.shares - 0.5) * extent, np.inf)
        before_border = np.einsum("ijk,nk->nij", cell_centres(*grid), outward) < limit[:, None, None]
        return Patches(
            mean + self.gains[:, None, None, None] * (planes - mean), patches.shown & before_border
        )


def transforms_of(jitter: Jitter) -> TransformSet:
    """Turns, scalings and shifts, in object sizes, of the frame that an object is seen through."""
    strength = float(config.CopySettings.TRANSFORMED)
    turns, scalings = T.rotations(degrees=strength * jitter.degrees), T.scalings(jitter.scale**strength)
    return turns * scalings * T.shifts(strength * jitter.shift, continuous=True)


def draw(data: TrainingSet, jitter: Jitter, pasted_share: float = 0.0) -> Copies:
    """About `jitter.total` copies of the whole objects, as poses with the aspect of the class."""
    settings, whole = config.CopySettings, np.flatnonzero(data.objects.whole)
    whole = np.sort(whole[np.argsort(data.objects.keys[whole])[: settings.MOST_OBJECTS]])
    each = int(np.clip(jitter.total // len(whole), settings.FEWEST_EACH, jitter.most_each))
    strength = float(settings.TRANSFORMED)
    each = each if strength else 1
    draws = np.array([data.random(jitter.name, key).random((each, 12)) for key in data.objects.keys[whole]])
    draws[..., 0] = (draws[:, :1, 0] + _GOLDEN * np.arange(each)) % 1
    codes, others = np.hsplit(draws.reshape(-1, 12), [4])
    contrast, cut, share, facing, paste, *ground = others.T
    moves, owner = transforms_of(jitter).element(codes), np.repeat(whole, each)
    contrasts = T.contrasts(settings.CONTRASTS).element(contrast[:, None])[:, 0] ** strength
    return Copies(
        data.objects.crop[owner],
        posed(PLANE.compose(frames(data.objects.poses[owner]), moves), data.shape.aspect),
        owner,
        contrasts.astype(np.float32),
        np.where(cut < strength * settings.CUT_SHARE, np.interp(share, (0, 1), (settings.LEAST_SHOWN, 1)), 1),
        360 * facing,
        np.where((paste < strength * pasted_share)[:, None], np.transpose(ground), np.nan),
    )


def along_objects(
    data: TrainingSet,
    descriptor: Descriptor,
    jitter: Jitter,
    read: Callable[[Patches], np.ndarray],
    pasted_share: float = 0.0,
) -> tuple[Copies, np.ndarray]:
    """Copies that are seen from a pose that is nearly right, and what `read` makes of their patches."""

    def describe(pyramid: Pyramid, part: Copies) -> np.ndarray:
        return read(part.seen(pyramid, data.shape, descriptor.size, descriptor.grid))

    copies = draw(data, jitter, pasted_share)
    return copies, data.describe(copies, describe)
