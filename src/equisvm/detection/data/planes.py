"""From labelled files to their labelled planes, each of which then passes for an image."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from equisvm.detection.data.annotated import AnnotatedImage, AnnotatedSet
from equisvm.detection.geometry.columns import columns_through
from equisvm.errors import EquisvmError, some_of
from equisvm.images.image import Image, open_image
from equisvm.images.series import Plane
from equisvm.io.dataset import Annotation, Point

Mark = Annotation | Point
_CLICK = 4.0
"""Clicks at neighbouring depths that lie within about so many pixels are on one object."""


def by_plane(data: AnnotatedSet, with_axes: Callable[[Image], Image], notes: list[str]) -> AnnotatedSet:
    """`with_axes` gives an image as the chosen bands see it. A plane that nobody labelled is not used."""
    images, unplaced = [], defaultdict(list)
    for labelled in data.images:
        image = with_axes(open_image(labelled.source))
        if not image.is_stack:
            images.append(
                replace(labelled, source=image, done=labelled.done_by_plane.get(Plane(), labelled.done))
            )
            continue
        marks = labelled.annotations + labelled.points
        if any(mark.plane is None for mark in marks):
            unplaced[_where_unplaced_go(image)].append(labelled.name)
        images += _planes_of(labelled, image)
    notes += [
        f"labels that name no plane are taken to be on {where}: {some_of(names)}."
        for where, names in unplaced.items()
    ]
    return replace(data, images=tuple(images))


def _where_unplaced_go(image: Image) -> str:
    if image.series[0].has_unnamed_pages:
        raise EquisvmError(
            f"{image.name} has {image.series[0].times} pages, and neither it nor its labels say what they "
            f"are. If "
            "they are channels, choose among them with --bands. Otherwise label each plane that is to be "
            "used."
        )
    first = image.title_of(Plane(depth=None))
    return " of ".join(
        filter(None, ["the projection" * (image.series[0].depths > 1), first or "their stack"])
    )


def _planes_of(labelled: AnnotatedImage, image: Image) -> Iterator[AnnotatedImage]:
    def placed(plane: Plane | None) -> Plane:
        plane = plane or Plane(depth=None)
        series = image.series[plane.series]
        # Where the bands choose pages, a plane of the file may be a channel.
        return Plane(
            plane.series, plane.time if series.times > 1 else 0, plane.depth if series.depths > 1 else 0
        )

    done = {placed(plane): areas for plane, areas in labelled.done_by_plane.items()}
    marks: dict[Plane, list[Mark]] = {plane: [] for plane in done}
    for mark in labelled.annotations + labelled.points:
        marks.setdefault(placed(mark.plane), []).append(mark)
    marked_once = _marked_at_one_depth(marks)
    for plane, own in (marks or {placed(None): []}).items():
        # What is labelled where it is sharpest shows at other depths too, and is no background there.
        blurred = [replace(mark, ignore=True) for at, mark in marked_once[plane.all_depths] if at != plane]
        yield AnnotatedImage(
            f"{labelled.name} ({image.title_of(plane) or 'projection'})",
            image.only(plane),
            tuple(mark for mark in own + blurred if isinstance(mark, Annotation)),
            tuple(mark for mark in own + blurred if isinstance(mark, Point)),
            done.get(plane, labelled.done),
        )


def _marked_at_one_depth(marks: dict[Plane, list[Mark]]) -> dict[Plane, list[tuple[Plane, Mark]]]:
    """For each series and time, the objects that are labelled at one depth. A 3D mask has each at many."""
    stacks = defaultdict(list)
    for plane in sorted(plane for plane in marks if plane.depth is not None):
        stacks[plane.all_depths].append(plane)
    once: dict[Plane, list[tuple[Plane, Mark]]] = defaultdict(list)
    for stack, planes in stacks.items():
        every = [(plane, mark) for plane in planes for mark in marks[plane]]
        if len(planes) > 1:
            columns = columns_through(
                [np.reshape(list(map(_box, marks[plane])), (-1, 4)) for plane in planes]
            )
            once[stack] = [every[column[0]] for column in columns if len(column) == 1]
    return once


def _box(mark: Mark) -> np.ndarray:
    return np.add(mark.xyxy, np.array([-1, -1, 1, 1]) * _CLICK * isinstance(mark, Point))
