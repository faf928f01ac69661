"""equisvm count"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equisvm.cli import options
from equisvm.cli.messages import plural, relaying_messages, say_table

if TYPE_CHECKING:
    from equisvm import Counts, Total


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.as_json
@click.option(
    "--report",
    type=options.OUTPUT_FILE,
    metavar="FILE",
    help="Write one HTML file with the figures and methods.",
)
@options.overwrite
def count(folder: Path, as_json: bool, report: Path | None, overwrite: bool) -> None:
    """Give the total and its 95% interval, from an audit that is filled in."""
    import equisvm

    with relaying_messages():
        counts = equisvm.count(folder, report=report, overwrite=overwrite)
    if as_json:
        click.echo(json.dumps(_as_json(counts), indent=2))
        return
    for name, total in counts.classes.items():
        click.echo(f"{name}: {total.estimate:,.0f}, with a 95% interval of {_interval(total)}.")
        for unit, (middle, low, high) in _densities(counts, total).items():
            click.echo(
                f"  That is {middle:,.4g} per {unit} ({low:,.4g} to {high:,.4g}), on "
                f"{counts.areas[unit]:,.4g} {unit}."
            )
        more = f" About {total.more_plots:,} more would halve the interval." * bool(total.more_plots)
        click.echo(
            f"  The detector counted {total.detected:,}, and {plural(total.plots, 'plot')} were "
            f"checked.{more}"
        )
    rows = [
        [
            title,
            name,
            own.detected,
            None if own.estimate is None else round(own.estimate),
            _interval(own),
            own.plots,
        ]
        for title, classes in counts.regions.items()
        for name, own in classes.items()
    ]
    if rows:
        say_table(["polygon", "class", "detected", "total", "95% interval", "plots"], rows)


def _interval(total: "Total") -> str:
    return "too few plots" if total.estimate is None else f"{total.low:,.0f} to {total.high:,.0f}"


def _densities(counts: "Counts", total: "Total") -> dict[str, list[float]]:
    ends = [each or 0 for each in (total.estimate, total.low, total.high)]
    return {unit: [each / area for each in ends] for unit, area in counts.areas.items() if unit != "px"}


def _as_json(counts: "Counts") -> dict[str, Any]:
    def figures(classes: dict[str, "Total"]) -> dict[str, Any]:
        keys = ("detected", "estimate", "low", "high", "plots")
        return {name: {key: getattr(total, key) for key in keys} for name, total in classes.items()}

    densities = {
        name: {
            f"per_{unit}": dict(zip(("estimate", "low", "high"), own, strict=True))
            for unit, own in _densities(counts, total).items()
        }
        for name, total in counts.classes.items()
    }
    return {
        "classes": figures(counts.classes),
        "regions": {title: figures(classes) for title, classes in counts.regions.items()},
        "more_plots": {name: total.more_plots for name, total in counts.classes.items()},
        "area": counts.areas,
        "density": densities,
    }
