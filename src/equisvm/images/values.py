"""From any image to the 8-bit channels that a detector takes, alike in training and in detection."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np

from equisvm.errors import EquisvmError
from equisvm.files import limits
from equisvm.images import stretch
from equisvm.images.bands import Bands
from equisvm.images.image import Image, ImageLike, open_image
from equisvm.images.raster import Raster, Window, open_raster
from equisvm.images.series import Plane
from equisvm.images.source import Pixels
from equisvm.images.stretch import Levels, Profile

_JPEG_TINT = 2
"""How far the channels of a grey picture may differ after compression."""
_DETAIL = 2
"""An overview is searched only if it is this much finer than needed, since it may hold every nth pixel."""


@dataclass(frozen=True)
class ValueMapping:
    """What a model remembers of its training images."""

    channels: int
    bands: tuple[int | str, ...] | None
    eight_bit: bool
    """Whether all of them had 8 bits."""
    profile: Profile
    bands_are_pages: bool = True
    """Whether a band past the channels of a stack counts on through its times and depths."""
    channel_names: tuple[str, ...] = ()
    """Those that it learned from, where all the training images named them alike."""

    @classmethod
    def fit(
        cls,
        rasters: Iterable[Raster],
        bands: Bands | None = None,
        boxes: Sequence[np.ndarray] | None = None,
    ) -> "ValueMapping":
        """Learn from rasters that were opened with `bands`. `boxes` holds the (n, 4) labels of each."""
        seen = [_Seen.of(raster, None if boxes is None else boxes[at]) for at, raster in enumerate(rasters)]
        channels = _common_channels(seen)
        deep = [image for image in seen if not image.eight_bit]
        candidates = [image for image in deep or seen if image.profile is not None]
        if not candidates:
            raise EquisvmError(f"{seen[0].name} holds no data: every pixel is transparent or nodata.")
        # One image stands for all, since a mean would mix units if two cameras were used.
        merits = [(image.channels == channels, image.has_objects) for image in candidates]
        most = max(merits)
        best = (image.profile for image, merit in zip(candidates, merits, strict=True) if merit == most)
        profiles = sorted(filter(None, best), key=lambda profile: sum(profile.span))
        profile = profiles[len(profiles) // 2]
        repeated = Profile(*(part * (channels // len(part)) for part in asdict(profile).values()))
        names = {image.channel_names for image in seen}
        return cls(
            channels,
            None if bands is None else _plain(bands),
            eight_bit=not deep,
            profile=repeated,
            bands_are_pages=any(image.bands_are_pages for image in seen),
            channel_names=names.pop() if len(names) == 1 and len(seen[0].channel_names) == channels else (),
        )

    def to_dict(self) -> dict[str, Any]:
        profile = {key: list(values) for key, values in asdict(self.profile).items()}
        bands = None if self.bands is None else list(self.bands)
        return asdict(self) | {"bands": bands, "profile": profile, "channel_names": list(self.channel_names)}

    @classmethod
    def from_dict(cls, stored: Any) -> "ValueMapping":
        try:
            parts = [tuple(map(float, stored["profile"][key])) for key in ("below", "span", "noise")]
            bands = None if stored["bands"] is None else _plain(stored["bands"])
            mapping = cls(
                int(stored["channels"]),
                bands,
                bool(stored["eight_bit"]),
                Profile(*parts),
                stored.get("bands_are_pages", True),
                tuple(map(str, stored.get("channel_names", ()))),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise EquisvmError("the mapping of image values is damaged") from error
        complete = all(len(part) == mapping.channels and all(map(math.isfinite, part)) for part in parts)
        if not (complete and 0 < mapping.channels <= limits.CHANNELS and min(mapping.profile.span) > 0):
            raise EquisvmError("the mapping of image values is damaged")
        return mapping

    def axes_of(self, image: Image) -> Image:
        """The image with its pages as channels, where the model's bands, or their number, make them so."""
        if self.bands is not None:
            return image.with_pages_as_bands(self.bands, self.bands_are_pages)
        stacked = image.with_pages_as_bands([self.channels], past_the_channels=False)
        return stacked if 1 < stacked.series[0].channels == self.channels else image

    def raster_of(self, image: Image, plane: Plane | None = None) -> Raster:
        """With the bands that the model takes. An image that lacks them is refused."""
        raster = self._open_bands(image, plane)
        if raster.channels != self.channels and {raster.channels, self.channels} != {1, 3}:
            raise EquisvmError(
                f"{raster.name} has {_described(raster)}, but the model was trained on images with "
                f"{_bands(self.channels)}. Name the bands to search with detect --bands, or train with "
                "--bands on those that all share."
            )
        if (
            self.channels == 1
            and raster.channels == 3
            and raster.series.channel_names
            and not raster.series.is_rgb
        ):
            raise EquisvmError(
                f"{raster.name} has {_described(raster)}, and the model learned from one. Name it with "
                f"--bands."
            )
        return raster

    def open(self, image: ImageLike, plane: Plane | None = None) -> "View":
        """A plane as the detector takes it. One of another kind is adapted, or refused with the reason."""
        raster = self.raster_of(self.axes_of(open_image(image)), plane)
        notes = [self._channel_note(raster)]
        series = raster.series
        if (
            self.bands is None
            and series.is_rgb
            and raster.channels < series.channels - (series.alpha is not None)
        ):
            notes.append("only red, green and blue are used, since the model learned from no other band")
        if raster.dtype == np.uint8:
            if not self.eight_bit:
                notes.append("8-bit values are used as they are, though the model learned from deeper ones")
            return View(raster, self.channels, None, _joined(notes))
        if self.eight_bit:
            notes.append(f"{raster.dtype} values are scaled to the 8 bits that the model learned from")
        levels = _levels(raster, self.channels)
        return View(raster, self.channels, self._range(levels), _joined(notes))

    def _open_bands(self, image: Image, plane: Plane | None) -> Raster:
        if self.bands is None:
            return open_raster(image, self._usual_bands(image, plane or image.planes[0]), plane)
        try:
            return open_raster(image, self.bands, plane)
        except EquisvmError as error:
            # The bands may have been taken out already, as when one channel of a stack is saved alone.
            series = image.series[(plane or image.planes[0]).series]
            is_another = series.channel_names and isinstance(self.bands[0], str)
            if series.channels - (series.alpha is not None) == len(self.bands) and not is_another:
                return open_raster(image, None, plane)
            bands = ",".join(map(str, self.bands))
            raise EquisvmError(f"{error} The model was trained with --bands {bands}.") from error

    def _usual_bands(self, image: Image, plane: Plane) -> Bands | None:
        """For a model that learned from all the bands of its images."""
        series = image.series[plane.series]
        if image.named_band and self.channels == 1:
            return [image.named_band]
        if self.channel_names and set(self.channel_names) <= set(series.channel_names):
            return self.channel_names
        return [1, 2, 3] if series.is_rgb and self.channels in (1, 3) else None

    def _channel_note(self, raster: Raster) -> str | None:
        if raster.channels == self.channels:
            return None
        if self.channels == 3:
            return "it is grey and the model learned from colour, so it may find less"
        is_grey = raster.dtype == np.uint8 and _is_grey(stretch.sample_patches(raster))
        return None if is_grey else "colour is turned to grey, since the model learned from grey images"

    def _range(self, levels: Levels | None) -> "_Range":
        if levels is None:
            return _Range(np.zeros(self.channels), np.ones(self.channels), np.zeros(self.channels))
        full_scale = _full_scale(levels) if self.eight_bit else None
        if full_scale is not None:
            return _Range(np.zeros(self.channels), np.full(self.channels, full_scale), levels.median)
        return _Range(*self.profile.black_and_white(levels), levels.median)


