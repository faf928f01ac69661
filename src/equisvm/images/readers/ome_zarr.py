"""OME-Zarr up to version 0.5, through zarr: one image, the series of a converted file, or a plate."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.errors import import_extra
from equisvm.images import plates
from equisvm.images.axes import CHANNEL, DEPTH, TIME, Axes, Index
from equisvm.images.scale import Calibration, in_metres, in_seconds
from equisvm.images.series import Series, distinct_names
from equisvm.images.source import File, Pixels, Window

_ROLES = {"t": TIME, "z": DEPTH, "c": CHANNEL, "time": TIME, "channel": CHANNEL}
_NOT_THE_SPECIMEN = ("label image", "macro image")


def read(path: Path, name: str) -> File:
    zarr = import_extra("zarr", "microscopy", f"Reading {name}")
    root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    stacks = [each for each in _pyramids(root) if each.series[0].name not in _NOT_THE_SPECIMEN]
    if not stacks:
        raise ValueError("it has no OME metadata, which would name its axes. Save it as OME-Zarr")
    return File(stacks)


def _metadata(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


def _pyramids(root: Any) -> Iterator["_Pyramid"]:
    stated = _metadata(root)
    if "multiscales" in stated:
        yield _Pyramid(root)
    elif "plate" in stated:
        for well in stated["plate"]["wells"]:
            group = root[well["path"]]
            for field, image in enumerate(_metadata(group)["well"]["images"], 1):
                yield _Pyramid(group[image["path"]], plates.well_name(*well["path"].split("/")), field)
    elif "bioformats2raw.layout" in stated:
        yield from (_Pyramid(root[key]) for key in takewhile(root.__contains__, map(str, count())))


class _Pyramid:
    def __init__(self, group: Any, well: str | None = None, field: int | None = None) -> None:
        stated = _metadata(group)
        multiscale = stated["multiscales"][0]
        self._arrays = [_checked(group[dataset["path"]]) for dataset in multiscale["datasets"]]
        shape = self._arrays[0].shape
        # Before version 0.4 an axis is only a name, and before 0.3 there are always these five.
        described = [
            each if isinstance(each, dict) else {"name": each} for each in multiscale.get("axes", "tczyx")
        ]
        names = [axis["type"] if axis.get("type") in _ROLES else axis["name"].lower() for axis in described]
        if names[-2:] != ["y", "x"] or len(names) != len(shape):
            raise ValueError(f"its axes are {', '.join(names)}, and the last two must be y and x")
        axes = Axes.of(zip(names[:-2], shape, strict=False), _ROLES)
        steps = np.ones(len(names))
        for owner in (multiscale["datasets"][0], multiscale):
            for transformation in owner.get("coordinateTransformations", []):
                steps *= transformation.get("scale", 1)
        step = {
            _ROLES.get(name, name): (size, axis.get("unit"))
            for name, size, axis in zip(names, steps.tolist(), described, strict=True)
        }
        width, height = (1e6 * (in_metres(*step[axis]) or 0) for axis in "xy")
        labels = [channel.get("label") for channel in stated.get("omero", {}).get("channels", [])]
        self.series = [
            Series(
                shape[:-3:-1],
                self._arrays[0].dtype.newbyteorder("="),
                axes,
                name=multiscale.get("name") or "",
                channel_names=distinct_names(labels, axes.count(CHANNEL)),
                calibration=Calibration.of(width, height, 1e-6),
                depth_step=in_metres(*step.get(DEPTH, (None, None))),
                time_step=in_seconds(*step.get(TIME, (None, None))),
                well=well,
                field=field,
                # An overview that has fewer depths too cannot stand for a plane.
                overviews=tuple(
                    each.shape[:-3:-1]
                    for each in takewhile(lambda each: each.shape[:-2] == shape[:-2], self._arrays[1:])
                ),
            )
        ]

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        bands = [self._arrays[level][*index, *window.slices] for index in indices]
        return np.dstack(bands).astype(self.series[0].dtype, copy=False), None


def _checked(array: Any) -> Any:
    """One of zarr's codecs unpickles its chunks, which would run whatever code they hold."""
    if "pickle" in str(array.metadata.to_dict() | {"attributes": None}).lower():
        raise ValueError("its chunks are pickles, which could run code, so they are not read")
    return array
