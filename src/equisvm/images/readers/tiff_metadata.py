"""What the dialects of TIFF, other than OME, say of their scale and their channels."""

import re
from dataclasses import replace
from html import unescape
from typing import Any

import numpy as np
from tifffile import RESUNIT

from equisvm.files.fields import optional_number
from equisvm.images.axes import CHANNEL, DEPTH, PAGE
from equisvm.images.plates import STAINS
from equisvm.images.scale import Calibration, in_metres, in_seconds, metres_in
from equisvm.images.series import Series, distinct_names


def facts(file: Any, stored: Any, series: Series) -> dict[str, Any]:
    """Fields of `series`, for tifffile's series `stored`."""
    imagej = file.imagej_metadata or {}
    if _is_stack_of_stains(imagej):
        series = replace(series, axes=series.axes.renamed(DEPTH + PAGE, CHANNEL))
    return {
        "name": stored.name,
        "axes": series.axes,
        "channel_names": distinct_names(_channel_names(file, stored, series.channels), series.channels),
        "depth_step": in_metres(imagej.get("spacing"), imagej.get("zunit", imagej.get("unit"))),
        "time_step": in_seconds(imagej.get("finterval"), imagej.get("tunit", "s")),
    }


def _is_stack_of_stains(imagej: dict[str, Any]) -> bool:
    """Fiji's Images to Stack calls anything slices, and labels them with the names of their images."""
    labels = np.atleast_1d(imagej.get("Labels", [])).tolist()
    stains = [re.search(rf"(?<![A-Za-z]){STAINS}(?![A-Za-z])", label.partition("\n")[0]) for label in labels]
    named = [stain[0] for stain in stains if stain]
    return "channels" not in imagej and 1 < len(named) == len(set(named))


def is_signed(file: Any) -> bool:
    imagej = file.imagej_metadata or {}
    return (imagej.get("cf"), imagej.get("c0"), imagej.get("c1")) == (0, -32768, 1)


def _channel_names(file: Any, stored: Any, count: int) -> list[str]:
    if file.is_qpi:
        pages = [page.aspage().description for page in stored]
        return [_element(text, "Biomarker") or _element(text, "Name") for text in pages]
    imagej = file.imagej_metadata or {}
    # Bio-Formats keeps the names in the image's notes, and puts positions such as c:1/3 in its labels.
    names = re.findall(r"^Channel ?Name #?\d+ ?= ?(.+)$", imagej.get("Info", ""), re.MULTILINE)
    labels = np.atleast_1d(imagej.get("Labels", [])).tolist()[:count]
    return names or [label for label in labels if label and not re.match(r"[czt]:\d", label)]


def _element(xml: str, tag: str) -> str:
    match = re.search(f"<{tag}>([^<]*)</{tag}>", xml)
    return unescape(match[1]) if match else ""


def calibration(file: Any, page: Any) -> Calibration | None:
    """The instrument's own notes come before the resolution tags, which any program may have set."""
    if stated := re.search(r"\bMPP\s*=\s*([\d.]+)", page.description):  # Aperio's slides.
        return Calibration.of(stated[1], None, 1e-6)
    return _of_metamorph(file, page) or _of_tags(file.imagej_metadata or {}, page)


def _of_metamorph(file: Any, page: Any) -> Calibration | None:
    if file.is_stk and (stated := file.stk_metadata).get("SpatialCalibration"):
        metres = metres_in(stated.get("CalibrationUnits"))
        return Calibration.of(stated.get("XCalibration"), stated.get("YCalibration"), metres)
    # Fiji keeps this text when it saves the file again, even after a change of size.
    pattern = r'id="spatial-calibration-(\w+)"[^<>]*?value="([^"]*)"'
    stated = dict(re.findall(pattern, "" if file.is_imagej else page.description))
    if stated.get("state", "on") != "on" or not (metres := metres_in(unescape(stated.get("units", "")))):
        return None
    return Calibration.of(stated.get("x"), stated.get("y"), metres)


def _of_tags(imagej: dict[str, Any], page: Any) -> Calibration | None:
    """In the unit that Fiji shows, since its tables are in that."""
    across, down = (_resolution(page, axis) for axis in "XY")
    if not across:
        return None
    width, height, unit = 1 / across, 1 / (down or across), imagej.get("unit")
    in_centimetres = page.resolutionunit == RESUNIT.CENTIMETER
    if in_centimetres and (unit == "um" or (unit in (None, "cm") and width <= 1e-4)):
        width, height, unit = width * 1e4, height * 1e4, "um"
    if unit:
        metres, of_height = metres_in(unit), metres_in(imagej.get("yunit"))
        stated = Calibration.of(
            width, height * of_height / metres if metres and of_height else height, metres
        )
    elif page.resolutionunit == RESUNIT.INCH:
        stated = Calibration.of_dots_an_inch(1 / width, 1 / height)
    elif in_centimetres:
        # Fewer dots than a screen has are a placeholder, such as 1.
        stated = Calibration.of(width, height, 1e-2 if across > 40 else None)
    else:
        stated = Calibration.of(1, 1, None) if imagej else None
    left, top = (optional_number(imagej.get(f"{axis}origin")) or 0.0 for axis in "xy")
    return stated and stated._replace(origin=(left, top))


def _resolution(page: Any, axis: str) -> float:
    stated = page.tags.valueof(f"{axis}Resolution", (0, 0))
    return stated[0] / stated[1] if np.shape(stated) == (2,) and min(stated) > 0 else 0.0
