"""The options of every command that reads labelled data."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equisvm.cli.messages import say_warnings
from equisvm.io.formats import READABLE

if TYPE_CHECKING:
    from equisvm.io.dataset import Dataset

_PATH = click.Path(path_type=Path)
_OPTIONS = (
    click.option(
        "--from",
        "data_format",
        metavar="FORMAT",
        help=f"The format of DATA, if it is in doubt: {', '.join(READABLE)}.",
    ),
    click.option(
        "--images",
        "data_images",
        type=_PATH,
        help="The folder of the images, or the raster under a map layer.",
    ),
    click.option("--layer", "data_layer", metavar="NAME", help="The map layer that holds the labels."),
    click.option(
        "--label-field",
        "data_label_field",
        metavar="NAME",
        help="The column of a table or layer that holds the class.",
    ),
    click.option(
        "--only",
        "data_only",
        type=_PATH,
        metavar="LIST",
        help="A text file that names the images to use, one a line.",
    ),
)


@dataclass(frozen=True)
class DataOptions:
    format: str | None = None
    images: Path | None = None
    layer: str | None = None
    label_field: str | None = None
    only: Path | None = None

    def read(
        self,
        data: str | os.PathLike[str],
        *,
        not_labels: Iterable[str | os.PathLike[str] | None] = (),
        warn: bool = True,
    ) -> "Dataset":
        """Read DATA. `not_labels` are the command's other files, which may lie in the same folder."""
        from equisvm.io.reading import read_without

        dataset = read_without(data, filter(None, [*not_labels, self.only]), **asdict(self))
        if warn:
            say_warnings(dataset.warnings())
        return dataset


def data_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which receives them as one keyword, `data_options`."""

    @functools.wraps(command)
    def gathered(*arguments: Any, **keywords: Any) -> Any:
        options = DataOptions(
            **{field.name: keywords.pop(f"data_{field.name}") for field in fields(DataOptions)}
        )
        return command(*arguments, data_options=options, **keywords)

    for option in reversed(_OPTIONS):
        gathered = option(gathered)
    return gathered
