"""An opened image: the one description of a file that everything else is handed."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.images import exif, readers
from equisvm.images.axes import CHANNEL, DEPTH, PAGE, TIME
from equisvm.images.bands import Bands
from equisvm.images.georeference import Georeference, read_georeference
from equisvm.images.series import Plane, Series
from equisvm.images.sidecars import is_placed_by_sidecar
from equisvm.images.source import File

PLACE_COLUMNS = {"plane": int, "series": int, "series_name": str, "time": int, "depth": int}
PLACE_COLUMNS |= {"well": str, "field": int}
"""What outputs say of where in a file, or on a plate, an object is."""


@dataclass(frozen=True)
class Image:
    """It holds no pixels and no open file. So it is cheap to keep, and can be sent to another process."""

    path: Path | None
    """As it was given. An array has none."""
    series: tuple[Series, ...]
    files: tuple[Path, ...] = ()
    """The absolute paths of all that it is read from. The first stands for them all."""
    identity: str = ""
    """Differs for another file, and for the same file once it has changed."""
    gps: exif.Position | None = None
    has_geo_tags: bool = False
    notes: tuple[str, ...] = ()
    """What opening it has shown that the user should know."""
    named_band: int | None = None
    """Where each channel has a file, the band of the one that was named."""
    named_plane: Plane | None = None
    """Where each plane has files of its own, that of the one that was named."""
    is_projected: bool = False
    bands_are_pages: bool = False
    """Whether its pages are counted as bands, although the file does not call them channels."""
    shown: Plane | None = None
    """The one plane that it is narrowed to."""
    location: Path | None = None
    """`path` made absolute, for a process with another working folder."""
    array: np.ndarray | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        return "the image" if self.path is None else str(self.path)

    @cached_property
    def planes(self) -> tuple[Plane, ...]:
        """Series by series, then time by time, then depth by depth."""
        return (self.shown,) if self.shown else tuple(self._numbers[self.is_projected])

    @cached_property
    def projections(self) -> tuple[Plane, ...]:
        """For each series and time, all its depths together."""
        return tuple(self._numbers[True])

    @property
    def is_stack(self) -> bool:
        return len(self.planes) > 1

    def only(self, plane: Plane) -> "Image":
        """One plane, which then passes for an image wherever one is taken."""
        return replace(self, shown=plane)

    def projected(self) -> "Image":
        """With the greatest value over the depths for each plane.

        Pages that have no name are taken for depths.
        """
        series = tuple(replace(each, axes=each.axes.renamed(PAGE, DEPTH)) for each in self.series)
        return replace(self, series=series, is_projected=True)

    def inverted(self) -> "Image":
        """The other way round, where the file says that 0 is white."""
        series = (replace(each, is_inverted=each.is_inverted != each.white_is_zero) for each in self.series)
        return replace(self, series=tuple(series))

    def with_pages_as_bands(self, bands: Bands | None, past_the_channels: bool = True) -> "Image":
        """As bands that are given by number see it: pages that the file does not name are channels.

        With `past_the_channels`, a number that no channel has counts on through named times and depths too.
        """
        if not bands or self.shown or any(isinstance(band, str) for band in bands):
            return self
        highest = max(map(int, bands))

        def seen(series: Series) -> Series:
            if series.channels >= max(highest, 2):
                return series
            axes = series.axes.renamed(PAGE, CHANNEL)
            if past_the_channels and highest > replace(series, axes=axes).channels:
                axes = axes.renamed(TIME + DEPTH, CHANNEL)
            if (as_bands := replace(series, axes=axes)).channels == series.channels:
                return series
            return replace(as_bands, channel_names=(), alpha=None, nodata=series.nodata[:1], is_rgb=False)

        series = tuple(map(seen, self.series))
        return self if series == self.series else replace(self, series=series, bands_are_pages=True)

    def number_of(self, plane: Plane) -> int:
        """From 1, among the planes of the file, or among their projections."""
        return self._numbers[plane.depth is None][plane]

    def columns_of(self, plane: Plane | None) -> dict[str, int | str]:
        """Those of `PLACE_COLUMNS` that tell this plane from the others, counted from 1."""
        columns: dict[str, int | str | None] = {}
        series = self.series[plane.series if plane else 0]
        if plane is not None:
            if len(self._numbers[plane.depth is None]) > 1:
                columns["plane"] = self.number_of(plane)
            if len(self.series) > 1:
                columns |= {"series": plane.series + 1, "series_name": series.name or None}
            if series.times > 1 and not series.has_unnamed_pages:
                columns["time"] = plane.time + 1
            if series.depths > 1 and plane.depth is not None:
                columns["depth"] = plane.depth + 1
        if plane is not None or len(self.series) == 1:
            columns |= {"well": series.well, "field": series.field}
        return {name: value for name, value in columns.items() if value is not None}

    def title_of(self, plane: Plane | None) -> str:
        """Such as "series 2, time 5". It is empty for the only plane."""
        columns = self.columns_of(plane)
        axes: list[str] = [axis for axis in ("series", "time", "depth") if axis in columns]
        if plane and self.series[plane.series].has_unnamed_pages:
            axes.append("plane")
        return ", ".join(f"{axis} {columns[axis]}" for axis in axes)

    def holds(self, plane: Plane) -> bool:
        return plane in self._numbers[plane.depth is None]

    @cached_property
    def _numbers(self) -> dict[bool, dict[Plane, int]]:
        """Of the planes, and under True of the projections."""
        planes = [
            Plane(index, time, depth)
            for index, series in enumerate(self.series)
            for time, depth in np.ndindex(series.times, series.depths)
        ]
        projections = [plane.all_depths for plane in planes if plane.depth == 0]
        return {
            is_projected: {plane: number for number, plane in enumerate(own, 1)}
            for is_projected, own in ((False, planes), (True, projections))
        }

    @cached_property
    def is_georeferenced(self) -> bool:
        return self.has_geo_tags or (self.location is not None and is_placed_by_sidecar(self.location))

    @cached_property
    def georeference(self) -> Georeference | None:
        """Only a georeferenced file needs the geo extra for this."""
        if self.location is None or not self.is_georeferenced:
            return None
        place, first = read_georeference(archives.on_disk(self.location), self.name), self.series[0]
        # GDAL places the pixels as they are stored.
        return place and place.seen_through(exif.to_stored(first.width, first.height, first.orientation))

    def file(self) -> File:
        """What gives its pixels. It is opened again only if it is no longer among the latest."""
        if self.location is None:
            assert self.array is not None
            return readers.of_array(self.array)
        return readers.reopened(self.location, self.identity, self.name)

    def check_unchanged(self) -> None:
        """Raises the fault of an image that is no longer the one that was opened."""
        try:
            is_same = not self.files or readers.identity_of(self.files) == self.identity
        except OSError:
            raise EquisvmError(f"{self.name} was deleted or moved during the search.") from None
        if not is_same:
            raise EquisvmError(f"{self.name} was replaced during the search.")

    def __getstate__(self) -> dict[str, object]:
        """The lists of planes are quicker to make again than to send."""
        return {key: value for key, value in vars(self).items() if key not in _DERIVED}


_DERIVED = ("planes", "projections", "_numbers")
ImageLike = str | os.PathLike[str] | np.ndarray | Image


def open_image(image: ImageLike) -> Image:
    """Open a file or an array, decoding no pixels. A file that is cut off or too large is refused here."""
    if isinstance(image, Image):
        return image
    if not isinstance(image, str | os.PathLike):
        array = np.asanyarray(image)
        return Image(None, readers.of_array(array).series, identity=uuid4().hex, array=array)
    path = Path(image)
    file, identity = readers.opened(path)
    return Image(
        path,
        file.series,
        file.paths,
        identity,
        file.gps,
        file.has_geo_tags,
        tuple(file.notes),
        file.named_band,
        file.named_plane,
        location=path.absolute(),
    )
