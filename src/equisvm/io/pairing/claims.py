"""What each annotation file says of an image, and the checks that it is about that image."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from equisvm.errors import EquisvmError
from equisvm.files.fields import optional_number
from equisvm.io.dataset import Skipped
from equisvm.io.faults import shown_path
from equisvm.io.pairing.index import EXACT, LOOSE
from equisvm.io.pairing.spellings import folded, path_parts
from equisvm.io.sheet import Sheet

Item = TypeVar("Item")
StatedSize = tuple[Any, Any]


@dataclass(frozen=True)
class Claim:
    """One file's word that it labels an image."""

    rank: tuple[int, ...]
    source: Path
    reference: str
    stated_size: StatedSize | None
    sheet: Sheet
    skipped: list[Skipped]


def merged(groups: list[tuple[Path, list[Item]]]) -> tuple[Item, ...]:
    """The items of all files, without those that another file has already given."""
    if len(groups) == 1:
        return tuple(groups[0][1])
    first: dict[Item, Path] = {}
    return tuple(
        item for source, items in groups for item in items if first.setdefault(item, source) == source
    )


def check_one_image(path: Path, claims: list[Claim]) -> None:
    """flight1/0001.jpg and flight2/0001.jpg cannot both be the one 0001.jpg that we have."""
    first: dict[Path, list[str]] = {}
    for claim in claims:
        parts = path_parts(folded(claim.reference))
        distinction = parts if claim.rank[0] == LOOSE else parts[:-1]
        if (
            distinction
            and claim.rank[0] != EXACT
            and first.setdefault(claim.source, distinction) != distinction
        ):
            raise EquisvmError(
                f"{shown_path(claim.source)} labels several images named {path.name}, and "
                f"{shown_path(path)} could be any of them. Give the images the paths that it has for them."
            )


def check_size(path: Path, claim: Claim) -> None:
    size, image = (claim.sheet.width, claim.sheet.height), claim.sheet.image
    width, height = map(optional_number, claim.stated_size or (None, None))
    if width is None or height is None or width <= 0 or height <= 0 or (round(width), round(height)) == size:
        return
    if (height, width) == size and image and image.series[0].is_sideways:
        cause = (
            "That is its size before its EXIF orientation is applied. If the labelling tool showed it "
            "upright, swap the two numbers, and otherwise remove that tag from the image."
        )
    else:
        cause = "It was resized or replaced after it was labelled: use the original, or correct the labels."
    raise EquisvmError(
        f"{shown_path(claim.source)} gives the size of {shown_path(path)} as {width:g} x {height:g}, "
        f"but the image is {size[0]} x {size[1]}. {cause}"
    )
