"""`equisvm convert`."""

from dataclasses import replace
from pathlib import Path

import click

from equisvm.cli import options
from equisvm.cli.data_options import DataOptions, data_options
from equisvm.cli.messages import say_warnings
from equisvm.errors import EquisvmError, plural
from equisvm.io.formats import FORMATS, WRITABLE


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="The file or folder to write.",
)
@click.option(
    "--to", metavar="FORMAT", help=f"The format, if the extension does not say: {', '.join(WRITABLE)}."
)
@options.overwrite
@data_options
def convert(data: Path, output: Path, to: str | None, overwrite: bool, data_options: DataOptions) -> None:
    """Write labels in another format.

    DATA is a folder or an annotation file. The images are not copied.
    """
    from equisvm.io.writing import LABELS, check_output, files_written, write_dataset

    format = check_output(output, to)
    if output.is_file() and data.is_file() and output.samefile(data):
        raise EquisvmError(f"{output} is the file to convert. Choose another name for the output.")
    dataset = data_options.read(data, not_labels=[output])
    _check_labels_survive(data, dataset.format, output, format)
    writer = replace(LABELS, overwrite=overwrite)
    writer.check(files_written(dataset, output, format))
    say_warnings(write_dataset(dataset, output, format, writer))
    objects, images = (
        plural(sum(len(image.marks) for image in dataset.images), "object"),
        plural(len(dataset), "image"),
    )
    click.echo(f"Wrote {objects} in {images} to {output} ({dataset.format} to {format}).", err=True)


def _check_labels_survive(data: Path, read_as: str, output: Path, written_as: str) -> None:
    """YOLO and DOTA, for one, both name a text file after each image."""
    source, target = FORMATS[read_as], FORMATS[written_as]
    same_names = target.writes_folder and target.writes == source.writes
    if same_names and data.resolve().is_relative_to(output.resolve()):
        raise EquisvmError(
            f"Writing {written_as} into {output} would replace its labels. Choose another folder."
        )
