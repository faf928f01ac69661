"""What is in view of one image, and the objects of one class for the gallery."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.files.fields import rounded
from equisvm.io.formats import page_labels
from equisvm.labelling.live.loop import Proposed
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.sameness import extents
from equisvm.labelling.results.counts import Count
from equisvm.labelling.results.found import Found
from equisvm.labelling.results.runs import covered
from equisvm.labelling.workspace import Workspace

Json = dict[str, Any]
CROWD = 5000
"""More objects than this cannot be told apart on a screen, so a sample of them is sent as dots."""
_DOTS = 12000
GALLERY_PAGE = 60


def marks_in(document: Document, picture: Picture, view: Sequence[float]) -> Json:
    entries, pixel = document.of(picture.id), picture.pixel_size(document.work.settings.pixel_size)
    rows = np.flatnonzero(coverage.meets(entries.marks.xyxy, np.array(view)))
    rejected = entries.rejected_boxes[coverage.meets(entries.rejected_boxes, np.array(view))]
    crowd = _crowd(entries.marks.xyxy[rows], entries.marks.label[rows])
    return {
        "marks": [] if crowd else [mark.plain() for mark in entries.marks.items[rows]],
        "crowd": crowd,
        "done": entries.done,
        "rejected": [{"box": box} for box in rejected[:CROWD].tolist()],
        "pixelSize": pixel and pixel.width,
    }


def proposals_in(workspace: Workspace, picture: Picture, view: Sequence[float], of_run: bool) -> Json:
    """The chosen run's, or else the live model's. Those that the user has answered are left out."""
    proposed = _of_run(workspace, picture, view) if of_run else workspace.loop.propose(picture, view)
    document, found = workspace.record.document, proposed.found
    found = found[found.score >= document.work.settings.threshold].in_classes_of(document.work)
    found = found.unanswered(document, picture.id)
    crowd = _crowd(found.xyxy, found.label)
    return {
        "found": [] if crowd else list(_as_proposals(found, document)),
        "crowd": crowd,
        "area": None if crowd else proposed.area,
        "objectSize": proposed.object_size,
        "isWhole": proposed.is_whole,
    }


def gallery(count: Count, label: str, of_marks: bool, start: int) -> Json:
    """A page of the marks of a class, or of its detections with the most doubtful first."""
    planes = [objects for file in count.files for objects in file.planes]
    if of_marks:
        rows = [np.flatnonzero(each.marks.label == label) for each in planes]
        order = np.arange(sum(map(len, rows)))
    else:
        rows = [
            np.flatnonzero((own.found.label == label) & (own.found.score >= count.threshold))
            for own in planes
        ]
        sureness = [
            each.found.score[own] * np.nan_to_num(each.found.class_score[own], nan=1)
            for each, own in zip(planes, rows, strict=True)
        ]
        order = np.argsort(np.concatenate(sureness), kind="stable")
    plane_of, row_of = np.repeat(np.arange(len(planes)), list(map(len, rows))), np.concatenate(rows)
    items = []
    for index in order[start : start + GALLERY_PAGE]:
        objects, row = planes[plane_of[index]], row_of[index : index + 1]
        if of_marks:
            box = extents(objects.marks[row], count.document.work.sizes)[0]
            item = {"mark": objects.marks.items[row[0]].plain(), "box": rounded(box)}
        else:
            item = next(_as_proposals(objects.found[row], count.document))
        items.append(item | {"image": objects.picture.id})
    return {"items": items, "total": len(order), "pageSize": GALLERY_PAGE}


def _of_run(workspace: Workspace, picture: Picture, view: Sequence[float]) -> Proposed:
    run = workspace.runs.chosen
    if run is None or picture.file_id not in covered(run.images, workspace.folder.listing):
        return Proposed()
    if (loaded := workspace.runs.load(run)).fault:
        return Proposed()
    found = loaded.on(picture)
    sides = (found.xyxy[:CROWD, 2:] - found.xyxy[:CROWD, :2]).max(axis=1)
    area = np.clip(view, 0, [picture.width, picture.height] * 2)
    size = float(np.median(sides)) if len(sides) else loaded.usual_size
    return Proposed(found[coverage.meets(found.xyxy, area)], area.tolist(), size)


def _as_proposals(found: Found, document: Document) -> Iterator[Json]:
    for shape, box, chance in zip(
        found.shapes(document.kinds), found.extents(document), found.class_score, strict=True
    ):
        yield {
            "mark": page_labels.as_entry(shape),
            "box": rounded(box),
            "score": round(shape.score or 0, 3),
            "classScore": None if np.isnan(chance) else round(float(chance), 3),
        }


def _crowd(xyxy: np.ndarray, labels: np.ndarray) -> Json | None:
    """For each class, the number of its objects and some of their centres."""
    if len(xyxy) <= CROWD:
        return None
    # At random, since every nth of an orderly list would show as stripes.
    shown = np.random.default_rng(0).random(len(xyxy)) < _DOTS / len(xyxy)
    return {
        label: {
            "count": int((labels == label).sum()),
            "dots": centres(xyxy[shown & (labels == label)]).astype(int).ravel().tolist(),
        }
        for label in set(labels.tolist())
    }
