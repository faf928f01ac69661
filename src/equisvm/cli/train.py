"""equisvm train"""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equisvm.cli import options
from equisvm.cli.data_options import DataOptions, data_options
from equisvm.cli.messages import relaying_messages, say_aside
from equisvm.errors import plural

if TYPE_CHECKING:
    from equisvm import Detector


@click.command()
@click.argument("data", type=options.PATH)
@click.option(
    "-o", "--output", type=options.OUTPUT_FILE, required=True, metavar="MODEL", help="The file to write."
)
@click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="NAME",
    help="A class to find; the others are background. Repeatable.  [default: all]",
)
@options.ignore
@click.option(
    "--method",
    default="auto",
    metavar="NAME",
    help="template for rigid objects, heatmap for living ones, both, or auto to choose.  [default: auto]",
)
@click.option("--oriented", is_flag=True, help="Give rotated boxes, even from upright labels.")
@click.option("--outlines", is_flag=True, help="Give each object's outline, from polygons or masks.")
@click.option("--partly-labelled", is_flag=True, help="Only some of the objects in an image are labelled.")
@click.option("--fully-labelled", is_flag=True, help="All of them are, even where it looks otherwise.")
@click.option(
    "--object-size",
    metavar="SIZE",
    help="How long an object with a point label is: 45 (pixels), 4.5m or 16um.  [default: estimated]",
)
@options.pixel_size
@options.labelled_region
@click.option(
    "--max-rotation",
    type=float,
    default=180.0,
    metavar="DEGREES",
    help="How far objects turn either way from how they were labelled.  [default: 180]",
)
@click.option("--no-mirror", is_flag=True, help="An object's mirror image is not an object.")
@click.option(
    "--scale-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="Objects are from LOW to HIGH times their labelled sizes.",
)
@click.option(
    "--backbone", metavar="NAME", help="Add pretrained features: resnet18, or a folder with its weights."
)
@click.option("--scan-only", is_flag=True, help="Train the scan alone, which knows no angle.")
@click.option("--bands", metavar="LIST", help="The bands or pages to use, as in 2 or 3,2,1 or 1-4 or DAPI.")
@click.option(
    "--seed", type=int, default=0, metavar="N", help="The same seed gives the same model.  [default: 0]"
)
@click.option("--keep-examples", is_flag=True, help="Keep crops of the training images, for inspect --draw.")
@options.overwrite
@options.jobs
@data_options
def train(
    data: Path,
    output: Path,
    region: Path | None,
    no_mirror: bool,
    overwrite: bool,
    jobs: int | None,
    data_options: DataOptions,
    **choices: Any,
) -> None:
    """Learn a detector from labelled images.

    DATA is a folder, a ZIP of one, or an annotation file.
    """
    started = time.perf_counter()
    from equisvm import Detector
    from equisvm.cli.progress import showing_progress
    from equisvm.cli.summaries import say_training
    from equisvm.detection.model_file import MODEL
    from equisvm.io.atomic import check_apart

    detector = Detector(**choices, mirror=not no_mirror, n_jobs=jobs)
    check_apart({"-o": output}, {"DATA": data, "--region": region, "--only": data_options.only})
    dataset = data_options.read(data, not_labels=(region, output))
    check_apart({"-o": output}, {}, [image.path for image in dataset.images])
    replace(MODEL, overwrite=overwrite).check_file(output)
    with relaying_messages(), showing_progress() as progress:
        detector.fit(dataset, region=region, progress=progress).save(output, overwrite=overwrite)
    _draw_forgotten(detector, output)
    facts = detector.describe()
    say_training(facts)
    click.echo(
        f"Trained on {plural(facts['images'], 'image')} in {time.perf_counter() - started:.1f} s: {output}"
    )


def _draw_forgotten(detector: "Detector", model_path: Path) -> None:
    from equisvm.io.pictures import PICTURES

    path = model_path.with_name(f"{model_path.stem}-forgotten.png")
    PICTURES.remove([path])  # It would be out of date.
    if model_path.is_file() and not path.exists() and detector.draw_forgotten(path):
        say_aside(f"The places that look like forgotten labels are drawn in {path}.")
