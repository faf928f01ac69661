"""Where the pixels of a raster lie on the earth."""

import math
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError, import_extra
from equisvm.images.scale import PixelSize

LONGITUDE_LATITUDE = "OGC:CRS84"
_EARTH_RADIUS = 6_378_137


@dataclass(frozen=True)
class Georeference:
    transform: tuple[float, ...]
    """a, b, c, d, e, f: the corner of a pixel lies at (a·x + b·y + c, d·x + e·y + f)."""
    crs: str | None
    """The coordinate system as WKT. A world file alone does not say which it is."""
    centre: tuple[float, float]
    """The middle of the raster, in pixels."""

    def to_map(self, points: ArrayLike, crs: str | None = None) -> np.ndarray:
        """Pixels (k, 2) as easting and northing, or longitude and latitude, in `crs` or the raster's own."""
        matrix = np.reshape(self.transform, (2, 3))
        return reprojected(np.reshape(points, (-1, 2)) @ matrix[:, :2].T + matrix[:, 2], self.crs, crs)

    def to_pixels(self, points: ArrayLike, crs: str | None = None) -> np.ndarray:
        """The inverse of `to_map`."""
        matrix = np.reshape(self.transform, (2, 3))
        own = reprojected(np.reshape(points, (-1, 2)), crs, self.crs)
        if self._ellipsoid and self._system.is_geographic:
            # A raster may count longitudes to 360, or lie across the place where they jump.
            middle = self.to_map(self.centre)[0, 0]
            own = own - np.outer(360 * np.round((own[:, 0] - middle) / 360), (1, 0))
        return (own - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T

    def seen_through(self, to_own: np.ndarray) -> "Georeference":
        """For pixels that the matrix (3, 3) takes to this one's."""
        x, y, _ = np.linalg.solve(to_own, [*self.centre, 1]).tolist()
        return Georeference(
            tuple((np.reshape(self.transform, (2, 3)) @ to_own).ravel().tolist()), self.crs, (x, y)
        )

    @cached_property
    def _system(self) -> Any:
        return _rasterio().crs.CRS.from_user_input(self.crs)

    @cached_property
    def _ellipsoid(self) -> tuple[float, float] | None:
        """Its radius and inverse flattening. A site's own grid has none."""
        stated = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([\d.]+),([\d.]+)', self.crs or "")
        return (float(stated[1]), float(stated[2])) if stated else None

    @property
    def is_on_earth(self) -> bool:
        """A site's own grid, another planet or an unknown system cannot be related to any other."""
        return self._ellipsoid is not None and abs(self._ellipsoid[0] / _EARTH_RADIUS - 1) < 0.01

    @cached_property
    def pixel_size(self) -> PixelSize | None:
        """On the ground, at the centre.

        It is measured on its own ellipsoid, since a unit of the map is not a metre in degrees, in feet, or
        away from the equator in Web Mercator.
        """
        if self._ellipsoid is None:
            return None
        radius, inverse = self._ellipsoid
        centred = f"+proj=geocent +a={radius} +b={radius * (1 - 1 / inverse) if inverse else radius}"
        x, y = self.to_map(np.add(self.centre, [[0, 0], [1, 0], [0, 1]])).T
        try:
            places = np.transpose(_transform(self.crs, centred, x, y, np.zeros(3)))
        except EquisvmError:
            return None
        width, height = np.linalg.norm(places[1:] - places[0], axis=1).tolist()
        return PixelSize(width, height) if 0 < width * height < math.inf else None


def read_georeference(path: Path, name: str) -> Georeference | None:
    rasterio = import_extra("rasterio", "geo", f"Reading where {name} lies on the map")
    try:
        # GDAL would take a relative name such as zip:a.tif for an address.
        with warnings.catch_warnings(action="ignore"), rasterio.open(path.absolute()) as file:
            transform, crs, centre = file.transform, file.crs, (file.width / 2, file.height / 2)
        projection_file = path.with_suffix(".prj")
        if not crs and projection_file.is_file():
            crs = rasterio.crs.CRS.from_user_input(projection_file.read_text(encoding="utf-8-sig"))
    except (rasterio.errors.RasterioError, ValueError) as error:
        raise EquisvmError(f"{name}: its georeference cannot be read: {error}") from error
    if transform.is_identity or not 0 < abs(transform.determinant) < math.inf:
        return None
    return Georeference(tuple(transform)[:6], crs.to_wkt() if crs else None, centre)


def reprojected(points: np.ndarray, crs: str | None, target: str | None) -> np.ndarray:
    """Points (k, 2) in another system. Where either is unknown they are taken to be the same."""
    if crs is None or target is None or crs == target or len(points) == 0:
        return points
    return np.transpose(_transform(crs, target, points[:, 0], points[:, 1]))


def _transform(crs: str | None, target: str, *coordinates: np.ndarray) -> Any:
    warp = import_extra("rasterio.warp", "geo", "Reprojecting")
    try:
        with _rasterio().Env():
            return warp.transform(crs, target, *coordinates)
    except Exception as error:  # The classes of PROJ's errors are private to rasterio.
        cause = " ".join(str(error).split())[:200]
        raise EquisvmError(f"the coordinates cannot be reprojected: {cause}") from error


def _rasterio() -> Any:
    return import_extra("rasterio", "geo", "A georeferenced raster")
