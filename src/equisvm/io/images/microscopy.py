"""What a microscope's TIFF says of itself: the size of its pixels, its channels, and its planes."""

import codecs
import re
from typing import Any

import numpy as np
from lxml import etree

from equisvm.io.fields import optional_number, plain
from equisvm.io.images.scale import METRES, Calibration


def calibration_of(file: Any) -> Calibration | None:
    page = file.pages.first
    if (pixels := _ome_pixels(file)) is not None and (width := optional_number(pixels.get("PhysicalSizeX"))):
        height = optional_number(pixels.get("PhysicalSizeY")) or width
        return Calibration((width, height), _metres(pixels.get("PhysicalSizeXUnit", "um")))
    if stated := re.search(
        r"\bMPP\s*=\s*(0*[1-9]\d*\.?\d*|0?\.0*[1-9]\d*)", page.description
    ):  # Aperio's slides.
        return Calibration((float(stated[1]), float(stated[1])), 1e-6)
    unit = str((file.imagej_metadata or {}).get("unit", ""))
    across, down = (page.tags.valueof(f"{axis}Resolution", (0, 0)) for axis in "XY")
    if not (unit or page.resolutionunit in (2, 3)) or np.shape(across) != (2,) or not min(across) > 0:
        return None
    down = down if np.shape(down) == (2,) and min(down) > 0 else across
    return Calibration((across[1] / across[0], down[1] / down[0]), _metres(unit))


def _metres(unit: str) -> float | None:
    """ImageJ escapes the µ."""
    unescaped = codecs.decode(unit, "unicode_escape", "replace") if "\\u" in unit else unit
    return METRES.get(re.sub(r"micromet(er|re)s?", "um", plain(unescaped).lower()))


def channel_names(file: Any, count: int) -> tuple[str, ...]:
    """Of the `count` bands of a plane, if the file gives each a name of its own."""
    if (pixels := _ome_pixels(file)) is not None:
        names = [channel.get("Name") or channel.get("Fluor") for channel in pixels.iterfind("{*}Channel")]
    else:
        facts = file.imagej_metadata or {}
        # Bio-Formats keeps the names in the image's notes, and puts positions such as c:1/3 in its labels.
        names = re.findall(r"^Channel ?Name #?\d+ ?= ?(.+)$", facts.get("Info", ""), re.MULTILINE)
        labels = np.atleast_1d(facts.get("Labels", [])).tolist()[:count]
        names = names or [label for label in labels if label and not re.match(r"[czt]:\d", label)]
    names = [str(name).strip().partition("\n")[0] for name in names if name]
    return tuple(names) if len(set(names)) == len(names) == count else ()


def planes_of(file: Any, pages: int) -> list[list[int]]:
    """The pages of each plane, which are its channels. Depths and times come in the file's order."""
    planes: list[list[int]] = []
    for series in file.series if pages > 1 else ():
        outer = len(series.shape) - len(series.keyframe.shape)
        shape, first = series.shape[:outer], sum(map(len, planes))
        numbers = first + np.arange(np.prod(shape, dtype=int)).reshape(shape)
        channels = series.axes[:outer].find("C")
        by_plane = numbers[..., None] if channels < 0 else np.moveaxis(numbers, channels, -1)
        planes += by_plane.reshape(-1, by_plane.shape[-1]).tolist()
    return planes if sum(map(len, planes)) == pages else [[page] for page in range(pages)]


def _ome_pixels(file: Any) -> Any:
    if not file.is_ome:
        return None
    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
    root = etree.fromstring(file.ome_metadata.encode(), parser)
    return None if root is None else root.find(".//{*}Pixels")
