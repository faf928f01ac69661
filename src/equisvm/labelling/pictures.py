"""The images that the page shows. Each plane of a stack is one picture."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import shapely

from equisvm.errors import EquisvmError
from equisvm.files import limits
from equisvm.images.bands import Bands
from equisvm.images.image import Image
from equisvm.images.raster import open_header, open_raster
from equisvm.images.scale import PixelSize, parse_pixel_size
from equisvm.images.series import Plane
from equisvm.labelling.record.document import plane_id
from equisvm.labelling.record.work import File, Searched


@dataclass(frozen=True)
class Picture:
    id: str
    file_id: str
    name: str
    """The path of its file from the folder."""
    content: str
    opened: Image | None = None
    """The whole file, as the chosen bands see it."""
    plane: Plane | None = None
    """None if the file has no other."""
    width: int = 0
    height: int = 0
    learned: tuple[int, ...] = ()
    """The channels that the model learns from, counted from 1."""
    fault: str | None = None
    """Why it cannot be used."""

    @property
    def file(self) -> Image:
        assert self.opened is not None
        return self.opened

    @property
    def source(self) -> Image:
        """Narrowed to its plane."""
        return self.file.only(self.plane) if self.plane else self.file

    @property
    def title(self) -> str:
        return f"{self.name} ({self.file.title_of(self.plane)})" if self.plane else self.name

    @property
    def channels(self) -> tuple[int, ...]:
        """Those that can be shown, counted from 1."""
        series = self.file.series[self.plane.series if self.plane else 0]
        others = (band + 1 for band in range(series.channels) if band != series.alpha)
        return tuple(sorted(list(dict.fromkeys([*self.learned, *others]))[: limits.CHANNELS]))

    def pixel_size(self, stated: str | None) -> PixelSize | None:
        with suppress(EquisvmError):  # The geo extra is not there.
            return open_header(self.source).pixel_size(parse_pixel_size(stated))
        return None

    def share_in(self, areas: tuple[Sequence[float], ...]) -> float:
        return _share_in(areas, self.width, self.height) if areas else 0.0

    def is_done(self, areas: tuple[Sequence[float], ...]) -> bool:
        return self.share_in(areas) > 0.999


@lru_cache(maxsize=2**14)
def _share_in(areas: tuple[Sequence[float], ...], width: int, height: int) -> float:
    covered = shapely.union_all([shapely.box(*area) for area in areas])
    return covered.intersection(shapely.box(0, 0, width, height)).area / max(width * height, 1)


def pictures_of(file: File, entry: Image | EquisvmError, bands: Bands | None) -> Iterator[Picture]:
    named = file.id, file.name, file.content
    if isinstance(entry, EquisvmError):
        yield Picture(plane_id(file.id, 1), *named, fault=str(entry))
        return
    image = entry.with_pages_as_bands(bands)
    for plane in image.planes:
        identity, own = plane_id(file.id, entry.number_of(plane)), plane if image.is_stack else None
        try:
            raster = open_raster(image, bands, plane)
        except EquisvmError as error:
            yield Picture(identity, *named, image, own, fault=str(error))
        else:
            yield Picture(identity, *named, image, own, raster.width, raster.height, raster.bands)


def as_searched(pictures: Sequence[Picture]) -> Searched:
    """Of one file."""
    first = pictures[0]
    return Searched(id=first.file_id, name=first.name, content=first.content, planes=len(first.file.planes))


def natural(name: str) -> list[int | str]:
    """A key under which 2 comes before 10."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
