"""Which plane of a stack a label is on, from the ways in which tools number them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from equisvm.files.fields import optional_number
from equisvm.images.axes import CHANNEL, DEPTH, PAGE, TIME, Axes
from equisvm.images.image import Image
from equisvm.images.series import Plane, Series


def from_columns(image: Image, series: int, row: Mapping[str, Any]) -> Plane | None:
    """From `series`, `time` and `depth`, or else `plane`, counted from 1.

    `series` is that of the file of labels.
    """
    stated = {name: optional_number(row.get(name)) for name in ("series", "time", "depth", "plane")}
    at = {name: int(number) - 1 for name, number in stated.items() if number and number >= 1}
    if not at:
        return None
    series = at.get("series", series)
    if series >= len(image.series):
        raise ValueError(f"it is on series {series + 1}, and {image.name} has {len(image.series)}.")
    own = image.series[series]
    if "plane" in at and (len(at) == 1 or own.has_unnamed_pages):
        if at["plane"] >= len(image.planes):
            raise ValueError(f"it is on plane {at['plane'] + 1}, and {image.name} has {len(image.planes)}.")
        if len(at) == 1 or image.planes[at["plane"]].series == series:
            return image.planes[at["plane"]]
    return checked(image, Plane(series, at.get("time", 0), at.get("depth", None if own.depths > 1 else 0)))


def from_page(image: Image, series: int, page: int) -> Plane:
    """ImageJ counts the pages of a stack from 1, over its channels too."""
    axes = viewer_axes(image.series[series], with_channels=True)
    if not 1 <= page <= axes.count(axes.roles):
        raise ValueError(f"it is on slice {page}, and {image.name} has {axes.count(axes.roles)}.")
    return Plane(series, *axes.time_and_depth(np.unravel_index(page - 1, axes.sizes) if axes.sizes else ()))  # type: ignore[arg-type]


def from_slice_and_frame(image: Image, series: int, depth: int, time: int) -> Plane:
    """Both count from 1, and 0 is all. To a viewer, pages that have no name may be either."""
    own = image.series[series]
    if own.has_unnamed_pages:
        return checked(image, Plane(series, max(depth, time, 1) - 1))
    return checked(
        image, Plane(series, max(time, 1) - 1, depth - 1 if depth else None if own.depths > 1 else 0)
    )


def from_coordinates(image: Image, series: int, leading: Sequence[float]) -> Plane:
    """From those of a point before y and x, counted from 0. They are lined up with the last axes."""
    own = image.series[series]
    axes = viewer_axes(own, with_channels=len(leading) > len(viewer_axes(own, with_channels=False).sizes))
    index = [*[0] * len(axes.sizes), *map(round, leading)][len(leading) :]
    if not all(0 <= at < size for at, size in zip(index, axes.sizes, strict=True)):
        raise ValueError(f"it is on the plane {tuple(index)}, and {image.name} has the shape {axes.sizes}.")
    return Plane(series, *axes.time_and_depth(tuple(index)))


def viewer_axes(series: Series, with_channels: bool) -> Axes:
    """Those that a viewer has a slider for, in the order of the file."""
    return series.axes.only(TIME + PAGE + DEPTH + CHANNEL * with_channels)


def checked(image: Image, plane: Plane) -> Plane:
    if not image.holds(plane):
        own = image.series[plane.series]
        raise ValueError(
            f"it is at time {plane.time + 1} and depth {(plane.depth or 0) + 1}, and {image.name} has "
            f"{own.times} and {own.depths} of them."
        )
    return plane