@dataclass(frozen=True)
class _Range:
    black: np.ndarray
    white: np.ndarray
    fill: np.ndarray
    """Stands in for invalid pixels, whose stored values would make a sharp edge."""


@dataclass(frozen=True)
class View:
    """A raster in 8 bits. Every window is mapped alike, and the same file always gives the same view."""

    raster: Raster
    channels: int
    range: _Range | None
    adaptation: str | None = None

    @property
    def note(self) -> str | None:
        """How the image was adapted to the model, and what reading it has shown."""
        return _joined([self.adaptation, *sorted(self.raster.remarks)])

    def read(self, window: Window | None = None, size: tuple[int, int] | None = None) -> Pixels:
        pixels, valid = self.raster.read(window, size, _DETAIL)
        pixels = _with_channels(pixels, self.channels)
        if self.range is None:
            return pixels, valid
        mapped = stretch.stretched(pixels, self.range.black, self.range.white)
        if valid is not None:
            mapped[~valid] = stretch.stretched(self.range.fill, self.range.black, self.range.white)
        return mapped, valid


@dataclass(frozen=True)
class _Seen:
    """What fitting keeps of one raster, so that its pixels can go."""

    name: str
    channels: int
    eight_bit: bool
    has_objects: bool
    profile: Profile | None
    bands_are_pages: bool
    channel_names: tuple[str, ...]

    @classmethod
    def of(cls, raster: Raster, boxes: np.ndarray | None) -> "_Seen":
        eight_bit = raster.dtype == np.uint8
        windows = [] if boxes is None else stretch.object_windows(raster, np.reshape(boxes, (-1, 4)))
        around, objects = stretch.sample_patches(raster), [raster.read(window) for window in windows]
        channels = 1 if raster.channels == 3 and _is_grey(around + objects) else raster.channels
        levels = stretch.measure(_converted(around, channels))
        names = raster.band_names if raster.series.channel_names else ()
        if levels is None:
            return cls(raster.name, channels, eight_bit, False, None, raster.image.bands_are_pages, names)
        if eight_bit:
            profile = Profile(
                tuple(levels.median.tolist()), (255.0,) * channels, tuple(levels.noise.tolist())
            )
        else:
            inside = stretch.despeckled(_converted(objects, channels))[0] if objects else None
            profile = stretch.profile_of(levels, inside)
        return cls(
            raster.name, channels, eight_bit, bool(objects), profile, raster.image.bands_are_pages, names
        )


