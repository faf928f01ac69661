"""A first guess at the size of objects that are marked with points. The user sees it, and can mend it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from equisvm.detection.config import QuickLearning
from equisvm.detection.data.point_size import estimate_size
from equisvm.images.raster import Raster, open_raster
from equisvm.labelling.folder import Listing
from equisvm.labelling.record import edits
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.marks import POINT


def with_guessed_sizes(document: Document, listing: Listing, edit: edits.Edit) -> edits.Edit:
    """They are part of the edit, so that undoing it takes them back."""
    sizes = document.work.sizes
    added = (mark for change in edit.images.values() for mark in change.add.marks)
    if edit.images and not any(mark.point and mark.label not in sizes for mark in added):
        return edit
    after = edits.apply(document, edit)[0]
    guesses = {
        name: {"size": round(estimate_size(iter(clicks)))}
        for label, name in after.work.names.items()
        if label not in sizes
        and after.tallies[label, POINT] >= QuickLearning.LEAST_OBJECTS
        and (clicks := list(_clicks(after, listing, label)))
    }
    return replace(edit, classes=guesses)


def _clicks(document: Document, listing: Listing, label: str) -> Iterator[tuple[Raster, np.ndarray, float]]:
    for image, entries in document.images.items():
        if entries.tallies[label, POINT] and (picture := listing.usable.get(image)):
            points = entries.marks.xyxy[(entries.marks.label == label) & (entries.marks.kind == POINT), :2]
            yield open_raster(picture.source, picture.learned), points, 1.0
