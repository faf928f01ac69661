"""equisvm label"""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from equisvm.cli import options
from equisvm.cli.messages import say_aside, say_warnings


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--audit", type=options.PATH, metavar="DIR", help="An audit whose plots to check.")
@click.option("--bands", metavar="LIST", help="The bands or pages to use, as in 2 or 3,2,1 or DAPI.")
@click.option(
    "--from", "format", metavar="FORMAT", help="Which labels to take up, if the folder has several."
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options.distinct_photos
@options.overwrite
def label(folder: Path, bands: str | None, port: int, no_browser: bool, **others: Any) -> None:
    """Click a few objects in the browser, and correct what it then finds.

    FOLDER holds the images, and may hold labels. The page is served to this machine alone.
    """
    from equisvm.images.bands import parse_bands
    from equisvm.labelling import server, workspace
    from equisvm.labelling.choices import Choices

    def announce(address: str) -> None:
        click.echo(address)
        say_aside("Open that address. Every change is saved at once, and Ctrl-C stops the page.")
        if not no_browser:
            way_in = server.forwarding_page(address, Path(private)).as_uri()
            threading.Thread(target=webbrowser.open, args=(way_in,), daemon=True).start()

    choices = Choices(bands=None if bands is None else parse_bands(bands), **others)
    with (
        server.listen(port) as listener,
        workspace.opened(folder, choices) as opened,
        TemporaryDirectory() as private,
    ):
        say_warnings(opened.labels.notes)
        with suppress(KeyboardInterrupt):
            server.serve(opened, listener, announce)
