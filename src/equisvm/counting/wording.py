"""Figures and findings in words, alike on the terminal and in the report."""

import numpy as np

from equisvm.counting.results import Counts, Difference, Estimate, Total

UNCORRECTED_MEANS = (
    "Means are over the detections that the frame does not cut. The audit does not correct them."
)

VERDICTS = (
    "The intervals cover the audit's error and the variation between replicates. The verdict is "
    "'perhaps' where the interval leaves out 0, but not after allowing for the number of classes and "
    "measurements."
)


def figure(value: float | None) -> str:
    """Whole, or else to three significant digits."""
    if value is None:
        return "-"
    if abs(value) >= 100 or value == round(value):
        return f"{value + 0.0:,.0f}"
    return np.format_float_positional(value, 3, False, False, "-")


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def unit_name(unit: str) -> str:
    return unit.replace("2", "²")


def with_interval(value: Estimate | None) -> str:
    return "-" if value is None else "{} ({} to {})".format(*map(figure, value))


def percent(value: Estimate | None, digits: int = 1) -> str:
    if value is None:
        return "-"
    return "{}% ({} to {})".format(*(f"{100 * each:,.{digits}f}" for each in value))


def totals_table(title: str, parts: dict[str, dict[str, Total]], unit: str) -> list[list[str]]:
    """The header, and a row for each part and class."""
    has_shares = any(len(classes) > 1 for classes in parts.values())
    rows = [
        [
            title,
            "class",
            "total",
            *["share"] * has_shares,
            f"per {unit_name(unit)}",
            "detected",
            "of the total",
            "plots",
        ]
    ]
    for part, classes in parts.items():
        for name, own in classes.items():
            total = (
                "too few plots"
                if own.estimate is None
                else f"{own.estimate:,.0f} ({figure(own.low)} to {figure(own.high)})"
            )
            corrected = [total, *[percent(own.share)] * has_shares, with_interval(own.density)]
            rows.append(
                [part, name, *corrected, figure(own.detected), percent(own.detected_ratio, 0), str(own.plots)]
            )
    return rows


def means_table(counts: Counts, names: list[str]) -> list[list[str]]:
    """The header, and a row for each class and measurement, with a column for all and for each group."""
    parts = [counts.classes, *counts.groups.values()]
    rows = [
        [label, name, *(figure(part[label].means.get(name)) for part in parts)]
        for label, total in counts.classes.items()
        for name in names
        if name in total.means
    ]
    return [["class", "mean of", "all", *counts.groups], *rows]


def differences_table(counts: Counts, measurements: list[str], of_counts: bool = True) -> list[list[str]]:
    """The header, and a row for each difference of these means and, if wanted, of shares and densities."""
    rows = [["groups", "class", "of", "difference", "differs"]]
    titles = {"share": "share, % points", "density": f"density per {unit_name(counts.unit)}"}
    titles = (titles if of_counts else {}) | {name: f"mean {name}" for name in measurements}
    for each in (each for each in counts.differences if each.of in titles):
        ends = np.array([each.estimate, each.low, each.high])
        shown = with_interval(Estimate(*((100 * ends).round(1) if each.of == "share" else ends)))
        rows.append([f"{each.second} less {each.first}", each.label, titles[each.of], shown, _verdict(each)])
    return rows


def _verdict(difference: Difference) -> str:
    if not difference.is_clear:
        return "not shown" if difference.low <= 0 <= difference.high else "perhaps"
    return "yes" if difference.replicated else "in these images"
