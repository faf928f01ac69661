"""Bilinear resampling of a batch of images."""

import numpy as np

from equisvm._compiled import compiled, subroutine

EDGE, CONSTANT, WRAP, REFLECT = range(4)
# Pixels are done in runs this long, so that a run's taps stay in the cache while every image uses them.
_RUN = 1024
# A position this close to a pixel is that pixel, so that rounding in a matrix never blurs an exact move.
_SNAP = 1e-9
# A homography sends its horizon to infinity, which must still become an integer.
_FAR = 1e9


def warp(
    images: np.ndarray,
    shape: tuple[int, int, int],
    image_of: np.ndarray,
    sources: np.ndarray,
    source_of: np.ndarray,
    border: int,
    fill: float,
) -> np.ndarray:
    """Row i of the result is flat image ``image_of[i]``, read where ``sources[source_of[i]]`` points."""
    moved = np.empty((len(image_of), images.shape[1]), dtype=images.dtype)
    order = np.argsort(source_of, kind="stable")  # Images that share a matrix share its taps.
    rounding = 0.5 if images.dtype.kind == "u" else 0.0
    taps = np.empty((_RUN, 4), dtype=np.uint64)  # Unsigned indices skip the test for negative ones.
    weights, sources = np.empty((_RUN, 5)), np.array(sources)
    _warp(images, shape, image_of, sources, source_of, order, border, fill, rounding, taps, weights, moved)
    return moved


@compiled
def _warp(
    images: np.ndarray,
    shape: tuple[int, int, int],
    image_of: np.ndarray,
    sources: np.ndarray,
    source_of: np.ndarray,
    order: np.ndarray,
    border: int,
    fill: float,
    rounding: float,
    taps: np.ndarray,
    weights: np.ndarray,
    moved: np.ndarray,
) -> None:
    height, width, channels = shape
    for start in range(0, height * width, _RUN):
        count = min(_RUN, height * width - start)
        current, exact = -1, False
        for row in order:
            if source_of[row] != current:
                current = source_of[row]
                exact = _find_taps(
                    sources[current], shape, start, border, fill, rounding, taps[:count], weights
                )
            image, run = images[image_of[row]], moved[row, start * channels :]
            if channels == 1:  # A constant lets the compiler drop the loop over channels.
                _read(image, 1, taps[:count], weights, exact, run)
            else:
                _read(image, channels, taps[:count], weights, exact, run)


@subroutine
def _read(
    image: np.ndarray, channels: int, taps: np.ndarray, weights: np.ndarray, exact: bool, run: np.ndarray
) -> None:
    for channel in range(channels):
        plane = image[channel:]
        if exact:
            for pixel in range(len(taps)):
                run[np.uint64(pixel * channels + channel)] = plane[taps[pixel, 0]]
            continue
        for pixel in range(len(taps)):
            run[np.uint64(pixel * channels + channel)] = (
                weights[pixel, 0] * plane[taps[pixel, 0]]
                + weights[pixel, 1] * plane[taps[pixel, 1]]
                + weights[pixel, 2] * plane[taps[pixel, 2]]
                + weights[pixel, 3] * plane[taps[pixel, 3]]
                + weights[pixel, 4]
            )


@subroutine
def _find_taps(
    source: np.ndarray,
    shape: tuple[int, int, int],
    start: int,
    border: int,
    fill: float,
    rounding: float,
    taps: np.ndarray,
    weights: np.ndarray,
) -> bool:
    """Fill in four taps, their weights and a constant for each pixel. Say whether one tap is enough."""
    height, width, channels = shape
    row, column = divmod(start, width)
    exact = True
    for pixel in range(len(taps)):
        depth = source[2, 0] * column + source[2, 1] * row + source[2, 2]
        x = (source[0, 0] * column + source[0, 1] * row + source[0, 2]) / depth
        y = (source[1, 0] * column + source[1, 1] * row + source[1, 2]) / depth
        if border == EDGE:
            left, right, left_weight, right_weight = _clamped_neighbours(x, width)
            top, bottom, top_weight, bottom_weight = _clamped_neighbours(y, height)
        else:
            left, right, left_weight, right_weight = _neighbours(x, width, border)
            top, bottom, top_weight, bottom_weight = _neighbours(y, height, border)
        taps[pixel, 0], weights[pixel, 0] = (top * width + left) * channels, top_weight * left_weight
        taps[pixel, 1], weights[pixel, 1] = (top * width + right) * channels, top_weight * right_weight
        taps[pixel, 2], weights[pixel, 2] = (bottom * width + left) * channels, bottom_weight * left_weight
        taps[pixel, 3], weights[pixel, 3] = (bottom * width + right) * channels, bottom_weight * right_weight
        outside = 1 - (top_weight + bottom_weight) * (left_weight + right_weight)
        weights[pixel, 4] = rounding + (fill * outside if outside > _SNAP else 0.0)
        exact &= weights[pixel, 0] == 1
        column += 1
        if column == width:
            row, column = row + 1, 0
    return exact


@subroutine
def _clamped_neighbours(position: float, size: int) -> tuple[int, int, float, float]:
    """The pixels on either side of a position along one axis, and their weights, with an "edge" border."""
    position = min(position, size - 1.0) if position > 0 else 0.0
    low = int(position + _SNAP)
    between = position - low >= _SNAP
    high_weight = position - low if between else 0.0
    return low, low + between, 1 - high_weight, high_weight


@subroutine
def _neighbours(position: float, size: int, border: int) -> tuple[int, int, float, float]:
    """The same with any other border."""
    if not abs(position) < _FAR:
        position = _FAR if position > 0 else -_FAR
    low = int(np.floor(position + _SNAP))
    high, high_weight = low + 1, position - low
    if high_weight < _SNAP:
        high, high_weight = low, 0.0
    low_weight = 1 - high_weight
    if low >= 0 and high < size:
        return low, high, low_weight, high_weight
    if border == WRAP:
        return low % size, high % size, low_weight, high_weight
    if border == REFLECT:
        low, high = low % (2 * size), high % (2 * size)
        return min(low, 2 * size - 1 - low), min(high, 2 * size - 1 - high), low_weight, high_weight
    low_weight *= 0 <= low < size
    high_weight *= 0 <= high < size
    return min(max(low, 0), size - 1), min(max(high, 0), size - 1), low_weight, high_weight
