"""equisvm inspect"""

import json
from pathlib import Path

import click

from equisvm.cli import options
from equisvm.cli.data_options import DataOptions, data_options
from equisvm.cli.summaries import say_dataset, say_model


@click.command()
@click.argument("path", metavar="DATA_OR_MODEL", type=options.PATH)
@options.as_json
@click.option(
    "--draw",
    type=options.PATH,
    metavar="DIR",
    help="Draw the labels on their images, or a model's templates and what it selected.",
)
@options.jobs
@data_options
def inspect(
    path: Path, as_json: bool, draw: Path | None, jobs: int | None, data_options: DataOptions
) -> None:
    """Show what labelled data or a model holds."""
    from equisvm.detection.model_file import is_model_file
    from equisvm.io.atomic import check_writable

    if draw:
        check_writable(draw, folder=True)
    if is_model_file(path):
        _inspect_model(path, as_json, draw)
    else:
        _inspect_data(path, as_json, draw, jobs, data_options)


def _inspect_model(path: Path, as_json: bool, draw: Path | None) -> None:
    from equisvm.detection import model_file

    model = model_file.load_model(path)
    facts = model_file.describe(model)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
    else:
        say_model(model, facts)
    if draw:
        from equisvm.detection.drawing.reports import draw_model

        draw_model(model, draw)


def _inspect_data(
    path: Path, as_json: bool, draw: Path | None, jobs: int | None, data_options: DataOptions
) -> None:
    from equisvm.cli.progress import showing_progress
    from equisvm.detection.drawing.files import picture_paths
    from equisvm.detection.drawing.overlay import Overlay
    from equisvm.io.summary import describe_dataset

    dataset = data_options.read(path, warn=False)
    if as_json:
        click.echo(json.dumps(describe_dataset(dataset), indent=2))
    else:
        say_dataset(describe_dataset(dataset))
        for line in dataset.warnings():
            click.echo(line)
    if draw:
        with showing_progress() as progress:
            Overlay(dataset).save(
                picture_paths(draw, [image.path for image in dataset.images]), jobs, progress
            )
