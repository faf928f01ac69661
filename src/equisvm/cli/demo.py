"""equisvm demo"""

import shlex
from pathlib import Path

import click

from equisvm.cli import options
from equisvm.cli.detect import detect
from equisvm.cli.evaluate import evaluate
from equisvm.cli.train import train

_TRAINING_SEEDS = range(3)
_TEST_SEEDS = range(100, 108)


@click.command()
@click.option(
    "--out",
    type=options.PATH,
    default="equisvm-demo",
    show_default=True,
    metavar="DIR",
    help="The folder to fill.",
)
@options.overwrite
@options.jobs
def demo(out: Path, overwrite: bool, jobs: int | None) -> None:
    """Try it all on scenes that are drawn on the spot.

    It trains on three scenes, detects in eight others and measures the result. Nothing is downloaded.
    """
    from equisvm.demo_scenes import save_scenes

    labelled, unseen, model = out / "labelled", out / "test", out / "cars.safetensors"
    if not overwrite:
        _check_replaceable(out)
    save_scenes(labelled, _TRAINING_SEEDS, overwrite)
    save_scenes(unseen, _TEST_SEEDS, overwrite)
    click.echo(f"Drew cars among things that look like them: {labelled} to learn from, and {unseen}.")
    further = ["--overwrite"] * overwrite + ([] if jobs is None else ["--jobs", str(jobs)])
    _run(train, labelled, "-o", model, "--oriented", "--keep-examples", *further)
    _run(detect, model, unseen, "-o", out / "found.csv", "--draw", out / "pictures", *further)
    _run(evaluate, model, unseen, "--draw", out / "evaluation", *further)
    click.echo(f"\nLook at the pictures in {out / 'pictures'}. Then try:")
    click.echo(f"  equisvm inspect {shlex.quote(str(labelled))}")
    click.echo(f"  equisvm inspect {shlex.quote(str(model))} --draw {shlex.quote(str(out / 'learned'))}")
    click.echo("Or open the images on the labelling page:")
    click.echo(f"  equisvm label {shlex.quote(str(labelled))}")


def _check_replaceable(out: Path) -> None:
    """Each command would refuse in its turn, but only after the earlier ones had written."""
    from equisvm.demo_scenes import LABEL, SCENES, TABLE, scene_name
    from equisvm.detection.drawing.reports import evaluation_names
    from equisvm.detection.model_file import MODEL
    from equisvm.io.pictures import PICTURES
    from equisvm.io.writing import DETECTIONS

    SCENES.check_folder(out / "labelled", [TABLE, *map(scene_name, _TRAINING_SEEDS)])
    SCENES.check_folder(out / "test", [TABLE, *map(scene_name, _TEST_SEEDS)])
    MODEL.check_file(out / "cars.safetensors")
    DETECTIONS.check_file(out / "found.csv")
    PICTURES.check_folder(out / "pictures", map(scene_name, _TEST_SEEDS))
    PICTURES.check_folder(out / "evaluation", evaluation_names([LABEL]))


def _run(command: click.Command, *arguments: object) -> None:
    """Show a command as the user would type it, and run just that."""
    words = [
        f"./{word}" if isinstance(word, Path) and str(word)[0] == "-" else str(word) for word in arguments
    ]
    click.echo(f"\n$ equisvm {command.name} {shlex.join(words)}")
    with command.make_context(command.name, words) as context:
        command.invoke(context)
