"""Leica's LIF, through liffile.

Each image of the project is a series, and so is each tile that is not merged.
"""

import logging
import threading
import weakref
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.errors import import_extra
from equisvm.files import archives
from equisvm.images import source
from equisvm.images.axes import CHANNEL, DEPTH, POSITION, SAMPLE, TIME, Axes, Index
from equisvm.images.readers import blocks
from equisvm.images.scale import Calibration, positive
from equisvm.images.series import Series, distinct_names
from equisvm.images.source import File, Pixels, Window

logging.getLogger("liffile").addHandler(logging.NullHandler())

_ROLES = {"M": POSITION, "T": TIME, "Z": DEPTH, "C": CHANNEL, "λ": CHANNEL, "Λ": CHANNEL, "S": SAMPLE}


def read(path: Path, name: str) -> File:
    library = import_extra("liffile", "microscopy", f"Reading {name}")
    project, lock = library.LifFile(archives.on_disk(path)), threading.Lock()
    # A project also holds line scans, histograms and lifetimes.
    pictures = [image for image in project.images if not image.is_flim and {"X", "Y"} <= set(image.sizes)]
    size = archives.size_of(path)
    if any(image.memory_block.offset + image.memory_block.size > size for image in pictures):
        raise source.cut_off(name)
    file = File([_Picture(image, lock) for image in pictures])
    weakref.finalize(file, project.close)
    return file


class _Picture:
    def __init__(self, image: Any, lock: threading.Lock) -> None:
        self._image, self._lock, self._token = image, lock, object()
        self._letters = [axis for axis in image.sizes if axis not in ("X", "Y")]
        axes = Axes.of(((axis, image.sizes[axis]) for axis in self._letters), _ROLES)
        steps = {
            axis: abs(float(places[1] - places[0]))
            for axis, places in image.coords.items()
            if len(places) > 1
        }
        width, height = (1e6 * steps.get(axis, 0) for axis in "XY")
        series = Series(
            (image.sizes["X"], image.sizes["Y"]),
            image.dtype,
            axes,
            name=image.path,
            channel_names=distinct_names(_channel_names(image.xml_element), axes.count(CHANNEL + SAMPLE)),
            # Without a scale, a pixel is stated to be a metre long.
            calibration=Calibration.of(width, height, 1e-6) if width < 1e4 else None,
            depth_step=positive(steps.get("Z")),
            time_step=positive(steps.get("T")),
            is_rgb=image.sizes.get("S") == axes.count(CHANNEL + SAMPLE) == 3,
        )
        self.series = [series] * axes.count(POSITION)

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        places = (dict(zip(self._letters, index, strict=True)) for index in indices)
        return np.dstack([self._band(place, window) for place in places]), None

    def _band(self, place: dict[str, int], window: Window) -> np.ndarray:
        if "S" in place:  # liffile has to reorder colours, so it cannot map them.
            sample = place.pop("S")
            frame = blocks.kept((self._token, *place.values()), partial(self._frame, place))
            return frame[window.slices][..., sample]
        every: dict[str, int | slice] = {**place, "Y": window.slices[0], "X": window.slices[1]}
        return self._mapped[tuple(every[axis] for axis in self._image.sizes)]

    def _frame(self, place: dict[str, int]) -> np.ndarray:
        with self._lock:
            return self._image.frame(**place)

    @cached_property
    def _mapped(self) -> np.ndarray:
        with self._lock:
            return np.asarray(self._image.asarray(out="memmap"))


def _channel_names(element: Any) -> list[str]:
    """The dye of each channel, or its name on a widefield microscope, or else its colour on the screen."""
    channels = element.findall("./Data/Image/ImageDescription/Channels/ChannelDescription")
    dyes = [channel.findtext("ChannelProperty[Key='DyeName']/Value", "") for channel in channels]
    widefield = [
        each.get("UserDefName", "") for each in element.findall("./Data/Image//WideFieldChannelInfo")
    ]
    colours = [channel.get("LUTName", "") for channel in channels if channel.get("ChannelTag") == "0"]
    choices = [[dye.removeprefix("Leica/") for dye in dyes], widefield[: len(channels)], colours]
    return next((names for names in choices if len(names) == len(channels) and all(names)), [])
