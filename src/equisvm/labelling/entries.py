"""What the page sends and the labels' file holds. Entries are values, so two tabs can name the same one."""

from functools import lru_cache
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from equisvm.files import limits
from equisvm.files.fields import class_name
from equisvm.io.dataset import Annotation, Point
from equisvm.io.formats import page_labels
from equisvm.io.sheet import Sheet

Number = Annotated[float, Field(ge=-limits.COORDINATE, le=limits.COORDINATE)]
Box = tuple[Number, Number, Number, Number]
Name = Annotated[str, Field(pattern=r"\S"), AfterValidator(class_name)]
Size = Annotated[float, Field(gt=0, le=limits.COORDINATE)]


class Mark(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: Name
    point: tuple[Number, Number] | None = None
    box: Box | None = None
    degrees: Number = 0
    outline: tuple[tuple[Number, Number], ...] | None = None
    ignore: bool = False

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if [self.point, self.box, self.outline].count(None) != 2 or not shapes_of(self):
            raise ValueError("a mark is one point, or one box or outline that has an area")
        return self


@lru_cache(maxsize=2**17)
def shapes_of(mark: Mark) -> tuple[Annotation | Point, ...]:
    """One, as training reads it, or none if it has no area."""
    sheet = Sheet(0, 0, lambda reason: None)
    page_labels.add_mark(sheet, mark.model_dump(exclude_defaults=True))
    return *sheet.annotations, *sheet.points


class Rejected(BaseModel):
    model_config = ConfigDict(frozen=True)

    box: Box


class Entries(BaseModel):
    """Those of one image. They are replaced and never changed, so a reader needs no lock."""

    marks: list[Mark] = []
    done: list[Box] = []
    rejected: list[Rejected] = []

    def plain(self) -> dict[str, list]:
        return {kind: [] for kind in KINDS} | self.model_dump(exclude_defaults=True)


KINDS = tuple(Entries.model_fields)


class Change(BaseModel):
    add: Entries = Entries()
    remove: Entries = Entries()


class ClassChange(BaseModel):
    name: Name
    renamed: Name | None = None
    size: Size | None = None


class Document(BaseModel):
    classes: list[Name] = []
    sizes: dict[str, Size] = {}
    images: dict[str, Entries] = {}
