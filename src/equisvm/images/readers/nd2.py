"""Nikon's ND2, through the nd2 package. Each stage position is a series."""

import threading
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.errors import import_extra
from equisvm.files import archives
from equisvm.images import plates
from equisvm.images.axes import CHANNEL, DEPTH, POSITION, SAMPLE, TIME, Axes, Index
from equisvm.images.readers import blocks
from equisvm.images.scale import Calibration, in_metres, in_seconds
from equisvm.images.series import Series, distinct_names
from equisvm.images.source import File, Pixels, Window

_ROLES = {"P": POSITION, "T": TIME, "Z": DEPTH, "C": CHANNEL, "S": SAMPLE}


def read(path: Path, name: str) -> File:
    library = import_extra("nd2", "microscopy", f"Reading {name}")
    return File([_Frames(library.ND2File(archives.on_disk(path)))])


class _Frames:
    """A frame holds all the channels. One that is not compressed is mapped, and so is read by windows."""

    def __init__(self, file: Any) -> None:
        weakref.finalize(self, file.close)
        self._file, self._lock, self._token = file, threading.Lock(), object()
        sizes = dict(file.sizes)
        loops = [(axis, size) for axis, size in sizes.items() if axis not in "CSYX"]
        self._loops = [size for _, size in loops]
        if file.attributes.sequenceCount < np.prod(self._loops):
            raise ValueError(
                "its acquisition was stopped early, and planes are missing. Export those that it has"
            )
        self._shape = sizes.get("C", 1), sizes.get("Y", 1), sizes.get("X", 1), sizes.get("S", 1)
        axes = Axes.of([*loops, ("C", self._shape[0]), ("S", self._shape[3])], _ROLES)
        channels = file.metadata.channels or []
        volume = channels[0].volume if channels else None
        stated = (
            zip(volume.axesCalibration, volume.axesCalibrated, strict=True) if volume else [(0, False)] * 3
        )
        width, height, depth = (step if is_known else None for step, is_known in stated)
        by_type = {loop.type: loop.parameters for loop in file.experiment}
        names = [point.name or "" for point in by_type["XYPosLoop"].points] if "XYPosLoop" in by_type else []
        names += [""] * axes.count(POSITION)
        self.series = [
            Series(
                (self._shape[2], self._shape[1]),
                file.dtype,
                axes,
                name=name,
                channel_names=distinct_names(
                    (each.channel.name for each in channels), axes.count(CHANNEL + SAMPLE)
                ),
                calibration=Calibration.of(width, height, 1e-6),
                depth_step=in_metres(depth, "um"),
                time_step=in_seconds(getattr(by_type.get("TimeLoop"), "periodMs", None), "ms"),
                well=plates.well_in(name),
                is_rgb=self._shape[::3] == (1, 3),
            )
            for name in names[: axes.count(POSITION)]
        ]

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        rows, columns = window.slices
        # Colours are stored as blue, green, red.
        bands = [
            self._frame(place)[channel, rows, columns, -1 - sample] for *place, channel, sample in indices
        ]
        return np.dstack(bands), None

    def _frame(self, place: list[int]) -> np.ndarray:
        number = int(np.ravel_multi_index(place, self._loops)) if place else 0
        if self._file.is_legacy or self._file.attributes.compressionType == "lossless":
            return blocks.kept((self._token, number), partial(self._decoded, number))
        return self._decoded(number)

    def _decoded(self, number: int) -> np.ndarray:
        with self._lock:
            return self._file.read_frame(number).reshape(self._shape)
