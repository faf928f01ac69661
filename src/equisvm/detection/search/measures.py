"""The size, the shape and the brightness of each detection, from its outline and the image's own values."""

import cv2
import numpy as np

from equisvm import boxes
from equisvm.detection.detections import Detections
from equisvm.detection.geometry.similarities import centres
from equisvm.io import outlines
from equisvm.io.images.raster import Raster, Window
from equisvm.io.images.scale import Units

_BLOCK = 1024
_CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)
_LENGTHS = ("perimeter", "major_axis", "minor_axis")


def measure(found: Detections, raster: Raster, metres_per_pixel: float | None) -> dict[str, np.ndarray]:
    """Without an outline, an object is taken for the ellipse in its box."""
    shapes = list(found.outlines) if found.outlines is not None else _ellipses(found)
    area, perimeter, major, minor = np.reshape([_geometry(shape) for shape in shapes], (-1, 4)).T
    measures = {"area": area, "perimeter": perimeter, "major_axis": major, "minor_axis": minor}
    measures["roundness"] = np.minimum(4 * area / (np.pi * major**2), 1)
    if metres_per_pixel is not None:
        units = Units.of(metres_per_pixel)
        side = metres_per_pixel / units.metres
        measures[f"area_{units.length}2"] = area * side**2
        measures |= {f"{name}_{units.length}": measures[name] * side for name in _LENGTHS}
    means, totals = _values(shapes, centres(found.xyxy), raster)
    for band, name in enumerate(raster.band_names):
        measures |= {f"mean_{name}": means[:, band], f"total_{name}": totals[:, band]}
    return measures


def _ellipses(found: Detections) -> list[np.ndarray]:
    x, y, length, width, degrees = (
        boxes.as_oriented(found.xyxy) if found.oriented is None else found.oriented
    ).T[..., None]
    rings = (
        x
        + 1j * y
        + (_CIRCLE.real * length + 1j * _CIRCLE.imag * width) / 2 * np.exp(1j * np.radians(degrees))
    )
    return list(np.stack([rings.real, rings.imag], axis=-1))


def _geometry(outline: np.ndarray) -> tuple[float, float, float, float]:
    """The axes are those of the ellipse with the same second moments, as in scikit-image."""
    centred = (outline - outline.mean(axis=0)).astype(np.float32)
    moments = cv2.moments(centred)
    area = max(moments["m00"], 1e-9)
    mean, half = (
        (moments["mu20"] + moments["mu02"]) / 2,
        np.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]),
    )
    major, minor = (4 * max((mean + sign * half) / area, 1e-12) ** 0.5 for sign in (1, -1))
    return area, cv2.arcLength(centred, closed=True), major, minor


def _values(shapes: list[np.ndarray], middles: np.ndarray, raster: Raster) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the total of each band over the pixels whose centres lie inside. Nodata is left out."""
    means, totals = np.full((2, len(shapes), raster.channels), np.nan)
    blocks = (middles // _BLOCK).astype(np.int64) @ [1, 1 << 32]
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        masks = [outlines.filled(shapes[row], raster.width, raster.height) for row in rows]
        corners = np.array([(w.left, w.top, w.left + w.width, w.top + w.height) for w, _ in masks])
        low, high = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
        pixels, valid = raster.read(Window(*low, *(high - low)))
        for row, (window, inside) in zip(rows, masks, strict=True):
            place = window._replace(left=window.left - low[0], top=window.top - low[1]).slices
            if len(own := pixels[place][inside if valid is None else inside & valid[place]]):
                totals[row] = own.sum(axis=0, dtype=float)
                means[row] = totals[row] / len(own)
    return means, totals
