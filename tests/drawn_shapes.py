"""Small drawn data sets for the learners."""

import cv2
import numpy as np

STROKES = {
    "L": [[(-1, -1), (-1, 1)], [(-1, 1), (0.6, 1)]],
    "T": [[(-1, -1), (1, -1)], [(0, -1), (0, 1)]],
    "X": [[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]],
    "H": [[(-1, -1), (-1, 1)], [(1, -1), (1, 1)], [(-1, 0), (1, 0)]],
}
DOTS = {"ahead": (1, 0), "beside": (0, 1)}
ARROW = [[(-1, 0), (1, 0)], [(1, 0), (0.4, 0.35)], [(1, 0), (0.4, -0.35)]]


def drawn(strokes, side, pose, rng):
    cx, cy, degrees, length = pose
    ends = np.array(strokes) @ [1, 1j] * length / 2 * np.exp(1j * np.radians(degrees)) + cx + 1j * cy
    sixteenths = np.round(16 * (np.stack([ends.real, ends.imag], axis=-1) - 0.5)).astype(np.int32)
    image = cv2.polylines(np.zeros((side, side), np.uint8), sixteenths, False, 200, 2, cv2.LINE_AA, shift=4)
    return (image + rng.normal(0, 8, image.shape)).astype(np.float32)


def letters(count, seed, degrees=(0,), names="LTXH"):
    """Images of 16 pixels, in which the letters take turns, each at one of the angles."""
    rng = np.random.default_rng(seed)
    labels = np.resize(list(names), count)
    return np.array(
        [drawn(STROKES[name], 16, (8, 8, rng.choice(degrees), 9), rng) for name in labels]
    ), labels


def bars(count, seed, degrees):
    """A bar with a dot ahead of it or beside it. Averaged over all angles, the two look alike."""
    rng = np.random.default_rng(seed)
    labels = np.resize(list(DOTS), count)
    strokes = [[[(-0.6, 0), (0.6, 0)], [DOTS[name]] * 2] for name in labels]
    return np.array([drawn(own, 32, (16, 16, rng.choice(degrees), 24), rng) for own in strokes]), labels


def arrows(count, seed, side=48, degrees=(0, 360)):
    """Crops and their poses."""
    rng = np.random.default_rng(seed)
    centres = side / 2 + rng.uniform(-4, 4, (count, 2))
    poses = np.column_stack([centres, rng.uniform(*degrees, count), rng.uniform(21, 28, count)])
    return np.array([drawn(ARROW, side, pose, rng) for pose in poses]), poses


def words(count, seed):
    """Letters that follow one another round a, b, c, each seen through much noise."""
    rng = np.random.default_rng(seed)
    labels = [(rng.integers(3) + np.arange(rng.integers(4, 9))) % 3 for _ in range(count)]
    sequences = [np.eye(3)[word] + rng.normal(0, 0.6, (len(word), 3)) for word in labels]
    return sequences, [np.array(list("abc"))[word] for word in labels]
