"""Naming the file, and the place in it, where a fault lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from equisvm.errors import EquisvmError
from equisvm.files.folders import relative_name


def shown_path(path: Path) -> str:
    """A path for messages: from the working folder if it lies there."""
    name = relative_name(path, Path.cwd())
    return str(path) if name.startswith("..") else name


@contextmanager
def faults_of(place: Any) -> Iterator[None]:
    """Name the place of a fault in a file. Readers take files at their word and let a wrong layout raise."""
    try:
        yield
    except EquisvmError:
        raise
    except (ValueError, OverflowError) as error:
        raise EquisvmError(f"{place}: {' '.join(str(error).split())}") from error
    except KeyError as error:
        raise EquisvmError(f"{place}: {error} is missing.") from error
    except (TypeError, AttributeError, IndexError) as error:
        raise EquisvmError(f"{place}: this is not laid out as the format requires ({error}).") from error


class Cursor:
    """The file and the item that are being read."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.item = ""

    def __str__(self) -> str:
        name = shown_path(self.source)
        return f"{name}, {self.item}" if self.item else name
