"""A study as one long table, with a row for each image and class, for R or Prism."""

from pathlib import Path

import numpy as np

from equisvm.counting.study import Study
from equisvm.io.spreadsheet import write_rows


def write_tidy_table(path: Path, study: Study) -> None:
    """With a region, an image has rows for each polygon on it. No two rows share an object."""
    survey, design = study.survey, study.design
    pieces, piece_of_plot = survey.pieces(design.image, design.zone)

    def sums(by_plot: np.ndarray) -> np.ndarray:
        return np.bincount(piece_of_plot, by_plot, len(pieces))

    corrected = np.array([sums(_corrected_by_plot(study, label)) for label in range(len(survey.classes))])
    areas = sums(study.plot_areas)
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = {
            "detected": np.array([sums(own) for own in design.detected]),
            "corrected": corrected,
            "share": corrected / corrected.sum(axis=0),
            f"area_{study.unit}": np.broadcast_to(areas, corrected.shape),
            f"density_per_{study.unit}": corrected / areas,
        }
        cell = survey.found.label * len(pieces) + piece_of_plot[design.plot_of_found]
        for name, values in study.measurements.items():
            known = np.isfinite(values)
            totals, counts = (
                np.bincount(cell[known], each, corrected.size) for each in (values[known], None)
            )
            figures[f"mean_{name}"] = (totals / counts).reshape(corrected.shape)
    rows = []
    for index, (image, zone) in enumerate(pieces):
        place: list[str | None] = [survey.images[image].name]
        place += [survey.zone_name(zone)] if survey.polygons else []
        place += survey.members.get((image, zone), (None, None)) if survey.groups else []
        for label, name in enumerate(survey.classes):
            rows.append([*place, name, *(_number(values[label, index]) for values in figures.values())])
    header = ["image", *["region"] * bool(survey.polygons), *["group", "replicate"] * bool(survey.groups)]
    write_rows(path, [*header, "label", *figures], rows)


def _corrected_by_plot(study: Study, label: int) -> np.ndarray:
    """Each group has its own correction. One with too few plots has none, since another's may not fit it."""
    by_plot = np.full(len(study.plot_areas), np.nan)
    for part in [*study.groups.values(), *filter(None, [study.ungrouped])] if study.groups else [study.whole]:
        if own := part.classes[label]:
            by_plot[part.within] = own.spread()[part.within]
    return by_plot


def _number(value: float) -> float | None:
    if not np.isfinite(value):
        return None
    return round(value) if value == round(value) else float(f"{value:.6g}")
