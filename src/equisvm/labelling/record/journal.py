"""The edits that a large record's file does not hold yet. Writing all of it takes too long for a click."""

import os
from collections.abc import Iterator
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from equisvm.io.formats.page_labels import JOURNAL_NAME
from equisvm.labelling.record.edits import Edit
from equisvm.labelling.record.home import Home, NotSaved

_EDITS = TypeAdapter(Edit)


def append(home: Home, edit: Edit) -> None:
    try:
        with (home.work / JOURNAL_NAME).open("ab") as file:
            file.write(b"\n" + _EDITS.dump_json(edit, exclude_defaults=True))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise NotSaved(f"{home.record} cannot be written: {error.strerror}.") from error


def read(home: Home) -> Iterator[Edit]:
    path = home.work / JOURNAL_NAME
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValidationError):  # A line that was cut off was never called saved.
            yield _EDITS.validate_json(line)


def clear(home: Home) -> None:
    (home.work / JOURNAL_NAME).unlink(missing_ok=True)
