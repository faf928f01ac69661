"""ImageJ and Fiji: a .roi file, or the ZIP file of them that the ROI Manager saves."""

import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from equisvm.errors import EquisvmError
from equisvm.io.collector import Collector
from equisvm.io.documents import check_size, read_bytes
from equisvm.io.faults import shown_path
from equisvm.io.folders import is_clutter
from equisvm.io.sheet import LINES, Sheet, Tag, vertices

logging.getLogger("roifile").addHandler(logging.NullHandler())

# ImageJ names an ROI after its slice and its place; other programs use a count or a random id.
_AUTOMATIC_NAME = re.compile(r"F?[\d_-]*|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32}")
_LINE_TYPES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        sheet, planes = collector.companion(), set()
        for roi in collector.numbered(read_rois(source), "ROI"):
            if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
                continue
            planes.add((roi.position, roi.z_position, roi.t_position))
            if roi.counters is not None and roi.counters.any():
                _add_counted(collector, sheet, vertices(roi.coordinates()), roi.counters)
                continue
            tag = collector.tag(_label(roi))
            if sheet is not None:
                add_roi(sheet, tag, roi)
        if len(planes - {(0, 0, 0)}) > 1:
            collector.note(
                f"the ROIs of {source.name} were drawn on several slices, and all of them are used"
            )


def _add_counted(collector: Collector, sheet: Sheet | None, points: np.ndarray, counters: np.ndarray) -> None:
    """The multi-point tool keeps all its clicks in one ROI, and the counter of each is its class."""
    for counter in np.unique(counters).tolist():
        tag = collector.tag(counter)
        if sheet is not None:
            sheet.mark(tag, points[counters == counter])


def read_rois(path: Path) -> list[ImagejRoi]:
    rois = []
    try:
        for name, content in _members(path):
            roi = ImagejRoi.frombytes(content)
            roi.name = roi.name or Path(name).stem
            rois.append(roi)
    except EquisvmError:
        raise
    except Exception as error:  # A damaged archive or ROI raises whatever its decoder meets.
        raise EquisvmError(f"{shown_path(path)} is not an ImageJ ROI file, or is damaged: {error}") from error
    return rois


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix.lower() != ".zip":
        yield "", read_bytes(path)
        return
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _is_roi(member.filename)]
        check_size(path, sum(member.file_size for member in members))
        for member in members:
            with archive.open(member) as file:
                yield member.filename, file.read(member.file_size)


def _is_roi(name: str) -> bool:
    return name.lower().endswith(".roi") and not is_clutter(Path(name).name)


def _label(roi: ImagejRoi) -> str | None:
    """The name without the count that the ROI Manager adds to a repeated one, or else the group's number."""
    if _AUTOMATIC_NAME.fullmatch(roi.name):
        return str(roi.group) if roi.group else None
    return re.sub(r"(-\d+)+$", "", roi.name[:1000])


def add_roi(sheet: Sheet, tag: Tag, roi: ImagejRoi) -> None:
    if roi.roitype in _LINE_TYPES:
        sheet.skip(LINES)
    elif roi.multi_coordinates is not None:
        sheet.polygons(tag, _pieces(roi.multi_coordinates))
    elif roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        exact = (roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd)
        sheet.box(tag, exact if roi.widthd and roi.heightd else (roi.left, roi.top, roi.right, roi.bottom))
    elif roi.roitype == ROI_TYPE.POINT:
        sheet.mark(tag, roi.coordinates())
    else:
        sheet.polygon(tag, roi.coordinates())


def _pieces(path: np.ndarray) -> list[list[float]]:
    """The outlines of a composite ROI: Java's path segments, each a kind and then its points."""
    points_of_kind = {0: 1, 1: 1, 2: 2, 3: 3, 4: 0}
    values, pieces, at = path.tolist(), [], 0
    while at < len(values):
        if values[at] not in points_of_kind:
            raise ValueError("its outline is damaged.")
        kind, at = values[at], at + 1 + 2 * points_of_kind[values[at]]
        if kind == 0:
            pieces.append(values[at - 2 : at])
        elif kind != 4:
            pieces[-1] += values[at - 2 : at]
    return pieces
