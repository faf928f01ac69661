"""All that the record holds beside the marks. docs/formats.md lists it."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import count
from pathlib import PureWindowsPath
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, Field

from equisvm.files import limits
from equisvm.images.scale import parse_pixel_size
from equisvm.labelling.record.marks import Box, Name, Value


def _inside_the_results(path: str) -> str:
    """A record may come from anybody, so it must not lead to other files."""
    if not path or PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts:
        raise ValueError("the path must lie inside the folder of the results")
    return path


def _pixel_size(text: str) -> str:
    parse_pixel_size(text)
    return text


Size = Annotated[float, Field(gt=0, le=limits.COORDINATE)]
Share = Annotated[float, Field(ge=0, le=1)]
ResultPath = Annotated[str, AfterValidator(_inside_the_results)]


class Class(Value):
    id: str = ""
    name: Name
    size: Size | None = None
    """The length in pixels of an object that is marked with a point."""
    is_gone: bool = False
    """It was removed or merged. It stays in the record, since earlier runs name it."""
    merged_into: str | None = None


class File(Value):
    """An image keeps its identity when it is renamed."""

    id: str
    name: str
    """Its path from the folder."""
    content: str = ""
    """A fingerprint of its bytes."""
    group: str = ""
    replicate: str = ""


class Place(Value):
    image: str
    """The identity of one plane of a file."""
    box: Box


class Note(Value):
    text: str
    places: tuple[Place, ...] = ()


class Settings(Value):
    threshold: Share = 0.5
    bands: Annotated[tuple[int | str, ...], Field(min_length=1, max_length=limits.CHANNELS)] | None = None
    pixel_size: Annotated[str, AfterValidator(_pixel_size)] | None = None
    distinct_photos: bool = False
    format: str | None = None
    """Which labels of other tools are imported, where the folder has several."""
    control: str | None = None
    """The group that the others are compared with. By default the first by name."""
    model: int | None = None
    """The number of a model that is used as it is. Without one, the model learns from the marks."""
    run: int | None = None
    audit: int | None = None


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class Made(Value):
    """A model, a run or an audit."""

    number: int
    path: ResultPath
    time: str = Field(default_factory=now)
    classes: dict[str, str]
    """The identity of each class, by the name that it had then."""
    labels: str | None = None
    """A digest of the marks and the channels at that time, if it is known."""
    notes: tuple[Note, ...] = ()

    @property
    def when(self) -> str:
        return self.time[:16].replace("T", " ")


class SavedModel(Made):
    sha256: str
    opened_from: str | None = None
    """The name of its file, if it learned elsewhere."""
    marks: int = 0
    """How many it learned from."""
    kinds: dict[str, str] = Field(default_factory=dict)
    """Whether it gives points, boxes or outlines, by class. Only one that learned elsewhere need say."""


class Searched(Value):
    """A file as it was then."""

    id: str
    name: str
    content: str
    planes: int = 1


class Run(Made):
    sha256: str
    model: int | None
    threshold: Share
    bands: tuple[int | str, ...] | None = None
    pixel_size: str | None = None
    images: tuple[Searched, ...]
    failed: tuple[str, ...] = ()
    """The identities of the files that could not be searched."""
    overlaps: tuple[tuple[str, str], ...] = ()
    """The pairs of mosaics whose shared ground was counted once."""
    version: str | None = None
    """Of equisvm."""


class Click(Value):
    """In a plot of an audit: an object that was missed, or a detection that is wrong or of another class."""

    point: tuple[float, float]
    detection: int | None = None
    label: int | None = None
    """Its true class, among those of the audit. None if there is no object."""


class SavedAudit(Made):
    run: int | None
    threshold: Share
    images: tuple[Searched, ...]
    """In the audit's own order."""
    pixel_size: str | None = None
    clicks: dict[int, tuple[Click, ...]] = Field(default_factory=dict)
    """By plot."""


class Check(Value):
    """How the proposals fared in a place from which the model had not yet learned."""

    place: Place
    objects: int
    right: int
    proposed: int


SomeMade = TypeVar("SomeMade", bound=Made)


class Work(Value):
    classes: tuple[Class, ...] = ()
    files: tuple[File, ...] = ()
    settings: Settings = Settings()
    models: tuple[SavedModel, ...] = ()
    runs: tuple[Run, ...] = ()
    audits: tuple[SavedAudit, ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def names(self) -> dict[str, str]:
        """Of the classes that are in use, by their identities."""
        return {each.id: each.name for each in self.classes if not each.is_gone}

    @property
    def sizes(self) -> dict[str, float]:
        return {each.id: each.size for each in self.classes if each.size}

    def successor_of(self, label: str) -> str | None:
        """The class that this one is now part of, which is mostly itself. None if it was removed."""
        by_id: dict[str | None, Class] = {each.id: each for each in self.classes}
        found = by_id.pop(label, None)
        while found and found.is_gone:
            found = by_id.pop(found.merged_into, None)
        return found.id if found else None

    def with_classes(self, keys: Collection[str]) -> tuple[Self, dict[str, str]]:
        """Gives the identity for each key, which is one already, or the name of an old or a new class."""
        known = {name: label for label, name in self.names.items()} | {own.id: own.id for own in self.classes}
        added = []
        for name in [key for key in dict.fromkeys(keys) if key not in known]:
            known[name] = new_identity("c", name, known)
            added.append(Class(id=known[name], name=name))
        return self.but(classes=(*self.classes, *added)) if added else self, {key: known[key] for key in keys}

    def distinct_names(self, labels: Collection[str]) -> dict[str, str]:
        """Even where a class has taken the name of one that is gone."""
        names: dict[str, str] = {}
        for each in sorted(self.classes, key=lambda each: each.is_gone):
            if each.id in labels:
                names[each.id] = (
                    f"{each.name} (earlier, {each.id[-4:]})" if each.name in names.values() else each.name
                )
        return {label: names.get(label, label) for label in labels}

    def with_settings(self, **changed: object) -> Self:
        return self.but(settings=self.settings.but(**changed))


def new_identity(prefix: str, name: str, taken: Collection[str]) -> str:
    """It follows from the first name, so a tab that outlives its server still means the same thing."""
    seeds = (f"{salt}{name}".encode(errors="replace") for salt in count())
    identities = (prefix + hashlib.sha256(seed).hexdigest()[:10] for seed in seeds)
    return next(each for each in identities if each not in taken)


def numbered(items: Sequence[SomeMade], number: int | None) -> SomeMade | None:
    return next((each for each in items if each.number == number), None)


def next_number(items: Sequence[Made]) -> int:
    return max((each.number for each in items), default=0) + 1


def with_item(items: Sequence[SomeMade], item: SomeMade) -> tuple[SomeMade, ...]:
    """In the place of the one with its number, if there is one."""
    return tuple(({each.number: each for each in items} | {item.number: item}).values())
