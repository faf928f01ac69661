"""ImageJ and Fiji: a .roi file, the ZIP file of them that the ROI Manager saves, or the overlay of a TIFF."""

import io
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import tifffile
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.folders import is_clutter, is_image
from equisvm.images.series import Plane, Series
from equisvm.io import planes
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, Dataset, Point
from equisvm.io.documents import check_size, read_bytes
from equisvm.io.faults import shown_path
from equisvm.io.naming import series_files
from equisvm.io.pairing.finder import Match
from equisvm.io.pairing.index import EXACT
from equisvm.io.recognition import Glance, Guess
from equisvm.io.sheet import LINES, Sheet, Tag, vertices

logging.getLogger("roifile").addHandler(logging.NullHandler())

# ImageJ names an ROI after its slice and its place; other programs use a count or a random id.
_AUTOMATIC_NAME = re.compile(r"F?[\d_-]*|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32}")
_NUMBERED = re.compile(r"(.*[^\d_ .#])[_ .#]*\d+")
_LINE_TYPES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)


def recognise(glance: Glance) -> Guess | None:
    if glance.suffix == ".roi":
        return Guess("imagej")
    with _explained(glance.path), _archive(glance.path) as archive:
        names = [name for name in archive.namelist() if not is_clutter(Path(name).name)]
    # With images in it too, it is a whole data set.
    is_ours = any(map(_is_roi, names)) and not any(is_image(Path(name)) for name in names)
    return Guess("imagej") if is_ours or (not names and "roi" in glance.path.stem.lower()) else None


def among(images: list[Path], has_given_images: bool) -> list[Path]:
    """The TIFF files that hold an overlay."""
    return [image for image in images if image.suffix.lower() in (".tif", ".tiff") and _overlay(image)]


def read(sources: list[Path], collector: Collector) -> None:
    by_source = {source: _shapes(read_rois(source)) for source in sources}
    counts = _running_counts(by_source.values())
    # An ROI that used only the first counter stores none.
    has_counters = any(
        roi.counters is not None and roi.counters.any() for own in by_source.values() for roi in own
    )
    for source in collector.each(sources):
        sheet = (
            collector.sheet(Match((EXACT,), source), source.name)
            if is_image(source)
            else collector.companion()
        )
        for roi in collector.numbered(by_source[source], "ROI"):
            label = _label(roi)
            if roi.roitype == ROI_TYPE.POINT and (has_counters and (label is None or np.any(roi.counters))):
                _add_counted(collector, sheet, roi)
            else:
                stated = dict(re.findall(r"^(\w+): (.*)$", roi.props, re.MULTILINE))
                tag = collector.tag(
                    stated.get("label", counts.get(label, label)), stated.get("ignore"), stated.get("score")
                )
                if sheet is not None:
                    add_roi(sheet, _placed(sheet, tag, roi), roi)


def _placed(sheet: Sheet, tag: Tag, roi: ImagejRoi) -> Tag:
    if roi.z_position or roi.t_position:
        return sheet.placed(tag, planes.from_slice_and_frame, roi.z_position, roi.t_position)
    return sheet.placed(tag, planes.from_page, roi.position) if roi.position > 0 else tag


def _shapes(rois: list[ImagejRoi]) -> list[ImagejRoi]:
    return [roi for roi in rois if roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)]


def _running_counts(files: Iterable[list[ImagejRoi]]) -> dict[str | None, str | None]:
    """The class of names such as cell_1, cell_2. If a file repeats one, they are classes, as type_1 is."""
    words, repeated = {}, set()
    for rois in files:
        for name, count in Counter(map(_label, rois)).items():
            if name and (parts := _NUMBERED.fullmatch(name)):
                words[name] = parts[1]
                repeated |= {parts[1]} if count > 1 else set()
    names = Counter(words.values())
    return {
        name: None if word.lower() == "roi" else word
        for name, word in words.items()
        if word not in repeated and names[word] > 1
    }


def _add_counted(collector: Collector, sheet: Sheet | None, roi: ImagejRoi) -> None:
    """The multi-point tool keeps all its clicks in one ROI, and the counter of each is its class."""
    counters = np.zeros(roi.n_coordinates, int) if roi.counters is None else roi.counters
    for counter in np.unique(counters).tolist():
        tag = collector.tag(counter)
        if sheet is not None:
            _add_clicks(sheet, _placed(sheet, tag, roi), roi, counters == counter)


def _add_clicks(sheet: Sheet, tag: Tag, roi: ImagejRoi, chosen: np.ndarray | bool = True) -> None:
    """In a stack, each click has a slice of its own."""
    points = vertices(roi.coordinates()) + 0.5
    pages = np.zeros(len(points), int) if roi.counter_positions is None else roi.counter_positions
    for page in dict.fromkeys(pages.tolist()):
        own = points[(pages == page) & chosen]
        sheet.mark(sheet.placed(tag, planes.from_page, page) if page else tag, own)


def read_rois(path: Path) -> list[ImagejRoi]:
    rois = []
    with _explained(path):
        for name, content in _members(path):
            roi = ImagejRoi.frombytes(content)
            roi.name = roi.name or Path(name).stem
            rois.append(roi)
    return rois


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except EquisvmError:
        raise
    except zipfile.BadZipFile as error:
        raise EquisvmError(f"{shown_path(path)} is not a ZIP file, or is cut off or damaged.") from error
    except Exception as error:  # A damaged archive or ROI raises whatever its decoder meets.
        raise EquisvmError(f"{shown_path(path)} is not an ImageJ ROI file, or is damaged: {error}") from error


