"""equisvm evaluate"""

import json
from dataclasses import replace
from pathlib import Path

import click

from equisvm.cli import options
from equisvm.cli.data_options import DataOptions, data_options
from equisvm.cli.messages import exit_if_any, say_warnings
from equisvm.cli.summaries import say_evaluation


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option(
    "--threshold", default=0.5, show_default=True, metavar="SCORE", help="The least score that counts."
)
@options.ignore
@options.size_in_images
@options.pixel_size
@options.labelled_region
@options.as_json
@click.option(
    "--draw", type=options.PATH, metavar="DIR", help="Draw the precision-recall curve and the worst mistakes."
)
@options.overwrite
@options.jobs
@data_options
def evaluate(
    model_path: Path,
    data: Path,
    threshold: float,
    ignore: tuple[str, ...],
    object_size: str | None,
    pixel_size: str | None,
    region: Path | None,
    as_json: bool,
    draw: Path | None,
    overwrite: bool,
    jobs: int | None,
    data_options: DataOptions,
) -> None:
    """Measure a detector on labelled images.

    Classes that were ignored in training are ignored here too.
    """
    from equisvm.cli.progress import showing_progress
    from equisvm.detection.data.annotated import from_dataset
    from equisvm.detection.drawing.reports import draw_evaluation, evaluation_names
    from equisvm.detection.evaluation.evaluate import evaluate_on
    from equisvm.detection.model_file import load_model
    from equisvm.detection.search.job import Job
    from equisvm.detection.search.plan import Request, check_threshold
    from equisvm.detection.search.workers import Threads
    from equisvm.images.scale import ObjectSize, parse_pixel_size
    from equisvm.io.pictures import PICTURES

    check_threshold(threshold)
    model, writer = load_model(model_path), replace(PICTURES, overwrite=overwrite)
    if draw:
        writer.check_folder(draw, evaluation_names(model.classes))
    request = Request(
        0.0, ObjectSize.parse(object_size), options.read_regions(region), parse_pixel_size(pixel_size)
    )
    labelled = from_dataset(data_options.read(data, not_labels=(region,)))
    with showing_progress() as progress:
        job = Job(model, request, Threads(jobs), progress=progress)
        evaluation = evaluate_on(labelled, job, threshold, ignore)
    absent = [name for name in model.classes if name not in labelled.classes]
    say_warnings([f"the data has no class '{name}', so it is not measured." for name in absent] + job.notes)
    if as_json:
        click.echo(json.dumps(evaluation.describe(), indent=2))
    else:
        say_evaluation(evaluation.describe(), threshold)
    if draw:
        draw_evaluation(evaluation, model, draw, writer)
    exit_if_any(job.faults)
