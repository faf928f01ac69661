"""One image from a file for each of its channels and depths, as the names of the files tell."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.images import plates
from equisvm.images.axes import CHANNEL, DEPTH, Axes, Index
from equisvm.images.series import Plane, Series, distinct_names
from equisvm.images.source import File, Pixels, Stack, Window, valid_in_all

Read = Callable[[Path, str], File]


class _Labelled:
    """A stack with other facts."""

    def __init__(self, stack: Stack, **facts: object) -> None:
        self.series = [replace(series, **facts) for series in stack.series]  # type: ignore[arg-type]
        self.read = stack.read


class _Files:
    """A file is opened when its pixels are first wanted."""

    def __init__(self, named: Series, files: plates.FileSet, read: Read) -> None:
        self._named, self._paths, self._stack_of = named, list(files.files.values()), cache(self._open)
        self._read, self._channels = read, len(files.channels)
        axes = Axes(
            DEPTH + CHANNEL + named.axes.roles, (len(files.depths), self._channels, *named.axes.sizes)
        )
        names = distinct_names(files.channels, self._channels)
        self.series = [replace(named, axes=axes, channel_names=names, overviews=())]

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        parts = [
            self._stack_of(self._paths[depth * self._channels + channel]).read([tuple(inner)], window, 0)
            for depth, channel, *inner in indices
        ]
        return np.dstack([pixels for pixels, _ in parts]), valid_in_all(*(valid for _, valid in parts))

    def _open(self, path: Path) -> Stack:
        stack = self._read(path, str(path)).stacks[0]
        series, named = stack.series[0], self._named
        if (series.stored_size, series.axes, series.dtype) != (named.stored_size, named.axes, named.dtype):
            raise EquisvmError(
                f"{path} is named as a channel of an image, but differs from its other files in size or "
                f"kind. "
                "Rename it, or move it away."
            )
        return stack


def is_one_channel(series: Sequence[Series]) -> bool:
    """A file of several channels, or of colours, is a whole image whatever its name."""
    return len(series) == 1 and series[0].channels == 1


def joined(file: File, path: Path, name: str, read: Read) -> File:
    """The image that a file is a part of, with its well and its field."""
    if (parsed := plates.parse_name(path)) is None or len(file.series) > 1 or file.paths != (path,):
        return file
    file.stacks = [_Labelled(file.stacks[0], well=parsed.well, field=parsed.field)]
    files = plates.file_set_of(path)
    if files is None or file.has_geo_tags or not is_one_channel(file.series):
        return file
    _check_whole(files, name)
    if len(files.files) > 1:
        file.stacks, file.paths = [_Files(file.series[0], files, read)], tuple(files.files.values())
        file.named_band = files.channels.index(parsed.channel) + 1
        file.named_plane = Plane(depth=files.depths.index(parsed.depth)) if len(files.depths) > 1 else None
        file.held_bytes *= len(files.files)
    return file


def _check_whole(files: plates.FileSet, name: str) -> None:
    """With a channel missing, the next would silently take its number."""
    channels = list(filter(None, files.channels))
    expected = files.plate_channels[: files.plate_channels.index(channels[-1]) + 1] if channels else [None]
    for depth in files.depths:
        for channel in (channel for channel in expected if (depth, channel) not in files.files):
            where = "" if len(files.depths) == 1 else f" at depth {depth}"
            raise EquisvmError(
                f"{name} lacks the file of its channel {channel}{where}, which its neighbours have. Copy "
                "that file too."
            )
