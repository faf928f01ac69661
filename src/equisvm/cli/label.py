"""equisvm label"""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from equisvm.cli import options
from equisvm.cli.messages import say_aside, say_warnings


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--model", type=options.PATH, metavar="FILE", help="A saved model to count with.")
@click.option("--work", type=options.PATH, metavar="DIR", help="Where to keep the work, if not in FOLDER.")
@click.option("--audit", type=options.PATH, metavar="DIR", help="An audit whose plots to check.")
@click.option("--bands", metavar="LIST", help="The bands or pages to use, as in 2 or 3,2,1 or DAPI.")
@click.option("--from", "format", metavar="FORMAT", help="Which labels to import, if the folder has several.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options.distinct_photos
@click.option("--overwrite", is_flag=True, help="Replace the last model and run, and keep no earlier ones.")
def label(folder: Path, bands: str | None, port: int, no_browser: bool, **others: Any) -> None:
    """Do a whole study in the browser: mark a few objects, count all, and compare groups.

    FOLDER holds the images, and may hold labels. The page is served to this machine alone.
    """
    from equisvm.images.bands import parse_bands
    from equisvm.labelling import workspace
    from equisvm.labelling.choices import Choices
    from equisvm.labelling.web import address, server

    choices = Choices(bands=None if bands is None else parse_bands(bands), **others)
    listener, token = address.listen(folder, port)
    with listener, workspace.opened(folder, choices) as opened:
        say_warnings([*opened.notes, *opened.folder.notes()])
        address.remember(folder, port := listener.getsockname()[1], token)
        click.echo(page := f"http://{address.LOOPBACK}:{port}/{token}/")
        say_aside("Open that address. Every change is saved at once, and Ctrl-C stops the page.")
        if not no_browser:
            way_in = address.forwarding_page(page, opened.scratch).as_uri()
            threading.Thread(target=webbrowser.open, args=(way_in,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve(opened, listener, token)
