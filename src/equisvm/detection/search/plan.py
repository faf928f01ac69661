"""How one image is to be searched. It takes the image's header alone."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from equisvm.detection import config
from equisvm.detection.data.annotated import Source
from equisvm.detection.geometry import coverage, tiles
from equisvm.detection.model import Model
from equisvm.errors import EquisvmError
from equisvm.io import archives
from equisvm.io.images.raster import Plane, Raster, open_raster
from equisvm.io.images.scale import ObjectSize, are_comparable, metres_per_pixel, zoom_between
from equisvm.io.images.values import ValueMapping
from equisvm.io.regions import Region, Regions

LEAST_CANDIDATE = 0.05
"""The score from which weak candidates are kept, to guide an audit."""
_SHORTEST_OBJECT = 4.0
_WIDEST_ZOOM = 16.0
_GONE = "no file"


@dataclass(frozen=True)
class Request:
    """What the user asks of a search."""

    threshold: float = 0.5
    object_size: ObjectSize | None = None
    regions: Regions | None = None
    metres_per_pixel: float | None = None
    planes: str | None = "each"
    """What becomes of a stack: "each" plane is searched, or their "max", or with None it is refused."""
    measure: bool = False

    def __post_init__(self) -> None:
        check_threshold(self.threshold)


@dataclass(frozen=True, eq=False)
class Plan:
    source: Source
    name: str
    identity: str
    """Differs for another file, and for the same file once it has changed."""
    width: int
    height: int
    zoom: float
    """What brings the image's objects to the size that the model knows."""
    tiles: list[tiles.Tile]
    regions: list[Region] | None
    metres_per_pixel: float | None
    planes: list[Plane]

    @property
    def units(self) -> list["Unit"]:
        return [(plane, tile) for plane in self.planes for tile in self.tiles]


Unit = tuple[Plane, tiles.Tile]
"""The work of a thread or a worker."""


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise EquisvmError(f"the threshold is a score from 0 to 1, not {threshold:g}.")


def plan_search(model: Model, source: Source, request: Request) -> Plan:
    identity = _identity(source)
    raster = open_raster(source, bands=(1,))
    is_needed = (
        request.measure or request.object_size or model.metres_per_pixel or not raster.is_georeferenced
    )
    try:
        scale = metres_per_pixel(raster, request.metres_per_pixel)
    except EquisvmError:  # The geo extra is not there.
        if is_needed:
            raise
        scale = None
    zoom = _zoom(model, raster, request.object_size, scale)
    margin = max(each.reach + seam_slack(each.typical_length) for each in model.finders)
    side = max(config.TILE, 4 * margin)
    layout = tiles.cut_into_tiles(
        raster.width, raster.height, math.ceil(side / zoom), math.ceil(margin / zoom)
    )
    regions = request.regions.on(raster) if request.regions else None
    wanted = list(compress(layout, coverage.touching(regions, layout)))
    planes = _planes(model.values, raster, request.planes)
    return Plan(
        source,
        raster.name,
        identity,
        raster.width,
        raster.height,
        zoom,
        wanted,
        regions,
        scale,
        planes,
    )


def _planes(values: ValueMapping, raster: Raster, wanted: str | None) -> list[Plane]:
    """Bands that chose among the pages of a stack go on doing so."""
    numbers = [band for band in values.bands or () if isinstance(band, int)]
    are_pages = bool(numbers) and (values.bands_are_pages or max(numbers) > raster.bands_a_plane)
    if wanted == "max" and raster.planes > 1:
        return ["max"]
    return [None] if raster.planes == 1 or are_pages or wanted is None else list(range(raster.planes))


def seam_slack(length: float) -> float:
    """How far past its core a tile still reports an object.

    Two tiles place an object a little differently, so each might leave it to the other.
    """
    return length / 3


def _identity(source: Source) -> str:
    if not isinstance(source, Path):
        return "an array"
    try:
        return " ".join(map(str, archives.identity(source)))
    except OSError:
        return _GONE


def change_of(source: Source, identity: str) -> EquisvmError | None:
    """The fault of an image that is no longer the one that was planned."""
    if (now := _identity(source)) == identity:
        return None
    what = "deleted or moved" if now == _GONE else "replaced"
    return EquisvmError(f"{source} was {what} during the search.")


@contextmanager
def unchanged(source: Source, identity: str) -> Iterator[None]:
    """An image that changes under its reader can cause any error. The change is then the one to name."""
    try:
        yield
    except Exception as error:
        if fault := change_of(source, identity):
            raise fault from error
        raise


def _zoom(model: Model, raster: Raster, size: ObjectSize | None, scale: float | None) -> float:
    if size:
        zoom = zoom_between(model.typical_length, size.pixels_at(scale, raster.name))
    elif are_comparable(scale, model.metres_per_pixel):
        zoom = zoom_between(scale, model.metres_per_pixel)
    else:
        zoom = 1.0
    length = model.typical_length / zoom
    if zoom > _WIDEST_ZOOM or (zoom > 1 and length < _SHORTEST_OBJECT):
        raise EquisvmError(
            f"{raster.name}: objects would be {length:.2g} pixels long, too small for a model that learned "
            f"them at {model.typical_length:.0f}. If they are longer, say so with --object-size."
        )
    return zoom
