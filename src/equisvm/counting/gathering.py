"""From a file of detections and the images that were searched to a survey."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from equisvm.counting.survey import Found, Image, Survey
from equisvm.detection.geometry import coverage
from equisvm.errors import EquisvmError, some_of
from equisvm.files.fields import CLASS_SCORE, NO_CLASS
from equisvm.images.image import Image as OpenedImage
from equisvm.images.raster import open_header
from equisvm.io.dataset import Dataset, LabelledImage
from equisvm.io.footprints import OVERLAP_NOTE, Footprint, Footprints
from equisvm.io.group_table import Grouping
from equisvm.io.naming import shareable_names
from equisvm.io.reading import read_without
from equisvm.io.regions import Regions


def gather(
    found: Path | Dataset,
    opened: list[OpenedImage],
    threshold: float,
    classes: Sequence[str],
    regions: Regions | None,
    scale: float | None,
    grouping: Grouping | None = None,
) -> tuple[Survey, list[str]]:
    """The survey, and what the user should be told."""
    paths = [Path(image.name) for image in opened]
    not_labels = [regions.path] if regions else []
    dataset = found if isinstance(found, Dataset) else read_without(found, not_labels, among=paths)
    by_path = {image.path.resolve(): image for image in dataset.images}
    labelled = [by_path.pop(path.resolve(), None) for path in paths]
    notes = dataset.warnings()
    if others := [image.name for image in by_path.values() if image.marks]:
        if not any(labelled):
            raise EquisvmError(f"none of the detections is on these images. They are on: {some_of(others)}.")
        notes.append(
            f"left out the detections on images that were not named ({len(others)}): {some_of(others)}"
        )
    names = _classes(dataset, classes)
    images = []
    for image, name, detections in zip(opened, shareable_names(paths), labelled, strict=True):
        _check_one_view(image, detections)
        header = open_header(image)
        pixel = header.pixel_size(scale)
        images.append(Image(Path(image.name), name, header.width, header.height, pixel and pixel.side))
    by_image = [_found(k, each, names) for k, each in enumerate(labelled)]
    footprints = Footprints(opened, regions, grouping=grouping)
    survey = _survey(images, footprints, by_image, names, threshold, regions)
    survey = replace(survey, colour_order=dataset.classes)
    if footprints.overlaps:
        notes.append(OVERLAP_NOTE)
    if grouping is None:
        return survey, notes
    survey = _grouped(survey, grouping)
    if empty := [group for group in grouping.groups if group not in survey.groups]:
        notes.append(f"groups with no searched ground are left out ({len(empty)}): {some_of(empty)}")
    return survey, notes + grouping.notes()


def _grouped(survey: Survey, grouping: Grouping) -> Survey:
    parts = np.vstack([survey.searched[:, :2], np.column_stack([survey.found.image, survey.zone_of_found])])
    members = {
        (image, zone): member
        for image, zone in np.unique(parts, axis=0).tolist()
        if (member := grouping.member_of((image, 0), survey.zones[zone]))
    }
    used = {member.group for member in members.values()}
    return replace(survey, groups=tuple(name for name in grouping.groups if name in used), members=members)


def _check_one_view(image: OpenedImage, detections: LabelledImage | None) -> None:
    """A plot is shown as the projection of its depths, and has no series or time."""
    counts_pages = (
        image.series[0].has_unnamed_pages and detections and any(mark.plane for mark in detections.marks)
    )
    if len(image.projected().planes) > 1 or counts_pages:
        raise EquisvmError(
            f"{image.name} has several series, times or pages, and an audit's plots have none. Save each "
            f"as an "
            "image of its own, or if the pages are depths, search it with --project max."
        )


def _classes(dataset: Dataset, wanted: Sequence[str]) -> tuple[str, ...]:
    """A detector that found nothing names no class."""
    used = {mark.label for image in dataset.images for mark in image.marks}
    for name in (name for name in wanted if used and name not in dataset.classes):
        raise EquisvmError(
            f"the detections have no class '{name}'. Their classes are: {', '.join(dataset.classes)}."
        )
    found = [name for name in dataset.classes if name in used]
    return tuple(dict.fromkeys(wanted or found or dataset.classes or [NO_CLASS]))


def _found(index: int, image: LabelledImage | None, classes: tuple[str, ...]) -> Found:
    numbers = {name: number for number, name in enumerate(classes)}
    marks = [mark for mark in (image.marks if image else ()) if mark.label in numbers and not mark.ignore]
    measured = dict.fromkeys(name for mark in marks for name in mark.measures if name != CLASS_SCORE)
    return Found(
        np.full(len(marks), index),
        np.array([numbers[mark.label] for mark in marks], int),
        np.array([mark.score for mark in marks], float),
        np.reshape([mark.xyxy for mark in marks], (-1, 4)).astype(float),
        {name: np.array([mark.measures.get(name) for mark in marks], float) for name in measured},
    )


def _survey(
    images: list[Image],
    footprints: Footprints,
    found: list[Found],
    classes: tuple[str, ...],
    threshold: float,
    regions: Regions | None,
) -> Survey:
    zones: dict[tuple[int, ...], int] = {}
    searched, kept, zone_of_found = [np.empty((0, 6), np.int32)], [], []
    for index, own in enumerate(found):
        footprint = footprints.of(index)
        for patch in footprint.patches:
            place = np.tile(
                np.array([index, zones.setdefault(patch.polygons, len(zones))], np.int32),
                (len(patch.rectangles), 1),
            )
            searched.append(np.hstack([place, patch.rectangles]))
        zone = _zones_of(own.centres, footprint, zones)
        kept.append(own[zone >= 0])
        zone_of_found.append(zone[zone >= 0])
    if len(searched) == 1:
        raise EquisvmError(
            "there is nothing to audit: the images hold no data" + (" inside the region." if regions else ".")
        )
    polygons = regions.names if regions else ()
    return Survey(
        tuple(images),
        classes,
        threshold,
        polygons,
        tuple(zones),
        np.vstack(searched),
        Found.joined(kept),
        np.concatenate(zone_of_found),
    )


def _zones_of(points: np.ndarray, footprint: Footprint, zones: dict[tuple[int, ...], int]) -> np.ndarray:
    """-1 for a point outside the region, or on another raster's ground."""
    sets: list[tuple[int, ...]] = [()]
    own = np.zeros(len(points), int)
    for polygon, region in enumerate(footprint.regions or ()):
        inside = coverage.inside_of(region, points)
        for before in np.unique(own[inside]).tolist():
            own[inside & (own == before)] = len(sets)
            sets.append((*sets[before], polygon))
    numbers = [
        zones.setdefault(each, len(zones)) if each or footprint.regions is None else -1 for each in sets
    ]
    return np.where(footprint.owns(points), np.take(numbers, own), -1)
