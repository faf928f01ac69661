"""What the page shows of an audit, and of each of its plots."""

from typing import Any

import numpy as np

from equisvm.counting.config import Interval
from equisvm.counting.plot_size import usual_length
from equisvm.detection.geometry import coverage
from equisvm.errors import EquisvmError
from equisvm.labelling.notes import plain
from equisvm.labelling.results.audit_now import AuditNow

Json = dict[str, Any]
_SHARE_OF_A_PLOT = 0.15
"""The size at which objects are shown that are only points."""


def state(now: AuditNow) -> Json:
    audit, survey = now.audit, now.audit.survey
    counts = [None if np.isnan(own).any() else own.astype(int).tolist() for own in audit.counts.T]
    return {
        "number": now.saved.number,
        "origin": now.origin(),
        "reasons": now.reasons(),
        "classes": [
            {"name": name, "colour": "#{:02x}{:02x}{:02x}".format(*survey.colour_of(label))}
            for label, name in enumerate(survey.classes)
        ],
        "counts": counts,
        **_findings(now, checked=len(counts) - counts.count(None)),
    }


def plot(now: AuditNow, number: int) -> Json:
    """With the detections in it, and those around it, which belong to other plots."""
    survey, design = now.audit.survey, now.audit.design
    drawn = design.drawn[number]
    box, image = design.boxes[drawn], design.image[drawn]
    size = usual_length(survey) or _SHARE_OF_A_PLOT * (box[2:] - box[:2]).max()
    rows = survey.searched[(survey.searched[:, :2] == (image, design.zone[drawn])).all(axis=1), 2:]
    ground = rows[coverage.meets(rows, box)].clip(np.tile(box[:2], 2), np.tile(box[2:], 2))
    found, picture = survey.found, now.pictures[image]
    is_near = coverage.meets(found.xyxy, box + size * np.array([-1, -1, 1, 1])) & (found.image == image)
    return {
        "image": picture and picture.id,
        "name": survey.images[image].name,
        "box": box.tolist(),
        "ground": ground.tolist(),
        "objectSize": float(size),
        "detections": [
            {
                "id": row,
                "label": int(found.label[row]),
                "box": found.xyxy[row].round(1).tolist(),
                "isInside": bool(design.plot_of_found[row] == drawn),
            }
            for row in np.flatnonzero(survey.is_detected & is_near).tolist()
        ],
        "clicks": [click.model_dump() for click in now.saved.clicks.get(number, ())],
    }


def _findings(now: AuditNow, checked: int) -> Json:
    nothing: Json = {"totals": [], "hasFigure": False}
    if checked < min(Interval.FEWEST_PLOTS, len(now.audit.design.drawn)):
        return nothing | {
            "notes": [f"Check the plots in order. Totals appear after {Interval.FEWEST_PLOTS}."]
        }
    try:
        counts, notes = now.count()
    except EquisvmError as error:
        return nothing | {"notes": [plain(str(error))]}
    shown = ("detected", "estimate", "low", "high", "plots", "more_plots")
    return {
        "totals": [
            {key: round(getattr(total, key) or 0) for key in shown} for total in counts.classes.values()
        ],
        "hasFigure": bool(counts.differences),
        "notes": notes,
    }