def _archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(read_bytes(path)) if archives.container_of(path) else path)


def _overlay(image: Path) -> list[bytes]:
    """The overlay, or else the selection that was active when the file was saved."""
    with suppress(Exception), tifffile.TiffFile(archives.on_disk(image)) as file:  # A damaged one has none.
        held = file.imagej_metadata.get("Overlays") or file.imagej_metadata.get("ROI") or []  # type: ignore[union-attr]
        return [held] if isinstance(held, bytes) else list(held)
    return []


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix.lower() != ".zip":
        yield from (("", content) for content in (_overlay(path) if is_image(path) else [read_bytes(path)]))
        return
    with _archive(path) as archive:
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
    bounds = roi.left, roi.top, roi.right, roi.bottom
    if roi.roitype in _LINE_TYPES:
        sheet.skip(LINES)
    elif roi.multi_coordinates is not None:
        sheet.polygons(tag, _pieces(roi.multi_coordinates))
    elif roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        exact = (roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd)
        sheet.box(tag, exact if roi.widthd and roi.heightd else bounds)
    elif roi.roitype == ROI_TYPE.POINT:
        _add_clicks(sheet, tag, roi)
    elif roi.options & ROI_OPTIONS.SPLINE_FIT and roi.n_coordinates > 2:
        sheet.polygon(tag, _spline(vertices(roi.coordinates())).clip(bounds[:2], bounds[2:]), bounds)
    else:
        sheet.polygon(tag, roi.coordinates())


def _spline(knots: np.ndarray) -> np.ndarray:
    """ImageJ spaces the knots of a closed curve by the roots of their distances."""
    from scipy.interpolate import CubicSpline

    ring = np.vstack([knots, knots[:1]])
    times = np.append(0, np.cumsum(np.linalg.norm(np.diff(ring, axis=0), axis=1) ** 0.5 + 1e-3))
    return CubicSpline(times, ring, bc_type="periodic")(
        np.linspace(0, times[-1], 16 * len(knots), endpoint=False)
    )


def _pieces(path: np.ndarray) -> list[list[float]]:
    """The outlines of a composite ROI: Java's path segments, each a kind and then its points."""
    from scipy.interpolate import BPoly

    points_of_kind = {0: 1, 1: 1, 2: 2, 3: 3, 4: 0}
    values, pieces, at = path.tolist(), [], 0
    while at < len(values):
        if values[at] not in points_of_kind:
            raise ValueError("its outline is damaged.")
        kind, start, at = values[at], at + 1, at + 1 + 2 * points_of_kind[values[at]]
        if kind == 0:
            pieces.append(values[start:at])
        elif kind == 1:
            pieces[-1] += values[start:at]
        elif kind != 4:
            controls = np.reshape(pieces[-1][-2:] + values[start:at], (-1, 1, 2))
            pieces[-1] += BPoly(controls, [0, 1])(np.arange(1, 33) / 32).ravel().tolist()
    return pieces


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    for image, series, file in series_files(dataset, target, "_RoiSet.zip"):
        (draft / file).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(draft / file, "w", zipfile.ZIP_DEFLATED) as archive:
            for count, mark in enumerate(image.marks, 1):
                roi = _roi(mark)
                if image.opened and mark.plane:
                    _set_position(roi, mark.plane, image.opened.series[series])
                # The ROI Manager takes the name from the entry, which must be a safe one.
                roi.name = re.sub(r"[^\w .]", "_", mark.label).lstrip(".")[:100] + f"-{count}"
                archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes())


def _set_position(roi: ImagejRoi, plane: Plane, series: Series) -> None:
    """A hyperstack's ROI has a slice and a frame, and shows in every channel. A depth of 0 is all of them."""
    if len(planes.viewer_axes(series, with_channels=True).sizes) > 1 and not series.has_unnamed_pages:
        roi.z_position, roi.t_position = 0 if plane.depth is None else plane.depth + 1, plane.time + 1
    elif series.times > 1 or (series.depths > 1 and plane.depth is not None):
        roi.position = plane.time + (plane.depth or 0) + 1


def _roi(mark: Annotation | Point) -> ImagejRoi:
    if isinstance(mark, Point):
        roi = ImagejRoi.frompoints([[mark.x - 0.5, mark.y - 0.5]])
        roi.roitype = ROI_TYPE.POINT
    else:
        roi = ImagejRoi.frompoints(mark.outline())
        roi.roitype = ROI_TYPE.POLYGON
        if mark.is_plain_box:
            left, top, right, bottom = mark.xyxy
            whole = dict(zip(("left", "top", "right", "bottom"), map(round, mark.xyxy), strict=True))
            exact = {"xd": left, "yd": top, "widthd": right - left, "heightd": bottom - top}
            roi = ImagejRoi(roitype=ROI_TYPE.RECT, options=ROI_OPTIONS.SUB_PIXEL_RESOLUTION, **whole, **exact)  # type: ignore[arg-type]
    stated = {"label": " ".join(mark.label.split()), "ignore": int(mark.ignore), "score": mark.score}
    roi.props = "".join(f"{key}: {value}\n" for key, value in stated.items() if value is not None)
    return roi
