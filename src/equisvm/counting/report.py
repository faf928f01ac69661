"""One HTML file with all that a reviewer asks of a count."""

from contextlib import suppress
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np

from equisvm.counting import charts
from equisvm.counting.audits import Audit, Counts
from equisvm.errors import EquisvmError
from equisvm.files.fields import IS_CUT
from equisvm.images.scale import Units

_SHOWN, _MOST_ROWS, _MOST_CHARTS = 16, 2000, 16


def page_of(audit: Audit, counts: Counts, notes: list[str]) -> str:
    survey, design = audit.survey, audit.design
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("equisvm.counting", "."), autoescape=True, trim_blocks=True
    )
    environment.filters["figure"] = figure
    sections = {name: _section(audit, label, notes) for label, name in enumerate(survey.classes)}
    found = survey.found[survey.is_detected]
    by_image = np.zeros((len(survey.images), len(survey.classes)), int)
    np.add.at(by_image, (found.image, found.label), 1)
    unit, area = list(counts.areas.items())[-1]
    sides = np.median(design.boxes[:, 2:] - design.boxes[:, :2], axis=0).astype(int).tolist()
    return environment.get_template("report.html").render(
        counts=counts,
        sections=sections,
        survey=survey,
        facts=audit.facts,
        notes=list(dict.fromkeys(notes)),
        version=version("equisvm"),
        area=area / 1e6 if unit == "px" else area,
        unit={"px": "megapixels", "mm2": "mm²"}.get(unit, unit),
        by_image=list(zip(survey.images, by_image.tolist(), strict=True))[:_MOST_ROWS],
        frame=len(design.weights),
        drawn=len(design.drawn),
        sides=sides,
    )


def figure(value: float | None) -> str:
    """Whole, or else to three significant digits."""
    if value is None:
        return "–"
    return (
        f"{value:,.0f}"
        if abs(value) >= 100 or value == round(value)
        else np.format_float_positional(value, 3, False, False, "-")
    )


def _section(audit: Audit, label: int, notes: list[str]) -> dict[str, Any]:
    survey = audit.survey
    found = survey.found
    rows = np.flatnonzero(survey.is_detected & (found.label == label))
    section: dict[str, Any] = {
        "checked": int(np.nansum(audit.counts[label])),
        "sizes": [],
        "map": None,
        "sheets": {},
    }
    for name, values in list(_sizes(audit, rows).items())[:_MOST_CHARTS]:
        # The boxes around points all have one size, which was never measured.
        if len(known := values[np.isfinite(values)]) and np.ptp(known) > 1e-3 * np.abs(known).max():
            section["sizes"].append(
                (name, charts.histogram(name, known), np.percentile(known, [25, 50, 75]).tolist())
            )
    scores = np.where(found.label == label, found.score, np.nan)
    surest = rows[np.argsort(-found.score[rows], kind="stable")][: max(len(rows) // 2, _SHOWN)]
    doubtful = np.argsort(np.abs(scores - survey.threshold), kind="stable")[
        : min(_SHOWN, np.isfinite(scores).sum())
    ]
    with suppress(EquisvmError):
        section["map"] = charts.density_map(survey, rows)
        sure = surest[:: max(len(surest) // _SHOWN, 1)][:_SHOWN]
        section["sheets"] = {
            "Sure": charts.close_ups(survey, sure),
            "Doubtful": charts.close_ups(survey, doubtful[np.argsort(-scores[doubtful])]),
        }
        return section
    notes.append("some images cannot be read from where they were, so the report lacks their pictures.")
    return section


def _sizes(audit: Audit, rows: np.ndarray) -> dict[str, np.ndarray]:
    """What `detect --measure` gave, in units if there are any, or else the lengths of the boxes."""
    found, scales = audit.survey.found[rows], audit.survey.scales
    twins = {
        name
        for name in found.measures
        if any(f"{name}_{unit}" in found.measures for unit in ("m", "m2", "um", "um2"))
    }
    if measures := {name: values for name, values in found.measures.items() if name not in {*twins, IS_CUT}}:
        return measures
    if scales is None:
        return {"length of the box, pixels": found.lengths}
    units = Units.of(scales[0])
    return {f"length of the box, {units.length}": found.lengths * scales[found.image] / units.metres}
