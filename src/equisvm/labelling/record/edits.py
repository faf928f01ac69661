"""Changes to the marks and the classes. Each gives the change that undoes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import shapely

from equisvm.errors import EquisvmError
from equisvm.labelling.record.document import Document, split_plane_id
from equisvm.labelling.record.marks import Entries, Mark, Marks, Name, Parts, Value
from equisvm.labelling.record.sameness import extents, near, same_objects
from equisvm.labelling.record.work import Size, Work

_DRAWN_OVER = 0.2
"""A new mark replaces one whose centre lies within this share of their size."""
Item = TypeVar("Item")


class Conflict(EquisvmError):
    """Another tab has changed the same thing."""


class Change(Value):
    add: Parts = Parts()
    remove: Parts = Parts()


class ClassChange(Value):
    name: Name
    """Its identity or its name. A name that is not yet known adds a class."""
    renamed: Name | None = None
    size: Size | None = None
    removed: bool = False
    merged_into: str | None = None


@dataclass(frozen=True)
class Edit:
    images: Mapping[str, Change] = field(default_factory=dict)
    classes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Only the fields that change, so that undoing a size does not bring back an old name."""


def edit_of_class(document: Document, change: ClassChange) -> Edit:
    work, labels = document.work.with_classes([change.name])
    label, into = labels[change.name], change.merged_into
    if label not in work.names or (into and (into == label or into not in work.names)):
        raise Conflict("That class is no longer there.")
    if not (change.removed or into):
        stated = {"name": change.renamed, "size": change.size}
        return Edit(classes={change.name: {key: value for key, value in stated.items() if value}})
    images = {}
    for image, entries in document.images.items():
        if own := entries.marks.items[entries.marks.label == label].tolist():
            moved = [mark.but(label=into) for mark in own] if into else []
            images[image] = Change(add=Parts(marks=moved), remove=Parts(marks=own))
    return Edit(images, {label: {"is_gone": True, "merged_into": into}})


def apply(document: Document, edit: Edit, is_strict: bool = True) -> tuple[Document, Edit]:
    """Gives the document then, and the edit that undoes this one."""
    stated = [mark for own in edit.images.values() for mark in (*own.add.marks, *own.remove.marks)]
    before, labels = document.work.with_classes([*edit.classes, *(mark.label for mark in stated)])
    work, classes = _with_fields(before, {labels[key]: fields for key, fields in edit.classes.items()})
    # A mark is removed from the class that it was in, and added to the one that its class has become.
    old = {key: before.successor_of(label) for key, label in labels.items()}
    new = {key: work.successor_of(label) for key, label in labels.items()}
    if not {split_plane_id(image)[0] for image in edit.images} <= {file.id for file in work.files}:
        raise Conflict("That image is no longer in the record.")
    images, undoing = dict(document.images), {}
    for image, change in edit.images.items():
        if is_strict and not all(new[mark.label] for mark in change.add.marks):
            raise Conflict("That class has been removed, so this change was left out.")
        added, removed = _relabelled(change.add, new), _relabelled(change.remove, old)
        images[image], undoing[image] = _changed(document.of(image), added, removed, work, is_strict)
    # Another tab may have added marks to a class since the edit that takes it away was made.
    if any(fields.get("is_gone") for fields in edit.classes.values()):
        used = {label for entries in images.values() for label, _ in entries.tallies}
        if not used <= set(work.names):
            raise Conflict("That class has new marks, so this change was left out.")
    return replace(document, work=work, images=images), Edit(undoing, classes)


def without_loops(mark: Mark) -> Mark:
    """An outline that crosses itself stands for all that it encloses."""
    if mark.outline is None or (ring := shapely.LinearRing(mark.outline)).is_simple:
        return mark
    faces = shapely.get_parts(shapely.polygonize([shapely.node(ring)]))
    if not len(faces):
        raise EquisvmError("That outline encloses nothing. Draw around the object.")
    largest = max(shapely.get_parts(shapely.union_all(faces)), key=lambda piece: piece.area)
    return mark.but(outline=tuple(map(tuple, np.round(largest.exterior.coords[:-1], 2).tolist())))


def _with_fields(work: Work, changes: Mapping[str, Mapping[str, Any]]) -> tuple[Work, dict[str, Any]]:
    if not changes:
        return work, {}
    earlier = {
        own.id: own.model_dump(include=set(changes[own.id])) for own in work.classes if own.id in changes
    }
    work = work.but(classes=tuple(each.but(**changes.get(each.id, {})) for each in work.classes))
    names = list(work.names.values())
    for name in (name for name in names if names.count(name) > 1):
        raise EquisvmError(f"There is a class '{name}' already. To join the two, merge them.")
    return work, earlier


def _relabelled(parts: Parts, labels: Mapping[str, str | None]) -> Parts:
    return parts.but(marks=[mark.but(label=labels[mark.label]) for mark in parts.marks if labels[mark.label]])


def _changed(
    entries: Entries, add: Parts, remove: Parts, work: Work, is_strict: bool
) -> tuple[Entries, Change]:
    held, added, removed = entries.marks, Marks.of(add.marks), Marks.of(remove.marks)
    is_removed = np.isin(held.key, removed.key) & ~np.isin(held.key, added.key)
    is_new = ~np.isin(added.key, held.key[np.isin(held.key, added.key)])
    # The same change twice is no fault, since its answer may have been lost.
    if is_strict and is_new.any() and np.isin(held.key, removed.key).sum() < len(removed):
        raise Conflict("Another tab has changed that mark, so this change was left out.")
    added = added[is_new]
    is_removed[_drawn_over(held, added, work.sizes)] = True
    done, done_added, done_removed = _exchanged(entries.done, add.done, remove.done)
    rejected, rejected_added, rejected_removed = _exchanged(entries.rejected, add.rejected, remove.rejected)
    undoing = Change(
        add=Parts(marks=held.items[is_removed].tolist(), done=done_removed, rejected=rejected_removed),
        remove=Parts(marks=added.items.tolist(), done=done_added, rejected=rejected_added),
    )
    kept = held[~is_removed] if is_removed.any() else held
    return Entries(Marks.joined([kept, added]), done, rejected), undoing


def _drawn_over(held: Marks, added: Marks, sizes: Mapping[str, float]) -> np.ndarray:
    """The rows of the marks on whose objects the new ones lie."""
    new = extents(added, sizes)
    rows = near(held.xyxy, new)
    labels = added.label, held.label[rows]
    return rows[same_objects(new, extents(held[rows], sizes), _DRAWN_OVER, labels)[1]]


def _exchanged(
    held: tuple[Item, ...], add: list[Item], remove: list[Item]
) -> tuple[tuple[Item, ...], list[Item], list[Item]]:
    """The items afterwards, those that are new, and those that have gone."""
    if not add and not remove:
        return held, [], []
    known, unwanted = set(held), set(remove) - set(add)
    new = [each for each in dict.fromkeys(add) if each not in known]
    gone = [each for each in held if each in unwanted]
    return (*(each for each in held if each not in unwanted), *new), new, gone
