"""equisvm detect"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equisvm.cli import options
from equisvm.cli.messages import exit_if_any, relaying_messages, say_aside, say_table
from equisvm.errors import PassedOverWarning, plural
from equisvm.io.formats import WRITABLE

if TYPE_CHECKING:
    from equisvm.detection.search.results import Results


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
@click.option(
    "--candidates",
    type=options.OUTPUT_FILE,
    metavar="FILE",
    help="Write a CSV with the weak ones too, for an audit.",
)
@click.option("--measure", is_flag=True, help="Add each object's area, lengths and brightness.")
@options.size_in_images
@options.pixel_size
@click.option("--bands", metavar="LIST", help="Where the model's bands are in these images, as in 2 or DAPI.")
@click.option("--project", metavar="max", help="Search the projection of a stack's depths.")
@click.option(
    "--each-depth", is_flag=True, help="Count an object at every depth that shows it, and not once."
)
@click.option("--region", type=options.PATH, metavar="FILE", help="Polygons to search in, and to count by.")
@options.groups
@click.option("--scheduler", metavar="ADDRESS", help="Spread the work over an existing Dask cluster.")
@click.option("--resume", is_flag=True, help="Go on from where the same command was stopped.")
@options.distinct_photos
@options.overwrite
@options.jobs
def detect(model: Path, images: tuple[Path, ...], output: Path, jobs: int | None, **choices: Any) -> None:
    """Find objects in images, folders and mosaics.

    Folders are searched with their subfolders.
    """
    from equisvm import Detector
    from equisvm.cli.progress import showing_progress
    from equisvm.io.atomic import check_apart

    detector = Detector.load(model, n_jobs=jobs)
    check_apart(
        {"-o": output, "--counts": choices["counts"], "--candidates": choices["candidates"]}, {"MODEL": model}
    )
    with relaying_messages(unless=PassedOverWarning), showing_progress() as progress:
        results = detector.detect_all(images, output, **choices, progress=progress)
    # Standard output may be the file that was just written.
    _say_counts(results, output, aside=not (output.is_file() or output.is_dir()))
    _account_for_files(results)
    exit_if_any(results.errors)


def _say_counts(results: "Results", output: Path, aside: bool) -> None:
    images = plural(len(results.images), "image")
    if results.overlapping:
        rows = [
            [path.as_posix(), *(int((found.labels == name).sum()) for name in results.classes)]
            for path, found in results.images.items()
        ]
        say_table(["image", *results.classes], rows, aside)
        click.echo(f"Searched {images}, which overlap, so there is no total: {output}", err=aside)
    elif results.images:
        objects = plural(sum(results.counts.values()), "object")
        if len(results.counts) > 1:
            objects += f" ({', '.join(f'{name} {count:,}' for name, count in results.counts.items())})"
        click.echo(f"Found {objects} in {images}: {output}", err=aside)
        if results.groups:
            rows = [[group, *counts.values()] for group, counts in results.groups.items()]
            say_table(["group", *results.classes], rows, aside)
    if results.images:
        click.echo(
            "These counts are uncorrected. An audit corrects them, and gives their intervals.", err=aside
        )


def _account_for_files(results: "Results") -> None:
    from equisvm.images.inventory import reasons

    searched, failed, passed_over = results.files, len(results.errors), len(results.passed_over)
    if failed or passed_over:
        files = plural(searched + failed + passed_over, "file")
        say_aside(f"Of {files}, {searched:,} searched, {passed_over:,} passed over and {failed:,} failed.")
    for line in reasons(results.passed_over):
        say_aside(f"Passed over {line}")
