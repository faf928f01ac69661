"""The size, the shape and the brightness of each detection, from its outline and the image's own values."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from equisvm import boxes
from equisvm.detection.detections import Detections
from equisvm.detection.search.patches import patches_of, windows_around
from equisvm.detection.search.plan import Plan
from equisvm.files import limits
from equisvm.files.fields import IS_CUT
from equisvm.images.raster import Raster
from equisvm.images.scale import Units
from equisvm.images.series import Plane
from equisvm.images.values import ValueMapping
from equisvm.io import outlines

_CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)
_SIZES = ("area", "perimeter", "major_axis", "minor_axis")
_TOUCH = 1.5
"""In the model's pixels. An outline may stop so far short of the edge that cuts its object."""


def measure(found: Detections, plan: Plan, plane: Plane, values: ValueMapping) -> dict[str, np.ndarray]:
    """Without an outline, an object is taken for the ellipse in its box."""
    shapes = list(found.outlines) if found.outlines is not None else _ellipses(found)
    measures = _sizes(shapes, (1, 1))
    true = measures
    if plan.pixel_size is not None:
        units = Units.of(plan.pixel_size.side)
        true = _sizes(shapes, np.divide(plan.pixel_size, units.metres))
    measures["roundness"] = np.minimum(4 * true["area"] / (np.pi * true["major_axis"] ** 2), 1)
    if plan.pixel_size is not None:
        measures |= {f"{name}_{units.length}{'2' * (name == 'area')}": true[name] for name in _SIZES}
    raster = _every_band(plan, plane, values)
    means, totals, measures[IS_CUT] = _values(shapes, raster, _TOUCH / min(plan.zoom, 1))
    for band, name in enumerate(raster.band_names):
        measures |= {f"mean_{name}": means[:, band], f"total_{name}": totals[:, band]}
    series = plan.series
    if series.depths > 1 and series.depth_step and plane.depth is not None:
        measures["depth_um"] = np.full(len(found), plane.depth * series.depth_step * 1e6)
    if series.times > 1 and series.time_step:
        measures["time_s"] = np.full(len(found), plane.time * series.time_step)
    return measures


def _every_band(plan: Plan, plane: Plane, values: ValueMapping) -> Raster:
    """Whichever were searched, unless there are too many."""
    if plan.series.channels > limits.CHANNELS:
        return Raster(plan.image, plane, values.raster_of(plan.image, plane).bands, as_stored=True)
    transparency = Raster(plan.image, plane, None).transparency
    bands = [band + 1 for band in range(plan.series.channels) if band != transparency]
    return Raster(plan.image, plane, bands, as_stored=True)


def _sizes(shapes: list[np.ndarray], pixel: ArrayLike) -> dict[str, np.ndarray]:
    """For pixels of this width and height."""
    columns = np.reshape([_geometry(shape * pixel) for shape in shapes], (-1, 4)).T
    return dict(zip(_SIZES, columns, strict=True))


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


def _values(shapes: list[np.ndarray], raster: Raster, touch: float) -> tuple[np.ndarray, ...]:
    """The mean and the total of each band over the pixels whose centres lie inside, and whether it is cut.

    An object is cut if it comes within `touch` pixels of the frame, or of a place with no data.
    """
    means, totals = np.full((2, len(shapes), raster.channels), np.nan)
    xyxy = np.reshape([boxes.enclosing(shape) for shape in shapes], (-1, 4))
    is_cut = np.hstack([xyxy[:, :2], (raster.width, raster.height) - xyxy[:, 2:]]).min(axis=1) < touch
    windows, reach = windows_around(xyxy, raster, touch), np.ones((2 * round(touch) + 1,) * 2, np.uint8)
    for row, pixels, valid in patches_of(raster, windows):
        window = windows[row]
        part, filled = outlines.filled(shapes[row] - window[:2], window.width, window.height)
        inside = np.zeros(pixels.shape[:2], bool)
        inside[part.slices] = filled
        if valid is not None:
            is_cut[row] |= cv2.dilate(inside.astype(np.uint8), reach)[~valid].any()
            inside &= valid
        if inside.any():
            totals[row] = pixels[inside].sum(axis=0, dtype=float)
            means[row] = totals[row] / inside.sum()
    return means, totals, is_cut
