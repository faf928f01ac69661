"""The record at one moment, and its text."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import Field, ValidationError

from equisvm.errors import EquisvmError
from equisvm.io.faults import faults_of
from equisvm.io.formats import page_labels
from equisvm.labelling.record.marks import BOX, NOTHING, OUTLINE, POINT, Entries, Marks, Parts, Value
from equisvm.labelling.record.work import File, Work, new_identity, numbered


@dataclass(frozen=True, eq=False)
class Document:
    work: Work = field(default_factory=Work)
    images: Mapping[str, Entries] = field(default_factory=dict)
    """By the identity of each plane. Those of files that have gone are kept."""

    def of(self, image: str) -> Entries:
        return self.images.get(image, NOTHING)

    @cached_property
    def tallies(self) -> Counter[tuple[str, str]]:
        """The number of marks of each class and kind."""
        tallies = Counter[tuple[str, str]]()
        for entries in self.images.values():
            tallies.update(entries.tallies)
        return tallies

    def marks_of(self, label: str) -> int:
        return sum(self.tallies[label, kind] for kind in (POINT, BOX, OUTLINE))

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The most exact kind of each class, among its marks and in a model that was opened to find it."""
        work, run = self.work, numbered(self.work.runs, self.work.settings.run)
        in_use = (work.settings.model, run.model if run else None)
        of_models = {pair for model in work.models if model.number in in_use for pair in model.kinds.items()}
        kinds = dict.fromkeys(work.names, OUTLINE) | dict.fromkeys(work.sizes, POINT)
        for kind in (POINT, BOX, OUTLINE):
            kinds |= {own: kind for own in work.names if self.tallies[own, kind] or (own, kind) in of_models}
        return kinds


def plane_id(file: str, number: int) -> str:
    return f"{file}-{number}"


def split_plane_id(image: str) -> tuple[str, int]:
    file, _, number = image.rpartition("-")
    return file, int(number)


class _Stored(Value):
    stamp: str = ""
    images: dict[str, Parts] = Field(default_factory=dict)


def read_document(path: Path) -> tuple[Document, str]:
    """And the stamp of its saving. Classes and images that somebody has typed into it get identities."""
    with faults_of(f"{path} cannot be read"):
        plain = page_labels.read_document(path)
    try:
        work, stored = Work.model_validate(plain), _Stored.model_validate(plain)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " > ".join(map(str, fault["loc"]))
        raise EquisvmError(f"{path} is damaged at {place}: {fault['msg']}.") from error
    work = _with_class_identities(work)
    used = dict.fromkeys(mark.label for parts in stored.images.values() for mark in parts.marks)
    work, labels = work.with_classes(used)
    files, images = {file.name: file for file in work.files}, {}
    taken = {file.id for file in work.files}
    for key, parts in stored.images.items():
        name, number = page_labels.split_key(key)
        if name not in files:
            files[name] = File(id=new_identity("f", name, taken), name=name)
        marks = Marks.of(mark.but(label=labels[mark.label]) for mark in parts.marks)
        images[plane_id(files[name].id, number)] = Entries(marks, tuple(parts.done), tuple(parts.rejected))
    return Document(work.but(files=tuple(files.values())), images), stored.stamp


def _with_class_identities(work: Work) -> Work:
    taken = {each.id for each in work.classes}
    classes = (each.but(id=each.id or new_identity("c", each.name, taken)) for each in work.classes)
    return work.but(classes=tuple({each.id: each for each in classes}.values()))


class Printer:
    """Gives the text of a document in pieces, of which it makes only those that have changed."""

    def __init__(self) -> None:
        self._work: Work | None = None
        self._start = b""

    def pieces(self, document: Document, stamp: str) -> list[bytes]:
        if (work := document.work) is not self._work:
            lines = (f'"{key}":{json.dumps(part)},\n' for key, part in work.model_dump().items())
            self._work, self._start = work, "".join(lines).encode()
        version = f'{{"{page_labels.VERSION_KEY}":{page_labels.VERSION},"stamp":"{stamp}",\n'
        pieces = [version.encode(), self._start, b'"images":{']
        names, files = work.names, {file.id: file.name for file in work.files}
        for index, (image, entries) in enumerate(document.images.items()):
            file, number = split_plane_id(image)
            key = json.dumps(page_labels.key_of(files[file], number))
            pieces += [f"{',' * bool(index)}\n{key}:".encode(), entries.as_json(names)]
        return [*pieces, b"}}\n"]
