"""Localization as a problem for the structured SVM. An input is a scene, and an output one of its windows."""

import cv2
import numpy as np

from equisvm import boxes
from equisvm.features.hog_transformer import as_planes, normalised_cells
from equisvm.features.slots import slot_scores, window_slots

HALF = 0.5
_CELL, _BINS, _POLARITY = 4, 8, 0.5
_OBJECT, _CELLS = 8, 10
"""Cells along an object, and along the template, which sees its edge from both sides."""


class Scene:
    """An image's HOG at each size of object, and every window on it, as a square of that size."""

    def __init__(self, image: np.ndarray, sides: np.ndarray, n_slots: int) -> None:
        self.cells, self.slots, windows = [], [], []
        size, rim = np.array(image.shape[1::-1]), _CELLS // 2
        for side in sides:
            grid = np.rint(size * _OBJECT / side).clip(1).astype(int)
            how = cv2.INTER_AREA if side > _OBJECT * _CELL else cv2.INTER_LINEAR
            planes = as_planes(cv2.resize(image, (grid * _CELL).tolist(), interpolation=how)[None])
            cells = normalised_cells(planes, _CELL, _BINS, _POLARITY)[0] / _CELLS
            self.cells.append(np.pad(cells, ((rim, rim), (rim, rim), (0, 0))))
            self.slots.append(window_slots(self.cells[-1] ** 2, (_CELLS, _CELLS), n_slots, _BINS))
            middles = np.stack(np.meshgrid(*map(np.arange, grid + 1)), -1).reshape(-1, 2) * size / grid
            windows.append(np.hstack([middles - side / 2, middles + side / 2]))
        self.windows = np.vstack(windows)
        self.nbytes = self.windows.nbytes + sum(own.nbytes for own in self.cells + self.slots)

    def nearest(self, box: np.ndarray, length: float) -> np.ndarray:
        middle = np.tile((box[:2] + box[2:]) / 2, 2)
        return self.windows[self._index(middle + length / 2 * np.array([-1, -1, 1, 1]))]

    def under(self, window: np.ndarray) -> tuple[np.ndarray, int]:
        """Its features and its slot."""
        index, level = self._index(window), 0
        while index >= self.slots[level].size:
            index, level = index - self.slots[level].size, level + 1
        row, column = divmod(index, self.slots[level].shape[1])
        return self.cells[level][row : row + _CELLS, column : column + _CELLS].ravel(), self.slots[level][
            row, column
        ]

    def scores(self, w: np.ndarray) -> np.ndarray:
        templates = w.reshape(-1, _CELLS, _CELLS, 2 * _BINS)
        return np.concatenate(
            [slot_scores(*own, templates).ravel() for own in zip(self.cells, self.slots, strict=True)]
        )

    def _index(self, window: np.ndarray) -> int:
        return int(np.abs(self.windows - window).sum(axis=1).argmin())


class Localization:
    batch_size = 1

    def __init__(self, n_slots: int) -> None:
        self.n_slots = n_slots

    def joint_feature(self, X: list[Scene], Y: np.ndarray) -> np.ndarray:
        """The window's features, in the template of its slot."""
        joint = np.zeros((len(X), self.n_slots, _CELLS**2 * 2 * _BINS), np.float32)
        for row, scene, window in zip(joint, X, Y, strict=True):
            features, slot = scene.under(window)
            row[slot] = features
        return joint.reshape(len(X), -1)

    def loss(self, Y: np.ndarray, Y_predicted: np.ndarray) -> np.ndarray:
        return (boxes.overlap(Y, Y_predicted) < HALF).astype(float)

    def predict(self, X: list[Scene], w: np.ndarray) -> np.ndarray:
        return np.array([scene.windows[scene.scores(w).argmax()] for scene in X])

    def most_violated(self, X: list[Scene], Y: np.ndarray, w: np.ndarray) -> np.ndarray:
        pairs = zip(X, Y, strict=True)
        return np.array(
            [scene.windows[(scene.scores(w) + self.loss(y, scene.windows)).argmax()] for scene, y in pairs]
        )
