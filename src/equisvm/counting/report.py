"""One HTML file with all that a reviewer asks of a count."""

from contextlib import suppress
from typing import Any

import jinja2
import numpy as np

from equisvm.counting import charts, wording
from equisvm.counting.audits import Audit
from equisvm.counting.comparison import Comparison
from equisvm.counting.comparison_figure import comparison_svg
from equisvm.counting.measurements import is_cut, measurements_of, varies, without_twins
from equisvm.counting.methods import methods_of
from equisvm.counting.results import Counts
from equisvm.counting.survey import Survey
from equisvm.errors import EquisvmError, plural
from equisvm.images.scale import Units

_SHOWN, _MOST_ROWS, _MOST_CHARTS = 16, 2000, 16


def page_of(audit: Audit, counts: Counts, notes: list[str], origin: str = "") -> str:
    survey, study = audit.survey, audit.study
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("equisvm.counting", "."), autoescape=True, trim_blocks=True
    )
    environment.filters["figure"] = wording.figure
    sections = {name: _section(audit, label, notes) for label, name in enumerate(survey.classes)}
    comparison, measurements = Comparison(study), without_twins(list(study.measurements))
    figures = [comparison_svg(comparison, of_measurements) for of_measurements in (False, True)]
    return environment.get_template("report.html").render(
        counts=counts,
        origin=origin,
        sections=sections,
        survey=survey,
        wording=wording,
        plural=plural,
        measurements=measurements,
        notes=list(dict.fromkeys(notes)),
        methods=methods_of(audit, counts),
        area=study.whole.area,
        figures=[svg and charts.as_data("svg+xml", svg.encode()) for svg in figures],
        confusion=_confusion(audit),
        by_image=_by_image(survey),
    )


def _by_image(survey: Survey) -> list[list[str]]:
    found = survey.found[survey.is_detected]
    counts = np.zeros((len(survey.images), len(survey.classes)), int)
    np.add.at(counts, (found.image, found.label), 1)
    groups: list[dict[str, None]] = [{} for _ in survey.images]
    for (image, _), member in survey.members.items():
        groups[image][member.group] = None
    rows = [
        [image.name, *[", ".join(own)] * bool(survey.groups), *map(wording.figure, row)]
        for image, own, row in zip(survey.images[:_MOST_ROWS], groups, counts.tolist(), strict=False)
    ]
    return [["image", *["group"] * bool(survey.groups), *survey.classes], *rows]


def _model(audit: Audit) -> dict[str, Any]:
    """What is on record of the detector, if anything."""
    return audit.facts.get("made", {}).get("model", {})


def _confusion(audit: Audit) -> list[list[str]]:
    """As training measured it. The plots give counts, and so cannot tell which object was called what."""
    called = _model(audit).get("called", {})
    columns = list(dict.fromkeys(name for row in called.values() for name in row))
    rows = [[name, *(wording.figure(row.get(column)) for column in columns)] for name, row in called.items()]
    return [["labelled as", *columns], *rows]


def _section(audit: Audit, label: int, notes: list[str]) -> dict[str, Any]:
    survey = audit.survey
    found = survey.found
    rows = np.flatnonzero(survey.is_detected & (found.label == label))
    section: dict[str, Any] = {
        "colour": "#{:02x}{:02x}{:02x}".format(*survey.colour_of(label)),
        "sizes": [],
        "map": None,
        "sheets": {},
    }
    for name, values in list(_sizes(audit, label, rows).items())[
        : max(_MOST_CHARTS // len(survey.classes), 1)
    ]:
        if varies(known := values[np.isfinite(values)]):
            section["sizes"].append(
                (
                    name,
                    charts.histogram(name, known, section["colour"]),
                    np.percentile(known, [25, 50, 75]).tolist(),
                )
            )
    scores = np.where(found.label == label, found.score, np.nan)
    scored = rows[np.isfinite(found.score[rows])]
    surest = scored[np.argsort(-found.score[scored], kind="stable")][: max(len(scored) // 2, _SHOWN)]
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


def _sizes(audit: Audit, label: int, rows: np.ndarray) -> dict[str, np.ndarray]:
    """What `detect --measure` gave, or else the lengths of the boxes that a detector fitted."""
    survey = audit.survey
    if measurements := measurements_of(survey):
        return {name: measurements[name][rows] for name in without_twins(list(measurements))}
    if survey.classes[label] in _model(audit).get("from_points", ()):
        return {}
    found = survey.found[rows]
    found = found[(found.lengths > 0) & np.isfinite(found.score) & ~is_cut(survey)[rows]]
    if survey.scales is None:
        return {"length of the box, pixels": found.lengths}
    units = Units.of(survey.scales[0])
    return {f"length of the box, {units.length}": found.lengths * survey.scales[found.image] / units.metres}
