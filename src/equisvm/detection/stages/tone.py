"""Values 0..255 on a logarithmic scale, on which an object in shadow looks as it does in the sun."""

import numpy as np

from equisvm._compiled import compiled

_FLOOR, _GAIN, _MIDDLE = np.float32(12), np.float32(100), np.float32(470)


def toned(planes: np.ndarray) -> np.ndarray:
    """Float planes are toned in place."""
    planes += _FLOOR
    np.log(planes, out=planes)
    planes *= _GAIN
    planes -= _MIDDLE
    return planes


def toned_planes(pixels: np.ndarray) -> np.ndarray:
    """uint8 pixels (h, w, channels) as toned planes (channels, h, w)."""
    height, width, channels = pixels.shape
    planes = np.empty((channels, height * width), np.float32)
    _look_up(pixels.reshape(-1, channels), toned(np.arange(256, dtype=np.float32)), planes)
    return planes.reshape(channels, height, width)


def as_pixels(planes: np.ndarray) -> np.ndarray:
    """Toned planes (n, channels, h, w) as uint8 (n, h, w, channels)."""
    values = np.clip(np.rint(np.exp((planes + _MIDDLE) / _GAIN) - _FLOOR), 0, 255)
    return np.ascontiguousarray(np.moveaxis(values, 1, -1), dtype=np.uint8)


@compiled
def _look_up(pixels: np.ndarray, table: np.ndarray, planes: np.ndarray) -> None:
    for channel in range(len(planes)):
        for k in range(len(pixels)):
            planes[channel, k] = table[pixels[k, channel]]
