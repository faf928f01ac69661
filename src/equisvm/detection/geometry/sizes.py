"""The size of an object, in pixels or on the ground."""

import math
import re
from dataclasses import dataclass

from equisvm.errors import EquisvmError
from equisvm.io.images.raster import Raster

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(px|m|cm|)\s*", re.IGNORECASE)
_METRES = {"m": 1.0, "cm": 0.01}
_NEGLIGIBLE_ZOOM = 1.02


@dataclass(frozen=True)
class ObjectSize:
    length: float
    in_metres: bool = False

    @classmethod
    def parse(cls, size: float | str | None) -> "ObjectSize | None":
        """A number is pixels. Text may end in px, m or cm."""
        if size is None:
            return None
        parts = _SIZE.fullmatch(str(size))
        if not parts or not 0 < float(parts[1]) < math.inf:
            raise EquisvmError(
                f"'{size}' is not an object size. Give pixels, as in 45, or metres, as in 4.5m."
            )
        unit = parts[2].lower()
        return cls(float(parts[1]) * _METRES.get(unit, 1.0), unit in _METRES)

    def __str__(self) -> str:
        return f"{self.length:g}{'m' if self.in_metres else ''}"

    def pixels_on(self, raster: Raster) -> float:
        if not self.in_metres:
            return self.length
        resolution = metres_per_pixel(raster)
        if resolution is None:
            raise EquisvmError(
                f"{raster.name} has no ground resolution, so the object size must be in pixels, not {self}."
            )
        return self.length / resolution


def metres_per_pixel(raster: Raster) -> float | None:
    return raster.georeference.metres_per_pixel if raster.georeference else None


def zoom_between(length: float | None, other: float | None) -> float:
    """`length / other`, or exactly 1 if either is unknown or resampling would only blur."""
    if not length or not other or 1 / _NEGLIGIBLE_ZOOM < length / other < _NEGLIGIBLE_ZOOM:
        return 1.0
    return length / other
