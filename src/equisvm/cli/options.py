"""Options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equisvm.errors import EquisvmError

if TYPE_CHECKING:
    from equisvm.io.regions import Regions

# The library judges paths, so that a fault gets the same one line wherever it is found.
PATH = click.Path(path_type=Path, readable=False)


class _OutputFile(click.Path):
    """A Path forgets a final slash, and `-o models/` would become a file of that name."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).endswith(("/", os.sep)):
            raise EquisvmError(f"{value} names a folder, and this output is a file. Add the file's name.")
        return super().convert(value, param, ctx)


OUTPUT_FILE = _OutputFile(path_type=Path, readable=False)

jobs = click.option("--jobs", type=int, metavar="N", help="Threads to use.  [default: one for each core]")
overwrite = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace files even if equisvm did not write them, or they were changed.",
)
distinct_photos = click.option(
    "--distinct-photos",
    is_flag=True,
    help="The photographs show different things, though taken close together.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
ignore = click.option(
    "--ignore",
    multiple=True,
    metavar="NAME",
    help="A class that is neither wanted nor background. Repeatable.",
)
size_in_images = click.option(
    "--object-size",
    metavar="SIZE",
    help="How long an object is in these images, if not as in training: 45 (pixels), 4.5m or 16um.",
)
pixel_size = click.option(
    "--pixel-size", metavar="SIZE", help="The side of a pixel, as in 0.65um or 2.5cm, if the images lack it."
)
groups = click.option(
    "--groups", type=PATH, metavar="FILE", help="A table that puts images, polygons or wells into groups."
)
labelled_region = click.option(
    "--region", type=PATH, metavar="FILE", help="Polygons around the part of the images that was labelled."
)


def read_regions(path: Path | None) -> "Regions | None":
    if path is None:
        return None
    from equisvm.io.regions import Regions

    return Regions(path)
