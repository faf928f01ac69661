"""equisvm detect"""

from pathlib import Path
from typing import Any

import click

from equisvm.cli import options
from equisvm.cli.messages import exit_if_any, plural, relaying_messages
from equisvm.io.formats import WRITABLE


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
@click.option("--points", is_flag=True, help="Write the centre of each object, and no box.")
@click.option("--draw", type=options.PATH, metavar="DIR", help="Draw the detections on the images.")
@click.option("--counts", type=options.OUTPUT_FILE, metavar="FILE", help="Write a CSV table of counts.")
@click.option("--measure", is_flag=True, help="Add each object's area, lengths and brightness.")
@options.size_in_images
@options.pixel_size
@click.option("--bands", metavar="LIST", help="Where the model's bands are in these images, as in 2 or DAPI.")
@click.option("--project", metavar="max", help="Search the projection of a stack, and not each plane.")
@click.option("--region", type=options.PATH, metavar="FILE", help="Polygons to search in, and to count by.")
@click.option("--scheduler", metavar="ADDRESS", help="Spread the work over an existing Dask cluster.")
@click.option("--resume", is_flag=True, help="Go on from where the same command was stopped.")
@click.option("--overwrite", is_flag=True, help="Replace an output even if it holds labels or corrections.")
@options.jobs
def detect(model: Path, images: tuple[Path, ...], output: Path, jobs: int | None, **choices: Any) -> None:
    """Find objects in images, folders and mosaics.

    Folders are searched with their subfolders.
    """
    from equisvm import Detector
    from equisvm.cli.progress import showing_progress
    from equisvm.io.atomic import check_apart

    detector = Detector.load(model, n_jobs=jobs)
    check_apart({"-o": output, "--counts": choices["counts"]}, {"MODEL": model})
    with relaying_messages(), showing_progress() as progress:
        results = detector.detect_all(images, output, **choices, progress=progress)
    if results.images:
        objects = plural(sum(results.counts.values()), "object")
        if len(results.counts) > 1:
            objects += f" ({', '.join(f'{name} {count:,}' for name, count in results.counts.items())})"
        line = f"Found {objects} in {plural(len(results.images), 'image')}: {output}"
        # Standard output may be the file that was just written.
        click.echo(line, err=not (output.is_file() or output.is_dir()))
    exit_if_any(results.errors)
