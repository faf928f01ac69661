"""Align two images under shifts, similarities or GL: a coarse grid of poses, then least squares."""

from typing import Any

import cv2
import numpy as np
from scipy import fft, linalg, optimize

from equisvm import groups
from equisvm.actions import Images
from equisvm.groups._plane import similarity

_COARSE_SIDE = 40
_FINE_SIDE = 256
_ANGLES = np.arange(0, 360, 10)
_SCALES = 2 ** np.linspace(-1, 1, 9)
_REFINED = 6


def register(action: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Candidate elements. Scales from 1/2 to 2 are searched, and viewpoints near a similarity."""
    group = action.group
    height, width = first.shape[:2]
    coarse = _Level(action, first, second, _COARSE_SIDE)
    found = [coarse.refined(matrix, group) for matrix in coarse.rough_matches(group)]
    best = min(found, key=lambda matrix: np.square(coarse.misfit(matrix)).sum())
    for side in (_FINE_SIDE // 3, _FINE_SIDE):
        best = _Level(action, first, second, side, blur=0).refined(best, group)
        if side >= max(height, width):
            break
    # An exact move of whole pixels should be found exactly, not to the optimiser's tolerance.
    matrices = np.array([np.eye(3), best.round() if np.abs(best - best.round()).max() < 0.01 else best, best])
    if isinstance(group, groups.Translations):
        return matrices[:, :2, 2]
    return matrices[:, : len(group.identity), : len(group.identity)]


class _Level:
    """Two images, shrunk. Matrices given and returned are those of the full size."""

    def __init__(
        self, action: Any, first: np.ndarray, second: np.ndarray, side: int, blur: float = 1
    ) -> None:
        height, width = first.shape[:2]
        factor = min(1, side / max(height, width))
        size = max(1, round(width * factor)), max(1, round(height * factor))
        self._first, self._second = (_shrunk(image, size, blur) for image in (first, second))
        self._zoom = np.diag([size[0] / width, size[1] / height, 1])
        self._unzoom = np.linalg.inv(self._zoom)
        self._radius = max(height, width) / 2
        centre = None if action.centre is None else tuple(np.diag(self._zoom)[:2] * action.centre)
        self._action = Images(centre, action.border, action.fill)

    def misfit(self, matrix: np.ndarray) -> np.ndarray:
        return (self._moved(matrix[None]) - self._second).ravel()

    def rough_matches(self, group: groups.Group) -> np.ndarray:
        """The best few of a grid of turns, scales and mirrors, each at its best shift."""
        if isinstance(group, groups.Translations):
            matrices = np.eye(3)[None]
        else:
            grid = similarity(_ANGLES[:, None, None], _SCALES[:, None], mirror=[False, True])
            matrices = grid.reshape(-1, 3, 3)
        if group != groups.GL(2):
            shifted = similarity(shift=self._best_shifts(self._moved(matrices))) @ matrices
            matrices = np.concatenate([matrices, shifted])
        errors = np.square(self._moved(matrices) - self._second).reshape(len(matrices), -1).sum(axis=1)
        return matrices[np.argsort(errors)[:_REFINED]]

    def refined(self, matrix: np.ndarray, group: groups.Group) -> np.ndarray:
        directions, unit = _directions(group, self._radius), self._second.std() or 1.0

        def stepped(steps: np.ndarray) -> np.ndarray:
            return linalg.expm(np.tensordot(steps, directions, 1)) @ matrix

        fit = optimize.least_squares(
            lambda steps: self.misfit(stepped(steps)) / unit,
            np.zeros(len(directions)),
            bounds=(-1, 1),
            x_scale=0.1,
            max_nfev=25,
            # Parts that only one image shows should not pull the fit.
            loss="soft_l1",
            f_scale=0.1,
        )
        return stepped(fit.x) / stepped(fit.x)[2, 2]

    def _moved(self, matrices: np.ndarray) -> np.ndarray:
        return self._action.apply(self._zoom @ matrices @ self._unzoom, self._first[None])

    def _best_shifts(self, moved: np.ndarray) -> np.ndarray:
        height, width, _ = self._second.shape
        padded = (3 * height // 2 + 1, 3 * width // 2 + 1)
        ours, theirs = (
            fft.rfft2(
                (images - images.mean(axis=(1, 2), keepdims=True)).sum(axis=3, dtype=np.float32), padded
            )
            for images in (moved, self._second[None])
        )
        cross = ours.conj() * theirs
        # Part-way to phase correlation: edges count, and noise is not blown up.
        correlation = fft.irfft2(cross / np.sqrt(np.abs(cross) + 1e-20), padded)
        peaks = np.transpose(np.unravel_index(correlation.reshape(len(moved), -1).argmax(axis=1), padded))
        signed = (peaks + np.floor_divide(padded, 2)) % padded - np.floor_divide(padded, 2)
        return signed[:, ::-1] * np.diag(self._unzoom)[:2]


def _shrunk(image: np.ndarray, size: tuple[int, int], blur: float) -> np.ndarray:
    planes = np.moveaxis(np.atleast_3d(image).astype(float), 2, 0)
    small = [cv2.resize(np.ascontiguousarray(plane), size, interpolation=cv2.INTER_AREA) for plane in planes]
    return np.stack([cv2.GaussianBlur(plane, (0, 0), blur) if blur else plane for plane in small], axis=-1)


def _directions(group: groups.Group, radius: float) -> np.ndarray:
    """The ways to leave the identity within a group, scaled to move an image's edge about equally."""
    units = np.eye(9).reshape(3, 3, 3, 3)
    shifts = [radius * units[0, 2], radius * units[1, 2]]
    if isinstance(group, groups.Translations):
        return np.array(shifts)
    if isinstance(group, groups.Similarities):
        return np.array([*shifts, units[0, 0] + units[1, 1], units[1, 0] - units[0, 1]])
    linear = [units[0, 0], units[0, 1], units[1, 0], units[1, 1]]
    tilts = [units[2, 0] / radius, units[2, 1] / radius]
    return np.array(linear if group == groups.GL(2) else linear + shifts + tilts)
