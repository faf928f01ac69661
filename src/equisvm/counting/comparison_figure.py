"""The figure of a comparison: a dot for each replicate, each group's interval, and the differences."""

import io
import re
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from equisvm.counting.comparison import DENSITY, SHARE, Comparison, Summary
from equisvm.counting.measurements import without_twins
from equisvm.counting.results import Difference
from equisvm.counting.wording import unit_name

_INK = "#1c2426"
_MOST_MEANS = 12
_WIDTH, _PANEL_HEIGHT = 9.0, 3.1
"""In inches."""
# Text stays text, for an editor, and the same study gives the same file.
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "equisvm",
    "text.parse_math": False,
    "font.size": 9,
}
_STYLE |= {"font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"]}


def comparison_svg(comparison: Comparison, of_measurements: bool = False) -> str | None:
    """A panel for each class's share and density, or for each of its means. None with nothing to compare."""
    differences: dict[tuple[str, str], list[Difference]] = {}
    wanted = without_twins(list(comparison.study.measurements)) if of_measurements else (SHARE, DENSITY)
    for each in comparison.differences():
        differences.setdefault((each.of, each.label), []).append(each)
    panels = [key for key in comparison.summaries if key in differences and key[0] in wanted]
    panels = panels[: _MOST_MEANS if of_measurements else None]
    if not panels:
        return None
    survey = comparison.study.survey
    width = max(2.6, 1.2 + 0.45 * len(survey.groups))
    fitting = max(int(_WIDTH // width), 1)
    columns = min(fitting, len(survey.classes) if len(survey.classes) > 1 else len(panels))
    height = _PANEL_HEIGHT + 0.03 * max(map(len, survey.groups))  # Long names are slanted.
    rows = -(-len(panels) // columns)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # A font may lack a letter.
        figure = Figure(figsize=(max(columns * width, 3.6), rows * height), layout="constrained")
        for place, key in zip(figure.subfigures(rows, columns, squeeze=False).flat, panels, strict=False):
            _panel(place, comparison, *key, differences[key])
        figure.savefig(content := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return re.sub(r"[\x00-\x08\x0b-\x1f]", "", content.getvalue())  # XML cannot hold these.


def _panel(
    place: SubFigure, comparison: Comparison, of: str, label: str, differences: list[Difference]
) -> None:
    survey = comparison.study.survey
    above, below = place.subplots(2, 1, sharex=True, height_ratios=(2, 1))
    colour = np.divide(survey.colour_of(survey.classes.index(label)), 255)
    scale = 100 if of == SHARE else 1
    for group, summary in comparison.summaries[of, label].items():
        _group(above, survey.groups.index(group), summary, of, scale, colour)
    for each in differences:
        ends = scale * np.array([each.estimate, each.low, each.high])
        _interval(below, survey.groups.index(each.second), ends)
    below.axhline(0, color="0.6", linewidth=0.8, linestyle="--", zorder=0)
    titles = {SHARE: "share, %", DENSITY: f"per {unit_name(comparison.study.unit)}"}
    above.set_title(textwrap.fill(label, 30), fontsize=10, fontweight="bold")
    above.set_ylabel(textwrap.fill(titles.get(of, f"mean {of}"), 24))
    below.set_ylabel("difference")
    if of in titles:
        above.set_ylim(bottom=-0.04 * above.get_ylim()[1])
    is_crowded = len(survey.groups) * max(map(len, survey.groups)) > 26
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    below.set_xticks(range(len(survey.groups)), survey.groups, **slant)
    below.set_xlim(-0.6, len(survey.groups) - 0.4)
    for axes in (above, below):
        axes.spines[["top", "right"]].set_visible(False)
    place.align_ylabels()


def _group(axes: Axes, at: int, summary: Summary, of: str, scale: float, colour: np.ndarray) -> None:
    dots = scale * summary.by_replicate
    offsets = np.linspace(-0.3, -0.02, len(dots) + 2)[1:-1]
    axes.scatter(at + offsets, dots, s=22, color=colour, edgecolors=_INK, linewidths=0.5, zorder=3)
    ends = np.array(summary.uncertainty.around(summary.value))
    if of in (SHARE, DENSITY):
        ends = ends.clip(0, 1 if of == SHARE else None)
    _interval(axes, at + 0.14, scale * ends)


def _interval(axes: Axes, at: float, ends: np.ndarray) -> None:
    value, low, high = ends
    reach = [[value - low], [high - value]]
    axes.errorbar(at, value, reach, fmt="D", color=_INK, markersize=4, capsize=3, linewidth=1.2)
