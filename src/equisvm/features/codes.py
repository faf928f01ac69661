"""Codes of small patches: how much each looks like each word of a vocabulary that k-means has learned.

The method is that of Coates, Lee and Ng (2011), with the sign of a response dropped, so that a dark
object and a light one share their words.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from equisvm._compiled import compiled

SIDE = 6
_STRIDE = 2
_NOISE = 4.0
"""The deviation below which a patch is not amplified to full contrast."""
_WHITENING = 0.1
_SAMPLE = 12_000
_ROUNDS = 8


def learn_words(
    images: np.ndarray, symmetries: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Filters (SIDE², count · symmetries) for grey images (n, h, w): each word, then its moved copies.

    `symmetries` (g, SIDE²) are the permutations of a patch under a group.
    """
    windows = sliding_window_view(images, (SIDE, SIDE), axis=(1, 2))
    n, y, x = rng.integers(windows.shape[:3], size=(_SAMPLE // len(symmetries), 3)).T
    small = _normalised(windows[n, y, x])[:, symmetries].reshape(-1, SIDE * SIDE)
    variances, axes = np.linalg.eigh(small.T @ small / len(small))
    whitening = ((axes / np.sqrt(variances + _WHITENING)) @ axes.T).astype(np.float32)
    white = small @ whitening
    words = white[rng.integers(len(white), size=count)]
    for _ in range(_ROUNDS):
        words = words / (np.linalg.norm(words, axis=1, keepdims=True) + np.float32(1e-6))
        responses = white @ words[:, symmetries].reshape(-1, SIDE * SIDE).T
        # The sample holds every moved copy, so a word needs only the patches that chose it unmoved.
        chosen = np.abs(responses).argmax(axis=1)[:, None] == len(symmetries) * np.arange(count)
        words += (responses[:, :: len(symmetries)] * chosen).T @ white
    words /= np.linalg.norm(words, axis=1, keepdims=True) + np.float32(1e-6)
    return np.ascontiguousarray((words @ whitening)[:, symmetries].reshape(-1, SIDE * SIDE).T)


def encode(images: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Grey images (n, h, w) to codes (n, h / 4 − 1, w / 4 − 1, words), each pooled over 2 × 2 patches."""
    small = _normalised(images)
    count, rows, columns = len(images), *((side - SIDE) // _STRIDE + 1 for side in images.shape[1:])
    responses = (small @ filters).reshape(count, rows, columns, filters.shape[1])
    codes = np.empty((count, rows // 2, columns // 2, filters.shape[1]), np.float32)
    _pool(responses, codes)
    return codes


def _normalised(images: np.ndarray) -> np.ndarray:
    """Every patch on a grid of the stride, as a row of zero mean and about unit deviation."""
    rows, columns = ((side - SIDE) // _STRIDE + 1 for side in images.shape[1:])
    small = np.empty((len(images), rows, columns, SIDE * SIDE), np.float32)
    _gather(np.ascontiguousarray(images), np.float32(_NOISE**2), small)
    return small.reshape(-1, SIDE * SIDE)


@compiled
def _gather(images: np.ndarray, noise: np.float32, small: np.ndarray) -> None:
    for n in range(len(small)):
        for row in range(small.shape[1]):
            for column in range(small.shape[2]):
                patch, left = small[n, row, column], np.uint64(_STRIDE * column)
                for y in range(SIDE):
                    for x in range(SIDE):
                        patch[y * SIDE + x] = images[n, np.uint64(_STRIDE * row + y), left + np.uint64(x)]
                total = squares = np.float32(0)
                for k in range(SIDE * SIDE):
                    total += patch[k]
                    squares += patch[k] * patch[k]
                mean = total / np.float32(SIDE * SIDE)
                gain = np.float32(1) / np.sqrt(squares / np.float32(SIDE * SIDE) - mean * mean + noise)
                for k in range(SIDE * SIDE):
                    patch[k] = (patch[k] - mean) * gain


@compiled
def _pool(responses: np.ndarray, codes: np.ndarray) -> None:
    for n in range(len(codes)):
        for row in range(codes.shape[1]):
            upper, lower = responses[n, 2 * row], responses[n, 2 * row + 1]
            for column in range(codes.shape[2]):
                left, right = np.uint64(2 * column), np.uint64(2 * column + 1)
                for k in range(codes.shape[3]):
                    total = (
                        abs(upper[left, k])
                        + abs(upper[right, k])
                        + abs(lower[left, k])
                        + abs(lower[right, k])
                    )
                    codes[n, row, column, k] = np.sqrt(total * np.float32(0.25))
