"""equisvm count"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equisvm.cli import options
from equisvm.cli.messages import relaying_messages, say_table
from equisvm.errors import plural

if TYPE_CHECKING:
    from equisvm import Counts, Estimate, Total


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.as_json
@click.option(
    "--report",
    type=options.OUTPUT_FILE,
    metavar="FILE",
    help="Write one HTML file with the figures and methods, and beside it the comparison as SVG.",
)
@click.option(
    "--table",
    type=options.OUTPUT_FILE,
    metavar="FILE",
    help="Write a CSV with a row for each image and class.",
)
@options.overwrite
def count(folder: Path, as_json: bool, report: Path | None, table: Path | None, overwrite: bool) -> None:
    """Give totals, shares and differences with their 95% intervals, from an audit that is filled in."""
    import equisvm

    with relaying_messages():
        counts = equisvm.count(folder, report=report, table=table, overwrite=overwrite)
    if as_json:
        click.echo(json.dumps(_as_json(counts), indent=2))
        return
    _say_totals(counts)
    _say_tables(counts)


def _say_totals(counts: "Counts") -> None:
    from equisvm.counting import wording

    for name, total in counts.classes.items():
        click.echo(
            f"{name}: {total.estimate:,.0f}, with a 95% interval of {total.low:,.0f} to {total.high:,.0f}."
        )
        share = f"{wording.percent(total.share)} of these classes, and " * (len(counts.classes) > 1)
        click.echo(f"  That is {share}{wording.with_interval(total.density)} per {counts.unit}.")
        more = f" About {total.more_plots:,} more would halve the interval." * bool(total.more_plots)
        click.echo(
            f"  The detector's uncorrected count was {total.detected:,}, and {plural(total.plots, 'plot')} "
            f"were checked.{more}"
        )


def _say_tables(counts: "Counts") -> None:
    from equisvm.counting import wording
    from equisvm.counting.measurements import without_twins

    measurements = without_twins(
        list(dict.fromkeys(name for total in counts.classes.values() for name in total.means))
    )
    tables = {
        "By polygon:": wording.totals_table("polygon", counts.regions, counts.unit),
        "By group:": wording.totals_table("group", counts.groups, counts.unit),
        wording.UNCORRECTED_MEANS: wording.means_table(counts, measurements),
        f"Differences. {wording.VERDICTS}": wording.differences_table(counts, measurements),
    }
    for title, (header, *rows) in tables.items():
        if rows:
            click.echo("\n" + click.wrap_text(title, 100))
            say_table(header, rows)


def _as_json(counts: "Counts") -> dict[str, Any]:
    def by_class(classes: dict[str, "Total"]) -> dict[str, Any]:
        return {name: _total_as_json(total) for name, total in classes.items()}

    return {
        "classes": by_class(counts.classes),
        "regions": {name: by_class(classes) for name, classes in counts.regions.items()},
        "groups": {name: by_class(classes) for name, classes in counts.groups.items()},
        "differences": list(map(asdict, counts.differences)),
        "more_plots": {name: total.more_plots for name, total in counts.classes.items()},
        "area": counts.areas,
        "unit": counts.unit,
        "density": {
            name: {f"per_{counts.unit}": _ends(total.density)} if counts.unit in counts.areas else {}
            for name, total in counts.classes.items()
        },
    }


def _total_as_json(total: "Total") -> dict[str, Any]:
    figures = {key: getattr(total, key) for key in ("detected", "estimate", "low", "high", "plots")}
    intervals = {key: _ends(getattr(total, key)) for key in ("share", "density", "detected_ratio")}
    return figures | intervals | {"means": total.means}


def _ends(value: "Estimate | None") -> dict[str, float | None]:
    return dict.fromkeys(("estimate", "low", "high")) if value is None else value._asdict()
