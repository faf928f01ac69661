"""equisvm detect"""

from typing import Any

import click

from equisvm.cli import options
from equisvm.io.format_names import WRITABLE


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("images", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="OUT", help="The file or folder to write."
)
@click.option(
    "--to", metavar="FORMAT", help=f"The format of OUT, if its extension does not say: {', '.join(WRITABLE)}."
)
@click.option(
    "--threshold",
    default=0.5,
    show_default=True,
    metavar="SCORE",
    help="The least score, from 0 to 1. At 0 every candidate is written.",
)
@click.option("--draw", type=options.PATH, metavar="DIR", help="Draw the detections on the images.")
@click.option("--counts", type=options.OUTPUT_FILE, metavar="FILE", help="Write a CSV table of counts.")
@options.size_in_images
@click.option("--region", type=options.PATH, metavar="FILE", help="Polygons to search in, and to count by.")
@click.option("--scheduler", metavar="ADDRESS", help="Spread the work over an existing Dask cluster.")
@click.option("--resume", is_flag=True, help="Go on from where the same command was stopped.")
@options.jobs
def detect(**arguments: Any) -> None:
    """Find objects in images, folders and mosaics.

    Folders are searched with their subfolders.
    """
    from equisvm.cli.detect_run import DetectRun

    DetectRun(**arguments).run()
