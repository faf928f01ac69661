"""equisvm inspect"""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from equisvm.cli import options
from equisvm.cli.data_options import DataOptions, data_options
from equisvm.cli.messages import say_aside
from equisvm.cli.summaries import say_dataset, say_model

if TYPE_CHECKING:
    from equisvm.io.dataset import Dataset
    from equisvm.io.replacing import Writer


@click.command()
@click.argument("path", metavar="DATA_OR_MODEL", type=options.PATH)
@options.as_json
@click.option(
    "--draw",
    type=options.PATH,
    metavar="DIR",
    help="Draw the labels on their images, or a model's templates and what it selected.",
)
@options.overwrite
@options.jobs
@data_options
def inspect(
    path: Path, as_json: bool, draw: Path | None, overwrite: bool, jobs: int | None, data_options: DataOptions
) -> None:
    """Show what labelled data or a model holds."""
    from equisvm.detection.model_file import is_model_file
    from equisvm.io.atomic import check_writable
    from equisvm.io.pictures import PICTURES

    if draw:
        check_writable(draw, folder=True)
    writer = replace(PICTURES, overwrite=overwrite)
    if is_model_file(path):
        _inspect_model(path, as_json, draw, writer)
    else:
        _inspect_data(data_options.read(path, warn=False), as_json, draw, writer, jobs)


def _inspect_model(path: Path, as_json: bool, draw: Path | None, writer: "Writer") -> None:
    from equisvm.detection import model_file

    model = model_file.load_model(path)
    facts = model_file.describe(model)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
    else:
        say_model(model, facts)
    if draw:
        from equisvm.detection.drawing.reports import draw_model

        draw_model(model, draw, writer)
        if not any(finder.examples for finder in model.finders):
            say_aside(
                "The model holds no crops of its training images. To draw those, train with --keep-examples."
            )


def _inspect_data(
    dataset: "Dataset", as_json: bool, draw: Path | None, writer: "Writer", jobs: int | None
) -> None:
    from equisvm.cli.progress import showing_progress
    from equisvm.detection.drawing.overlay import Overlay
    from equisvm.io.summary import describe_dataset

    if draw:
        Overlay(dataset).check(draw, writer)
    if as_json:
        click.echo(json.dumps(describe_dataset(dataset), indent=2))
    else:
        say_dataset(describe_dataset(dataset))
        for line in dataset.warnings():
            click.echo(line)
    if draw:
        with showing_progress() as progress:
            Overlay(dataset).save(draw, writer, jobs, progress)
