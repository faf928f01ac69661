"""equisvm demo"""

import shlex
from pathlib import Path

import click

from equisvm.cli import options
from equisvm.cli.detect import detect
from equisvm.cli.evaluate import evaluate
from equisvm.cli.train import train
from equisvm.errors import EquisvmError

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
@options.jobs
def demo(out: Path, jobs: int | None) -> None:
    """Try it all on scenes that are drawn on the spot.

    It trains on three scenes, detects in eight others and measures the result. Nothing is downloaded.
    """
    from equisvm.demo_scenes import save_scenes

    labelled, unseen, model = out / "labelled", out / "test", out / "cars.safetensors"
    found = out / "found.csv"
    _check_not_the_users(out, [labelled, unseen, model, found])
    save_scenes(labelled, _TRAINING_SEEDS)
    save_scenes(unseen, _TEST_SEEDS)
    click.echo(f"Drew cars among things that look like them: {labelled} to learn from, and {unseen}.")
    threads = [] if jobs is None else ["--jobs", jobs]
    _run(train, labelled, "-o", model, "--oriented", *threads)
    _run(detect, model, unseen, "-o", found, "--draw", out / "pictures", *threads)
    _run(evaluate, model, unseen, "--draw", out / "evaluation", *threads)
    click.echo(f"\nLook at the pictures in {out / 'pictures'}. Then try:")
    click.echo(f"  equisvm inspect {shlex.quote(str(labelled))}")
    click.echo(f"  equisvm inspect {shlex.quote(str(model))} --draw {shlex.quote(str(out / 'learned'))}")
    click.echo("Or open the images on the labelling page:")
    click.echo(f"  equisvm label {shlex.quote(str(labelled))}")


def _check_not_the_users(out: Path, outputs: list[Path]) -> None:
    """The demo's names are those of the manual's examples, which a user's own files may well have."""
    taken = [path for path in outputs if path.exists()]
    if taken and not (out / "labelled" / f"scene-{_TRAINING_SEEDS[0]}.png").exists():
        raise EquisvmError(f"{taken[0]} is there already, and not from a demo. Give --out a new folder.")


def _run(command: click.Command, *arguments: object) -> None:
    """Show a command as the user would type it, and run just that."""
    words = [
        f"./{word}" if isinstance(word, Path) and str(word)[0] == "-" else str(word) for word in arguments
    ]
    click.echo(f"\n$ equisvm {command.name} {shlex.join(words)}")
    with command.make_context(command.name, words) as context:
        command.invoke(context)
