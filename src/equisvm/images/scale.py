"""Lengths in pixels, on the ground and under the microscope."""

import codecs
import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from equisvm.errors import EquisvmError
from equisvm.files.fields import optional_number, plain

METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "nm": 1e-9} | dict.fromkeys(
    ("um", "μm", "micron", "microns"), 1e-6
)
INCH = 0.0254
_ONLY_IN_FILES = {"km": 1e3, "pm": 1e-12, "å": 1e-10, "angstrom": 1e-10, "in": INCH, "inch": INCH}
_PREFIXES = {"kilo": "k", "": "", "centi": "c", "milli": "m", "micro": "u", "nano": "n", "pico": "p"}
_SECONDS = {"ms": 1e-3, "millisecond": 1e-3, "s": 1.0, "sec": 1.0, "second": 1.0, "min": 60.0, "minute": 60.0}
_SECONDS |= dict.fromkeys(("h", "hr", "hour"), 3600.0)
_SCREENS_AND_PRINTS = (72, 96, 144, 150, 180, 240, 300, 350)
"""The dots an inch that cameras and editors write when they know no scale."""
_FINEST_PRINT = 601
_SQUARE_ENOUGH = 1.01
_LENGTH = re.compile(r"\s*(\d+[.,]?\d*(?:e-?\d+)?|\.\d+)\s*([^\W\d]*)\s*(?:/\s*(?:px|pixel)\s*)?")
_NEGLIGIBLE_ZOOM = 1.02
_OTHER_WORLD = 1000
"""Pixels so many times larger or smaller are no other height or objective, but a meaningless scale."""


class PixelSize(NamedTuple):
    """In metres."""

    width: float
    height: float

    @property
    def side(self) -> float:
        """Of a square of the same area."""
        return self.width if self.width == self.height else math.sqrt(self.width * self.height)

    @property
    def aspect(self) -> float:
        """Width over height, or exactly 1 if resampling would only blur."""
        ratio = self.width / self.height
        return 1.0 if 1 / _SQUARE_ENOUGH < ratio < _SQUARE_ENOUGH else ratio


class Calibration(NamedTuple):
    """What a file says of its stored pixels, in the unit in which Fiji would measure them."""

    pixel: tuple[float, float]
    """Width and height."""
    metres: float | None
    """In that unit. None if the unit is unknown, or says nothing of the object."""
    origin: tuple[float, float] = (0.0, 0.0)
    """The place, in pixels, from which Fiji counts."""

    @classmethod
    def of(cls, width: object, height: object, metres: float | None) -> "Calibration | None":
        """From the numbers, or their text, that a file states. A missing height is the width."""
        across = positive(width)
        if across is None:
            return None
        # A converter takes a screen's 72 dots an inch for pixels of 352.8 µm.
        is_print = metres is not None and any(
            abs(INCH / (across * metres) / dots - 1) < 0.002 for dots in _SCREENS_AND_PRINTS
        )
        return cls((across, positive(height) or across), None if is_print else metres)

    @classmethod
    def of_dots_an_inch(cls, across: float, down: float) -> "Calibration | None":
        """Any program writes these, so only more than a printer has are an instrument's."""
        return (
            cls.of(1 / across, 1 / down, INCH if across > _FINEST_PRINT else None) if across * down else None
        )

    @property
    def pixel_size(self) -> PixelSize | None:
        return PixelSize(self.pixel[0] * self.metres, self.pixel[1] * self.metres) if self.metres else None


def positive(value: object) -> float | None:
    number = optional_number(value)
    return number if number is not None and number > 0 else None


def metres_in(unit: object) -> float | None:
    """For a unit as a file spells it. ImageJ escapes the µ."""
    text = str(unit)
    text = codecs.decode(text, "unicode_escape", "replace") if "\\u" in text else text
    word = plain(text).strip().lower()
    if spelled_out := re.fullmatch(rf"({'|'.join(_PREFIXES)})met(?:er|re)s?", word):
        word = _PREFIXES[spelled_out[1]] + "m"
    return METRES.get(word) or _ONLY_IN_FILES.get(word)


def in_metres(length: object, unit: object) -> float | None:
    return (positive(length) or 0) * (metres_in(unit) or 0) or None


def in_seconds(duration: object, unit: object) -> float | None:
    return (positive(duration) or 0) * _SECONDS.get(str(unit).lower(), 0) or None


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


def zoom_between(length: float | None, other: float | None) -> float:
    """`length / other`, or exactly 1 if either is unknown or resampling would only blur."""
    if not length or not other or 1 / _NEGLIGIBLE_ZOOM < length / other < _NEGLIGIBLE_ZOOM:
        return 1.0
    return length / other


def are_comparable(first: float | None, second: float | None) -> bool:
    return bool(first and second and 1 / _OTHER_WORLD < first / second < _OTHER_WORLD)
