"""Lines for the user. Results go to standard output, and everything else to standard error."""

import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from equisvm.errors import EquisvmWarning

_WARNINGS_SHOWN = 20


def say_error(message: str) -> None:
    say_aside(f"error: {message}")


def exit_if_any(faults: Sequence[Exception]) -> None:
    """Name every input that the finished work had to leave out."""
    for message in dict.fromkeys(map(str, faults)):
        say_error(message)
    if faults:
        raise click.exceptions.Exit(1)


def say_warnings(messages: Sequence[str]) -> None:
    for message in messages[:_WARNINGS_SHOWN]:
        say_aside(f"warning: {message}")
    if len(messages) > _WARNINGS_SHOWN:
        say_aside(f"warning: and {len(messages) - _WARNINGS_SHOWN:,} more.")


class _Aside(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say_aside(record.getMessage())


@contextmanager
def relaying_messages(unless: type[Warning] | None = None) -> Iterator[None]:
    """Print what the library logs as it comes, and its warnings at the end, but for those of one kind."""
    log, handler = logging.getLogger("equisvm"), _Aside()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with warnings.catch_warnings(record=True, action="always", category=EquisvmWarning) as caught:
            yield
    finally:
        log.removeHandler(handler)
    say_warnings([str(each.message) for each in caught or () if each.category is not unless])


def say_aside(message: str) -> None:
    # A progress bar stands in for sys.stderr while it shows, to keep lines above itself.
    click.echo(" ".join(message.splitlines()), file=sys.stderr)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]], aside: bool = False) -> None:
    """The first column is aligned left, and the others right."""
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        click.echo("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]), err=aside)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
