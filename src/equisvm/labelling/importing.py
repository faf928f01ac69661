"""Importing the labels that other tools have left in the folder. Their files are never changed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from equisvm.errors import EquisvmError, plural
from equisvm.files.folders import absolute, relative_name
from equisvm.images.image import open_image
from equisvm.images.series import Plane
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point
from equisvm.io.formats import page_labels
from equisvm.io.reading import read_without
from equisvm.io.survey import NoLabels
from equisvm.labelling.pictures import Picture, natural
from equisvm.labelling.record.document import Document, plane_id, split_plane_id
from equisvm.labelling.record.marks import Entries, Mark, Marks, Parts
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Work, new_identity


def import_labels(record: Record, pictures: Mapping[str, Picture], not_labels: list[Path]) -> list[str]:
    """For the images on which nothing has been drawn. Gives notes."""
    folder, is_first = record.home.images, not (record.is_on_disk or record.document.images)
    begun = {split_plane_id(image)[0] for image in record.document.images}
    files = {picture.name: picture.file_id for picture in pictures.values() if picture.file_id not in begun}
    if not files:
        return []
    others = [*not_labels, folder / page_labels.FILE_NAME, record.home.record]
    try:
        dataset = read_without(folder, others, format=record.work.settings.format)
    except NoLabels:
        return []
    except EquisvmError as error:
        if is_first:
            raise
        return [f"The folder's other labels are not imported. {error}"]
    imported = {
        image: parts
        for labelled in dataset.images
        if (file := files.get(relative_name(absolute(labelled.path), folder)))
        # Detections that turn up later are more likely an export of this work than a start for it.
        and (is_first or all(mark.score is None for mark in labelled.marks))
        for image, parts in _planes_of(labelled, file)
    }
    if not imported:
        return []
    record.change(lambda document: _with_imported(document, imported, dataset), by_user=False)
    count = len({split_plane_id(image)[0] for image in imported})
    return [
        *dataset.warnings(),
        f"Imported the {dataset.format} labels of {plural(count, 'image')}. Their files stay as "
        f"they are, and your changes go to {page_labels.FILE_NAME}.",
    ]


def _planes_of(image: LabelledImage, file: str) -> Iterator[tuple[str, Parts]]:
    """An image that was labelled elsewhere is done, as training takes it, unless it has only detections."""
    opened = open_image(image.opened or image.path)
    by_plane: dict[Plane, list[Annotation | Point]] = {_shown(plane): [] for plane in image.done_by_plane}
    for mark in image.marks:
        by_plane.setdefault(_shown(mark.plane), []).append(mark)
    for plane, marks in (by_plane or {Plane(): []}).items():
        # Objects that were labelled on a projection need not show on its first depth.
        is_projected = opened.series[plane.series].depths > 1 and any(
            mark.plane is None or mark.plane.depth is None for mark in marks
        )
        is_done = not (marks and (is_projected or all(mark.score is not None for mark in marks)))
        areas = image.done_by_plane.get(plane, image.done)
        done = [(0, 0, *image.size_of(plane))] if areas is None else areas
        stated = {
            "marks": [Mark(**page_labels.as_entry(mark)) for mark in marks],
            "done": done if is_done else [],
        }
        yield plane_id(file, opened.number_of(plane)), Parts.model_validate(stated)


def _shown(plane: Plane | None) -> Plane:
    """The page marks no projection."""
    return plane._replace(depth=plane.depth or 0) if plane else Plane()


def _with_imported(document: Document, imported: Mapping[str, Parts], dataset: Dataset) -> Document:
    used = dict.fromkeys(mark.label for parts in imported.values() for mark in parts.marks)
    declared = [*dataset.classes] if not document.work.classes else []
    names = list(dict.fromkeys([*declared, *used]))
    if all(name[-1].isdigit() for name in names):
        names.sort(key=natural)
    keys = {name: _class_named_at_first(document.work, name) or name for name in names}
    work, identities = document.work.with_classes(list(keys.values()))
    labels = {name: identities[key] for name, key in keys.items()}
    points = (point for image in dataset.images for point in image.points)
    sizes = {labels[point.label]: point.size for point in points if point.size and point.label in labels}
    classes = tuple(each.but(size=each.size or sizes.get(each.id)) for each in work.classes)
    images = {
        image: Entries(
            Marks.of(mark.but(label=labels[mark.label]) for mark in parts.marks), tuple(parts.done)
        )
        for image, parts in imported.items()
    }
    return replace(document, work=work.but(classes=classes), images=images | dict(document.images))


def _class_named_at_first(work: Work, name: str) -> str | None:
    """Labels that come later still use the old name of a class that has been renamed or merged."""
    return None if name in work.names.values() else work.successor_of(new_identity("c", name, ()))
