"""The action on volumes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import float_type, lined_up
from equisvm.actions.geometric import Geometric
from equisvm.errors import EquisvmError
from equisvm.groups.arguments import as_numbers, wrong_shape

_EXPECTED = "volumes (n, depth, height, width) or (n, depth, height, width, channels), or one volume"


@dataclass(frozen=True, repr=False)
class Volumes(Geometric):
    """Volumes (n, depth, height, width[, channels]), resampled in their own frame.

    x runs along the width, y along the height and z along the depth. The result is exact when voxels land
    on voxels, and otherwise trilinear. What lies outside is the nearest voxel.

    Parameters
    ----------
    centre : (x, y, z), optional
        The point that turns leave in place, from the volume's first corner. By default its middle.
    """

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        from scipy import ndimage

        given, matrices = as_numbers(x, _EXPECTED), self.matrices(g, 3)
        if not 3 <= given.ndim <= 5:
            raise wrong_shape(_EXPECTED, given)
        if not np.allclose(matrices[..., 3, :], (0, 0, 0, 1)):
            raise EquisvmError("Expected affine elements: a volume has no perspective.")
        batch, shape = given.shape[: given.ndim > 3], given.shape[given.ndim > 3 :]
        inverses = lined_up(np.linalg.inv(matrices), 2, batch)
        batch = np.broadcast_shapes(batch, inverses.shape[:-2])
        volumes = np.broadcast_to(given.astype(float_type(given.dtype)), batch + shape).reshape(-1, *shape)
        centre = (np.array(shape[2::-1]) / 2 if self.centre is None else self._centre(3)) - 0.5
        moved = np.empty_like(volumes)
        for index, inverse in enumerate(np.broadcast_to(inverses, (*batch, 4, 4)).reshape(-1, 4, 4)):
            linear, offset = np.eye(len(shape)), np.zeros(len(shape))
            linear[:3, :3] = inverse[2::-1, 2::-1]
            offset[:3] = (centre + inverse[:3, 3] - inverse[:3, :3] @ centre)[::-1]
            # Rounding lets a quarter turn land on the voxels themselves.
            moved[index] = ndimage.affine_transform(
                volumes[index], linear.round(12), offset.round(9), order=1, mode="nearest"
            )
        return moved.reshape(batch + shape)

    def require_batch(self, x: ArrayLike) -> None:
        if np.ndim(x) < 4:
            raise EquisvmError(
                f"Expected a batch of volumes (n, depth, height, width), got the shape {np.shape(x)}."
            )