def _common_channels(seen: list[_Seen]) -> int:
    if not seen:
        raise EquisvmError("There are no images to learn from.")
    names = {image.channels: image.name for image in seen}
    if len(names) > 1 and set(names) != {1, 3}:
        kinds = " and ".join(f"{name} has {_bands(count)}" for count, name in names.items())
        raise EquisvmError(f"The images differ: {kinds}. Choose the bands that they share with --bands.")
    return max(names)


def _levels(raster: Raster, channels: int) -> Levels | None:
    return stretch.measure(_converted(stretch.sample_patches(raster), channels))


def _converted(patches: list[Pixels], channels: int) -> list[Pixels]:
    return [(_with_channels(pixels, channels), valid) for pixels, valid in patches]


def _with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    if pixels.shape[2] == channels:
        return pixels
    if channels == 3:
        return pixels.repeat(3, axis=2)
    colour = pixels.astype(np.float32) if pixels.dtype == np.int16 else pixels
    return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)[..., None]


def _is_grey(patches: list[Pixels]) -> bool:
    for pixels, valid in patches:
        red, green, blue = cv2.split(pixels)
        tint = np.maximum(cv2.absdiff(red, green), cv2.absdiff(blue, green))
        coloured = tint > (_JPEG_TINT if pixels.dtype == np.uint8 else 0)
        if (coloured if valid is None else coloured & valid).any():
            return False
    return True


def _full_scale(levels: Levels) -> float | None:
    """The white of an ordinary picture stored as fractions, as bytes in a wider type, or in 16 bits."""
    low, high = levels.extremes[0].min(), levels.extremes[1].max()
    for white in (1.0, 255.0, 65535.0):
        if -0.05 * white <= low and high <= 1.05 * white and high - low > white / 8:
            return white
    return None


def _plain(bands: Bands) -> tuple[int | str, ...]:
    return tuple(band if isinstance(band, str) else int(band) for band in bands)


def _bands(count: int) -> str:
    return "1 band" if count == 1 else f"{count} bands"


def _described(raster: Raster) -> str:
    names = f" (the channels {', '.join(raster.band_names)})" if raster.series.channel_names else ""
    return _bands(raster.channels) + names


def _joined(notes: list[str | None]) -> str | None:
    return "; ".join(filter(None, notes)) or None
