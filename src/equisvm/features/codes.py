"""Codes of small patches: how much each looks like each word of a vocabulary that k-means has learned.

The method is that of Coates, Lee and Ng (2011), with the sign of a response dropped, so that a dark
object and a light one share their words.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from equisvm._compiled import compiled, subroutine
from equisvm._vectors import LANES, aligned, filled, load, load_or_zero, sqrt, store, with_room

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
    small = windows[n, y, x].reshape(-1, SIDE * SIDE)
    small = (small - small.mean(axis=1, keepdims=True)) / np.sqrt(
        small.var(axis=1, keepdims=True) + _NOISE**2
    )
    small = small[:, symmetries].reshape(-1, SIDE * SIDE)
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
    count, words = len(images), filters.shape[1]
    rows, columns = (((side - SIDE) // _STRIDE + 1) // 2 for side in images.shape[1:])
    # A filter with no mean responds to a patch as to the patch less its mean.
    centred = aligned(filters - filters.mean(axis=0))
    codes, gains = with_room(count, rows, columns, words), with_room(4, images.shape[2] + LANES)
    _encode(np.ascontiguousarray(images, np.float32), centred, gains, codes)
    return codes


@subroutine
def _gains(images: np.ndarray, start: int, gains: np.ndarray, row: int) -> None:
    """What brings each patch of a line to about unit deviation. Two last rows of `gains` are scratch."""
    width, length = images.shape[2], gains.shape[1]
    for x in range(0, width, LANES):
        summed = squares = filled(0)
        for y in range(SIDE):
            value = load_or_zero(images, start + y * width + x)
            summed += value
            squares += value * value
        store(gains, 2 * length + x, summed)
        store(gains, 3 * length + x, squares)
    for x in range(0, width - SIDE + 1, LANES):
        summed = squares = filled(0)
        for step in range(SIDE):
            summed += load(gains, 2 * length + x + step)
            squares += load(gains, 3 * length + x + step)
        variance = (squares - summed * summed * (1 / SIDE**2)) * (1 / SIDE**2)
        store(gains, row * length + x, 1 / sqrt(variance + _NOISE**2))


@compiled
def _encode(images: np.ndarray, filters: np.ndarray, gains: np.ndarray, codes: np.ndarray) -> None:
    (_, height, width), (count, rows, columns, words) = images.shape, codes.shape
    zero, stride = filled(0), np.uint64(_STRIDE)
    for n in range(count):
        for row in range(rows):
            top = 2 * _STRIDE * row
            _gains(images, (n * height + top) * width, gains, 0)
            _gains(images, (n * height + top + _STRIDE) * width, gains, 1)
            for column in range(columns):
                left = np.uint64(2 * _STRIDE * column)
                for word in range(0, words, LANES):
                    upper_left = upper_right = lower_left = lower_right = zero
                    for y in range(SIDE):
                        upper = np.uint64(top + y)
                        for step in range(SIDE):
                            weights = load(filters, (y * SIDE + step) * words + word)
                            at = left + np.uint64(step)
                            upper_left += weights * images[n, upper, at]
                            upper_right += weights * images[n, upper, at + stride]
                            lower_left += weights * images[n, upper + stride, at]
                            lower_right += weights * images[n, upper + stride, at + stride]
                    pooled = abs(upper_left) * gains[0, left] + abs(upper_right) * gains[0, left + stride]
                    pooled += abs(lower_left) * gains[1, left] + abs(lower_right) * gains[1, left + stride]
                    store(codes, ((n * rows + row) * columns + column) * words + word, sqrt(pooled * 0.25))
