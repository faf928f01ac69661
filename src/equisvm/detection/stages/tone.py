"""Values 0..255 on a logarithmic scale, on which an object in shadow looks as it does in the sun."""

import numpy as np

from equisvm._compiled import compiled

_FLOOR, _GAIN, _MIDDLE = 12.0, 100.0, 470.0
_PIVOT = 57.0
"""The geometric middle of the values above their floor."""


def toned(planes: np.ndarray) -> np.ndarray:
    """Contiguous float32 planes are toned in place."""
    _tone(planes.reshape(-1))
    return planes


def as_pixels(planes: np.ndarray) -> np.ndarray:
    """Toned planes (n, channels, h, w) as uint8 (n, h, w, channels)."""
    values = np.clip(np.rint(np.exp((planes + _MIDDLE) / _GAIN) - _FLOOR), 0, 255)
    return np.ascontiguousarray(np.moveaxis(values, 1, -1), dtype=np.uint8)


@compiled
def _tone(values: np.ndarray) -> None:
    """log(x / p) = 2 artanh((x − p) / (x + p)), whose series vectorises. It is within 0.003."""
    offset = np.float32(_GAIN * np.log(_PIVOT) - _MIDDLE)
    for k in range(len(values)):
        z = (values[k] + np.float32(_FLOOR - _PIVOT)) / (values[k] + np.float32(_FLOOR + _PIVOT))
        series = np.float32(0)
        for power in (9, 7, 5, 3, 1):
            series = series * z * z + np.float32(2 * _GAIN / power)
        values[k] = offset + series * z
