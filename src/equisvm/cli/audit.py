"""equisvm audit"""

import shlex
from pathlib import Path
from typing import Any

import click

from equisvm.cli import options
from equisvm.cli.messages import relaying_messages
from equisvm.errors import plural


@click.command()
@click.argument("found", type=options.PATH)
@click.argument("images", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, metavar="DIR", help="The folder to fill.")
@click.option(
    "--plots",
    type=int,
    metavar="N",
    help="How many to draw, or to add.  [default: 30, and 10 for each further group]",
)
@click.option(
    "--plot-size", metavar="SIZE", help="The side of a plot: 200 (pixels), 10m or 50um.  [default: a glance]"
)
@click.option(
    "--threshold", default=0.5, show_default=True, metavar="SCORE", help="The least score that counts."
)
@click.option(
    "--class", "classes", multiple=True, metavar="NAME", help="A class to count. Repeatable.  [default: all]"
)
@click.option("--region", type=options.PATH, metavar="FILE", help="Polygons to count in, and to count by.")
@options.groups
@options.pixel_size
@click.option("--seed", default=0, show_default=True, metavar="N", help="The same seed draws the same plots.")
@options.distinct_photos
@options.overwrite
def audit(found: Path, images: tuple[Path, ...], output: Path, **choices: Any) -> None:
    """Draw random plots, whose true counts correct a detector's total.

    FOUND is a file of detections, from any detector. Name every image that was searched.
    """
    import equisvm

    with relaying_messages():
        plots = equisvm.audit(found, images, output, **choices)
    folder = shlex.quote(str(output))
    click.echo(
        f"{output / 'plots.csv'} has {plural(plots, 'plot')}, and {output / 'pictures'} a picture of each."
    )
    click.echo("In the column `counted`, write how many objects truly have their centre in each. Then:")
    click.echo(f"  equisvm count {folder} --report report.html")
