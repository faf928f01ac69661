"""GDAL's virtual rasters, which join the tiles or the bands of a mosaic."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.errors import EquisvmError, import_extra
from equisvm.files.folders import absolute, is_image
from equisvm.images.axes import SAMPLE, Axes, Index
from equisvm.images.readers import xml
from equisvm.images.series import Series
from equisvm.images.source import File, Pixels, Window

_SMALLEST_OVERVIEW = 256


def read(path: Path, name: str) -> File:
    rasterio = import_extra("rasterio", "geo", f"Reading {name}")
    paths = tuple(dict.fromkeys(_files(path, name, set())))
    with warnings.catch_warnings(action="ignore"):
        dataset = rasterio.open(path, driver="VRT")
    return File([_Mosaic(dataset, rasterio)], paths, has_geo_tags=not dataset.transform.is_identity)


def _files(path: Path, name: str, seen: set[Path]) -> Iterator[Path]:
    """It and all that it joins. GDAL would fetch an address, so each must be an image on this machine."""
    yield path
    seen.add(path)
    for element in xml.parse(path.read_bytes()).iter("*"):
        if element.tag.lower() in ("sourcefilename", "sourcedataset"):
            is_relative = any(key.lower() == "relativetovrt" and on == "1" for key, on in element.items())
            stated = "".join(element.itertext()).strip()
            file = absolute(path.parent / stated if is_relative else Path(stated))
            if "://" in stated or not (is_image(file) and file.is_file()):
                raise EquisvmError(f"{name} joins {stated}, which is not an image file on this machine.")
            if file not in seen:
                yield from _files(file, name, seen) if file.suffix.lower() == ".vrt" else [file]


class _Mosaic:
    def __init__(self, dataset: Any, rasterio: Any) -> None:
        self._dataset, self._rasterio, self._lock = dataset, rasterio, threading.Lock()
        width, height = dataset.width, dataset.height
        colours = [each.name for each in dataset.colorinterp]
        if "palette" in colours:
            raise ValueError("it has a palette. Expand it with gdal_translate -expand rgb")
        flags = {flag.name for flag in dataset.mask_flag_enums[0]}
        # GDAL reads a smaller copy from the tiles' own overviews, or else averages their pixels.
        levels = (min(width, height) // _SMALLEST_OVERVIEW).bit_length()
        self.series = [
            Series(
                (width, height),
                np.result_type(*dataset.dtypes),
                Axes(SAMPLE, (dataset.count,)),
                overviews=tuple((width >> level, height >> level) for level in range(1, levels)),
                is_rgb=colours[:3] == ["red", "green", "blue"],
                alpha=colours.index("alpha") if "alpha" in colours else None,
                nodata=() if None in dataset.nodatavals else dataset.nodatavals,
                has_mask=flags == {"per_dataset"},
            )
        ]

    def read(self, indices: Sequence[Index], window: Window, level: int) -> Pixels:
        part = {
            "window": self._rasterio.windows.Window(*(side << level for side in window)),
            "out_shape": (window.height, window.width),
            "resampling": self._rasterio.enums.Resampling.average,
        }
        with self._lock, self._rasterio.Env():
            bands = [self._dataset.read(band + 1, **part) for (band,) in indices]
            valid = self._dataset.read_masks(1, **part) > 0 if self.series[0].has_mask else None
        return np.dstack(bands), valid
