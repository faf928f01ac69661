"""How each series of an image is to be searched. It takes the image's header alone."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress, groupby

from equisvm.detection import config
from equisvm.detection.geometry import coverage, tiles
from equisvm.detection.model import Model
from equisvm.errors import EquisvmError
from equisvm.images.image import Image
from equisvm.images.raster import Raster
from equisvm.images.scale import ObjectSize, PixelSize, are_comparable, zoom_between
from equisvm.images.series import Plane, Series
from equisvm.io.regions import Region, Regions

LEAST_CANDIDATE = 0.05
"""The score from which weak candidates are kept, to guide an audit."""
_SHORTEST_OBJECT = 4.0
_WIDEST_ZOOM = 16.0
_MOST_CHANNELS = 8
"""A file with more unnamed pages than this is more likely a film or a z-stack."""


@dataclass(frozen=True)
class Request:
    """What the user asks of a search."""

    threshold: float = 0.5
    object_size: ObjectSize | None = None
    regions: Regions | None = None
    metres_per_pixel: float | None = None
    depths: str = "join"
    """An object counts once if depths "join", or on "each" that shows it. With "max" they are projected."""
    measure: bool = False

    def __post_init__(self) -> None:
        check_threshold(self.threshold)


@dataclass(frozen=True, eq=False)
class Plan:
    """Of one series. It holds no pixels and no open file, so it can be sent to another process."""

    image: Image
    planes: list[Plane]
    pixel_size: PixelSize | None
    regions: list[Region] | None
    zoom: float
    """What brings the image's objects to the size that the model knows."""
    is_zoom_known: bool
    """Whether a scale or an object size says so. Otherwise it is 1, until a search finds a better one."""
    tiles: list[tiles.Tile]

    @property
    def series(self) -> Series:
        return self.image.series[self.planes[0].series]

    @property
    def name(self) -> str:
        number = self.planes[0].series + 1
        return self.image.name if len(self.image.series) == 1 else f"{self.image.name} (series {number})"

    @property
    def aspect(self) -> float:
        return self.pixel_size.aspect if self.pixel_size else 1.0

    @property
    def units(self) -> list["Unit"]:
        return [(plane, tile) for plane in self.planes for tile in self.tiles]

    def at_zoom(self, model: Model, zoom: float) -> "Plan":
        margin = max(each.reach + seam_slack(each.typical_length) for each in model.finders)
        side = max(config.TILE, 4 * margin)
        layout = tiles.cut_into_tiles(
            self.series.width,
            self.series.height,
            math.ceil(side / zoom),
            math.ceil(margin / zoom),
            self.aspect,
        )
        return replace(self, zoom=zoom, tiles=list(compress(layout, coverage.touching(self.regions, layout))))


Unit = tuple[Plane, tiles.Tile]
"""The work of a thread or a worker."""


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise EquisvmError(f"the threshold is a score from 0 to 1, not {threshold:g}.")


def plan_search(model: Model, image: Image, request: Request, notes: list[str]) -> list[Plan]:
    """A plan for each series that the model can take. `notes` gets what the user should know of the image."""
    image = model.values.axes_of(image.projected() if request.depths == "max" else image)
    plans, faults = [], []
    for _, group in groupby(image.planes, key=lambda plane: plane.series):
        planes = list(group)
        try:
            raster = model.values.raster_of(image, planes[0])
        except EquisvmError as fault:
            faults.append(fault)
        else:
            plans.append(_plan(model, raster, planes, request))
            notes += _doubts(plans[-1], model, request)
    if not plans:
        raise faults[0]
    notes += [*image.notes, *(f"a series is left out: {str(fault).removesuffix('.')}" for fault in faults)]
    return plans


def _plan(model: Model, raster: Raster, planes: list[Plane], request: Request) -> Plan:
    try:
        pixel_size = raster.pixel_size(request.metres_per_pixel)
    except EquisvmError:  # The geo extra is not there.
        if request.measure or request.object_size or model.metres_per_pixel:
            raise
        pixel_size = None
    zoom = _known_zoom(model, raster.name, request.object_size, pixel_size and pixel_size.side)
    regions = request.regions.on(raster) if request.regions else None
    return Plan(raster.image, planes, pixel_size, regions, 1.0, zoom is not None, []).at_zoom(
        model, zoom or 1.0
    )


def _doubts(plan: Plan, model: Model, request: Request) -> Iterator[str]:
    series = plan.series
    if series.has_unnamed_pages and plan.image.is_stack:
        yield (
            "the file does not say what its pages are, so each is searched and counted. If they are "
            "channels, "
            "choose with --bands. If they are depths, give --project max"
        )
    if plan.image.bands_are_pages and model.values.bands and series.channels > _MOST_CHANNELS:
        yield f"--bands chooses among its {series.channels} pages, and the others are not searched"
    if request.depths == "join" and series.depths > 1 and len(plan.planes) > 1 and not series.depth_step:
        yield (
            "its slices are taken for depths, though it states no step between them, so an object that "
            "neighbouring ones show counts once. If they are times, give --each-depth"
        )
    if request.depths == "max" and series.depths == 1 and series.times > 1:
        yield "it has no depths to project, and times are never merged, so each is counted"
    if plan.pixel_size and model.metres_per_pixel and not plan.is_zoom_known:
        yield (
            f"its pixel size of {plan.pixel_size.side:.3g} m is nothing like that of training, so it is not "
            "rescaled by it. If that size is wrong, give --pixel-size"
        )


def seam_slack(length: float) -> float:
    """How far past its core a tile still reports an object.

    Two tiles place an object a little differently, so each might leave it to the other.
    """
    return length / 3


@contextmanager
def unchanged(image: Image) -> Iterator[None]:
    """An image that changes under its reader can cause any error. The change is then the one to name."""
    try:
        yield
    except Exception:
        image.check_unchanged()
        raise


def _known_zoom(model: Model, name: str, size: ObjectSize | None, scale: float | None) -> float | None:
    if size:
        zoom = zoom_between(model.typical_length, size.pixels_at(scale, name))
    elif are_comparable(scale, model.metres_per_pixel):
        zoom = zoom_between(scale, model.metres_per_pixel)
    else:
        return None
    length = model.typical_length / zoom
    if zoom > _WIDEST_ZOOM or (zoom > 1 and length < _SHORTEST_OBJECT):
        raise EquisvmError(
            f"{name}: by its pixel size or --object-size, objects would be {length:.2g} pixels long, too "
            f"small "
            f"for a model that learned them at {model.typical_length:.0f}. If they are longer, say so with "
            "--object-size or --pixel-size."
        )
    return zoom
