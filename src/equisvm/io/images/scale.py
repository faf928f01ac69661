"""Lengths in pixels, on the ground and under the microscope."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from equisvm.errors import EquisvmError
from equisvm.io.fields import plain

if TYPE_CHECKING:
    from equisvm.io.images.raster import Raster

METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "nm": 1e-9} | dict.fromkeys(
    ("um", "μm", "micron", "microns"), 1e-6
)
_LENGTH = re.compile(r"\s*(\d+[.,]?\d*(?:e-?\d+)?|\.\d+)\s*([^\W\d]*)\s*(?:/\s*(?:px|pixel)\s*)?")
_NEGLIGIBLE_ZOOM = 1.02
_OTHER_WORLD = 1000
"""Pixels so many times larger or smaller are no other height or objective, but a meaningless scale."""


class Calibration(NamedTuple):
    pixel: tuple[float, float]
    """Its width and height, in the file's own unit."""
    metres: float | None
    """In that unit. None for one that printers use, which says nothing of the object."""


class Units(NamedTuple):
    """Those that suit a size of pixel."""

    length: str
    metres: float
    area: str
    """Of what was searched."""
    square_metres: float

    @classmethod
    def of(cls, metres_per_pixel: float) -> "Units":
        return cls("um", 1e-6, "mm2", 1e-6) if metres_per_pixel < 1e-4 else cls("m", 1.0, "ha", 1e4)


@dataclass(frozen=True)
class ObjectSize:
    length: float
    in_metres: bool = False

    @classmethod
    def parse(cls, size: float | str | None) -> "ObjectSize | None":
        """A number is pixels. Text may end in px or in a unit of length."""
        parsed = _parsed(size)
        if size is not None and parsed is None:
            raise EquisvmError(
                f"'{size}' is not an object size. Give pixels, as in 45, or a length, as in 4.5m or 16um."
            )
        return parsed

    def __str__(self) -> str:
        if not self.in_metres:
            return f"{self.length:g}"
        return f"{self.length * 1e6:g}um" if self.length < 1e-3 else f"{self.length:g}m"

    def pixels_at(self, metres_per_pixel: float | None, image: str) -> float:
        if not self.in_metres:
            return self.length
        if metres_per_pixel is None:
            raise EquisvmError(
                f"{image} has no ground resolution or pixel size, so a size must be in pixels, not {self}. "
                "Or give --pixel-size."
            )
        return self.length / metres_per_pixel


def parse_pixel_size(size: str | None) -> float | None:
    """In metres. A bare number could be in any unit."""
    parsed = _parsed(size)
    if size is not None and not (parsed and parsed.in_metres):
        raise EquisvmError(
            f"'{size}' is not a pixel size. Give a length with its unit, as in 0.65um or 2.5cm."
        )
    return parsed.length if parsed else None


def _parsed(size: float | str | None) -> ObjectSize | None:
    parts = _LENGTH.fullmatch(plain(str(size)).lower())
    if (
        not parts
        or parts[2] not in ("", "px", *METRES)
        or not 0 < (number := float(parts[1].replace(",", "."))) < math.inf
    ):
        return None
    return ObjectSize(number * METRES.get(parts[2], 1.0), parts[2] in METRES)


def metres_per_pixel(raster: "Raster", stated: float | None = None) -> float | None:
    """What the user states, or else the map, or else the microscope."""
    if stated is not None:
        return stated
    if raster.georeference:
        return raster.georeference.metres_per_pixel
    calibration = raster.calibration
    return (
        math.prod(calibration.pixel) ** 0.5 * calibration.metres
        if calibration and calibration.metres
        else None
    )


def zoom_between(length: float | None, other: float | None) -> float:
    """`length / other`, or exactly 1 if either is unknown or resampling would only blur."""
    if not length or not other or 1 / _NEGLIGIBLE_ZOOM < length / other < _NEGLIGIBLE_ZOOM:
        return 1.0
    return length / other


def are_comparable(first: float | None, second: float | None) -> bool:
    return bool(first and second and 1 / _OTHER_WORLD < first / second < _OTHER_WORLD)
