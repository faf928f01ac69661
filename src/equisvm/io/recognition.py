"""Which format a file is in, from a glance at its content."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from equisvm.io.documents import read_json, read_start, read_text
from equisvm.io.formats import FORMATS
from equisvm.io.formats.xml_files import root_tag


class Guess(NamedTuple):
    format: str
    sure: bool = True
    """A file that may well be something other than labels is read only if the folder holds nothing better."""


@dataclass(frozen=True)
class Glance:
    """What formats ask of a file. It is read once, and a cut-off one is still known."""

    path: Path

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def start(self) -> str:
        return read_start(self.path)

    @cached_property
    def root(self) -> str:
        """The first tag of XML."""
        return root_tag(self.path)

    def has(self, *keys: str) -> bool:
        """Whether it is JSON that has any of these keys."""
        return self.suffix.endswith("json") and any(re.search(rf'"{key}"\s*:', self.text) for key in keys)

    @cached_property
    def has_features(self) -> bool:
        return re.search(r'"type"\s*:\s*"Feature(Collection)?"', self.text) is not None


def recognise(path: Path) -> Guess | None:
    """None for a file that holds no labels. One that is too damaged to tell is an error."""
    glance = Glance(path)
    for format in FORMATS.values():
        if glance.suffix in format.reads and (guess := format.module.recognise(glance)):
            return guess
    if glance.suffix.endswith("json"):
        read_json(path)
    return None
