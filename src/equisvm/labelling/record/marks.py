"""What the user has drawn on one image."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from equisvm.detection.table import Table
from equisvm.files import limits
from equisvm.files.fields import class_name
from equisvm.io.dataset import Annotation, Point
from equisvm.io.formats import page_labels
from equisvm.io.sheet import Sheet

Number = Annotated[float, Field(ge=-limits.COORDINATE, le=limits.COORDINATE)]
Box = tuple[Number, Number, Number, Number]
Name = Annotated[str, Field(pattern=r"\S"), AfterValidator(class_name)]
POINT, BOX, OUTLINE = "point", "box", "outline"


class Value(BaseModel):
    """It is replaced and never changed, so a reader needs no lock."""

    model_config = ConfigDict(frozen=True)

    def but(self, **changed: Any) -> Self:
        return self.model_copy(update=changed)


class Mark(Value):
    label: Name
    """The identity of its class. The record's file has the name in its place."""
    point: tuple[Number, Number] | None = None
    box: Box | None = None
    degrees: Number = 0
    outline: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=3)] | None = None
    ignore: bool = False

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if [self.point, self.box, self.outline].count(None) != 2:
            raise ValueError("a mark is one point, one box or one outline")
        left, top, right, bottom = self.bounds()
        if self.point is None and (left == right or top == bottom):
            raise ValueError("a box or an outline must have an area")
        return self

    @property
    def kind(self) -> str:
        return POINT if self.point else BOX if self.box else OUTLINE

    def bounds(self) -> tuple[float, ...]:
        """The upright box around it, before any turn."""
        if self.point:
            return self.point * 2
        xs, ys = (self.box[::2], self.box[1::2]) if self.box else zip(*self.outline or (), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


@lru_cache(maxsize=2**17)
def shape_of(mark: Mark) -> Annotation | Point:
    """As training and the exports take it."""
    sheet = Sheet(0, 0, lambda reason: None)
    page_labels.add_mark(sheet, mark.plain())
    shapes: list[Annotation | Point] = [*sheet.annotations, *sheet.points]
    # An outline along a straight line encloses nothing, and still stands for an object.
    return shapes[0] if shapes else Annotation(mark.label, mark.bounds(), ignore=mark.ignore)


class Rejected(Value):
    box: Box


@dataclass(frozen=True, eq=False)
class Marks(Table):
    """In columns, so that a click costs little among a hundred thousand."""

    items: np.ndarray
    label: np.ndarray
    kind: np.ndarray
    is_ignored: np.ndarray
    xyxy: np.ndarray
    text: np.ndarray
    """The JSON of each, from after its label."""
    key: np.ndarray
    """A hash that equal marks share."""

    @classmethod
    def of(cls, marks: Iterable[Mark]) -> Self:
        items = list(dict.fromkeys(marks))
        texts = [mark.model_dump_json(exclude={"label"}, exclude_defaults=True)[1:] for mark in items]
        keys = [_hash(mark.label + text) for mark, text in zip(items, texts, strict=True)]
        xyxy = [shape_of(mark).xyxy if mark.degrees else mark.bounds() for mark in items]
        return cls(
            column_of(items),
            column_of([mark.label for mark in items]),
            column_of([mark.kind for mark in items]),
            np.array([mark.ignore for mark in items], bool),
            np.reshape(xyxy, (-1, 4)).astype(float),
            column_of(texts),
            np.array(keys, np.uint64),
        )


def column_of(items: Sequence[object]) -> np.ndarray:
    """An array of any objects, even of those that numpy would unpack."""
    return np.fromiter(items, object, len(items))


@dataclass(frozen=True, eq=False)
class Entries:
    """All that is drawn on one image."""

    marks: Marks = field(default_factory=lambda: Marks.of(()))
    done: tuple[Box, ...] = ()
    """The areas in which every object is marked."""
    rejected: tuple[Rejected, ...] = ()
    _texts: dict[tuple[tuple[str, str], ...], bytes] = field(default_factory=dict, init=False)

    def __bool__(self) -> bool:
        return bool(len(self.marks) or self.done or self.rejected)

    @cached_property
    def rejected_boxes(self) -> np.ndarray:
        return np.reshape([each.box for each in self.rejected], (-1, 4))

    @cached_property
    def tallies(self) -> Counter[tuple[str, str]]:
        """The number of marks of each class and kind."""
        return Counter(zip(self.marks.label.tolist(), self.marks.kind.tolist(), strict=True))

    @cached_property
    def digest(self) -> int:
        """The same whatever the order, so that an undone change leaves no trace."""
        return _hash(f"{self.marks.key.sum()}{sorted(self.done)}{sorted(self.rejected_boxes.tolist())}")

    def as_json(self, names: Mapping[str, str]) -> bytes:
        """With the name of each class. It is kept, since a click changes only one image of the file."""
        if (text := self._texts.get(key := tuple(names.items()))) is None:
            starts = {label: f'{{"label":{json.dumps(name)},' for label, name in names.items()}
            marks = ",".join(map(str.__add__, map(starts.__getitem__, self.marks.label), self.marks.text))
            others = {"done": self.done, "rejected": [{"box": each.box} for each in self.rejected]}
            self._texts.clear()
            self._texts[key] = text = f'{{"marks":[{marks}],{json.dumps(others)[1:]}'.encode()
        return text


NOTHING = Entries()


class Parts(Value):
    """Entries as the page and the file state them."""

    marks: list[Mark] = []
    done: list[Box] = []
    rejected: list[Rejected] = []


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
