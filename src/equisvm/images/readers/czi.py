"""Zeiss's CZI, through its makers' pylibCZIrw. A scene is a series, and its tiles are stitched."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.errors import import_extra
from equisvm.files import archives
from equisvm.images import plates
from equisvm.images.axes import CHANNEL, DEPTH, SAMPLE, TIME, Axes, Index
from equisvm.images.readers import xml
from equisvm.images.scale import Calibration, in_metres, in_seconds, positive
from equisvm.images.series import Series, distinct_names
from equisvm.images.source import File, Pixels, Window

_ROLES = {"T": TIME, "Z": DEPTH, "C": CHANNEL, "S": SAMPLE}
_TYPES = {
    "Gray8": "u1",
    "Gray16": "u2",
    "Gray32Float": "f4",
    "Bgr24": "u1",
    "Bgr48": "u2",
    "Bgr96Float": "f4",
}
_CACHE_BYTES = 128 << 20


def read(path: Path, name: str) -> File:
    czi = import_extra("pylibCZIrw.czi", "microscopy", f"Reading {name}")
    cache = czi.CacheOptions(max_memory_usage=_CACHE_BYTES)
    file = czi.CziReader(str(archives.on_disk(path)), cache_options=cache)
    root = xml.parse(file.raw_metadata or "<ImageDocument/>")
    scenes = file.scenes_bounding_rectangle_no_pyramid or {None: file.total_bounding_rectangle_no_pyramid}
    blocks: dict[int | None, list[tuple[float, ...]]] = {scene: [] for scene in scenes}
    starts: dict[str, int] = {}

    def note(number: int, block: Any) -> bool:
        place, box = block.coordinate.to_dict(), block.logicalRect
        blocks[place.get("S")].append(
            (box.x, box.y, box.x + box.w, box.y + box.h, block.physicalSize.w / box.w)
        )
        starts.update({axis: min(at, starts.get(axis, at)) for axis, at in place.items()})
        return True

    file.enumerate_subblocks(note)
    stacks = [
        _Scene(file, root, scene, box, np.unique(blocks[scene], axis=0), starts)
        for scene, box in scenes.items()
    ]
    return File(stacks, held_bytes=_CACHE_BYTES)


class _Scene:
    def __init__(
        self, file: Any, root: Any, scene: int | None, box: Any, blocks: np.ndarray, starts: dict[str, int]
    ) -> None:
        """`blocks` (n, 5) are the box and the zoom of each stored tile.

        `starts` is where each axis starts.
        """
        self._file, self._scene, self._box, self._starts = file, scene, box, starts
        self._tiles = (blocks[blocks[:, 4] > 0.9, :4] - [box.x, box.y] * 2).astype(int)
        sizes = {
            axis: high - low for axis, (low, high) in file.total_bounding_box.items() if axis not in "XY"
        }
        self._letters = sorted(sizes, key=lambda axis: "TZC".find(axis))
        types = set(file.pixel_types.values())
        samples = 3 if any(kind.startswith("Bgr") for kind in types) else 1
        axes = Axes.of([*((axis, sizes[axis]) for axis in self._letters), ("S", samples)], _ROLES)
        levels = round(-math.log2(blocks[:, 4].min()))
        steps = {
            each.get("Id"): each.findtext("Value") for each in root.iterfind(".//Scaling/Items/Distance")
        }
        width, height = (1e6 * (positive(steps.get(axis)) or 0) for axis in "XY")
        names = [
            each.get("Name") for each in root.iterfind(".//Information/Image/Dimensions/Channels/Channel")
        ]
        about = root.find(f".//Dimensions/S/Scenes/Scene[@Index='{scene}']")
        well = None if about is None else about.find("Shape")
        self.series = [
            Series(
                (box.w, box.h),
                np.result_type(*(_TYPES[kind] for kind in types)),
                axes,
                name="" if about is None else about.get("Name", ""),
                channel_names=distinct_names(names, axes.count(CHANNEL + SAMPLE)),
                calibration=Calibration.of(width, height, 1e-6),
                depth_step=in_metres(steps.get("Z"), "m"),
                time_step=in_seconds(root.findtext(".//Dimensions/T/Positions/Interval/Increment"), "s"),
                well=None if well is None else plates.well_in(well.get("Name", "")),
                overviews=tuple((max(box.w >> k, 1), max(box.h >> k, 1)) for k in range(1, levels + 1)),
                is_rgb=samples == 3 and sizes["C"] == 1,
                has_mask=len(self._tiles) > 1,
            )
        ]

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        left, top, width, height = (side << level for side in window)
        region = self._box.x + left, self._box.y + top, width, height
        planes = {}
        for place in dict.fromkeys(index[:-1] for index in indices):
            plane = {
                axis: at + self._starts.get(axis, 0) for axis, at in zip(self._letters, place, strict=True)
            }
            planes[place] = self._file.read(roi=region, plane=plane, scene=self._scene, zoom=0.5**level)
        # Colours are stored as blue, green, red.
        bands = [planes[index[:-1]][..., -1 - index[-1] % planes[index[:-1]].shape[2]] for index in indices]
        return np.dstack(bands).astype(self.series[0].dtype, copy=False), self._scanned(window, level)

    def _scanned(self, window: Window, level: int) -> np.ndarray | None:
        """A slide is scanned only where there is tissue."""
        if len(self._tiles) == 1:
            return None
        boxes = ((self._tiles >> level) - window[:2] * 2).clip(0, window[2:] * 2)
        scanned = np.zeros((window.height, window.width), bool)
        for left, top, right, bottom in boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]:
            scanned[top:bottom, left:right] = True
        return scanned
