"""Numbers, flags and names as labelling tools and people write them. A fault is a plain ValueError."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from equisvm.files import limits

NO_CLASS = "object"
LABEL_FIELDS = (
    "label", "labels", "labelname", "classname", "class", "classes", "classlabel", "classification",
    "categoryname", "category", "species", "type", "name", "classid", "categoryid",
)  # fmt: skip
IMAGE_FIELDS = (
    "image", "imagepath", "imagename", "imagefile", "imagefilename", "filename", "filepath", "file", "path",
    "img", "imgpath", "imgname", "photo", "picture", "imageid", "frame",
)  # fmt: skip
IGNORE_FIELDS = ("ignore", "difficult", "iscrowd")
SCORE_FIELDS = ("score", "confidence", "conf")
MEASURE = re.compile(
    r"(area|perimeter|m(aj|in)or_axis)(_u?m2?)?|roundness|(mean|total)_.+|class_score|is_cut|depth_um|time_s"
)
"""The further numbers that a detection may have: its measurements, and the chance of its class."""
CLASS_SCORE, IS_CUT = "class_score", "is_cut"

_NO = ("", "false", "no", "n", "f", "none", "null", "unspecified", "undefined", "nan", "na", "n/a", "-")
_YES = ("true", "yes", "y", "t", "x")
# Joining files leaves byte-order marks within the text.
_UNSEEN = str.maketrans({"\ufeff": None, "\N{ZERO WIDTH SPACE}": None, "\0": None, "\N{NO-BREAK SPACE}": " "})


def number(value: Any) -> float:
    """A coordinate. Programs that follow the user's locale write a decimal comma."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        if value is None:
            raise ValueError("a coordinate is missing.") from None
        try:
            result = float(plain(str(value)).replace(",", "."))
        except ValueError:
            raise ValueError(f"{shown(value)} is not a number.") from None
    if not abs(result) <= limits.COORDINATE:
        raise ValueError(f"{shown(value)} is not a possible coordinate.")
    return result


def plain(text: str) -> str:
    """With full-width digits, typographic minus signs and fixed spaces as their ASCII forms."""
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").translate(_UNSEEN)


def numbers(values: Iterable[Any]) -> list[float]:
    return [number(value) for value in values]


def degrees_of(radians: Any) -> float:
    if abs(angle := number(radians)) > 4 * math.pi:
        raise ValueError(f"the angle {angle:g} seems to be in degrees, but this format has radians.")
    return math.degrees(angle)


def optional_number(value: Any) -> float | None:
    """A size or a score that we can do without."""
    try:
        return None if value is None else number(value)
    except ValueError:
        return None


def flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word in _NO or word in _YES:
        return word in _YES
    if (amount := optional_number(word)) is None:
        raise ValueError(f"{shown(value)} is neither yes nor no. Write 1 or 0.")
    return amount != 0


def class_name(value: Any) -> str:
    """A label without the differences that nobody sees: in its spaces, and in how accents are composed."""
    if isinstance(value, list | dict):
        raise ValueError(f"{shown(value)} is not a class name.")
    if isinstance(value, float):
        value = None if value != value else int(value) if value.is_integer() else value
    name = "" if value is None else str(value).translate(_UNSEEN).strip()
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode()) or NO_CLASS


def field_key(heading: str) -> str:
    """A column's name without case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", plain(heading[:200]).casefold())


def find_field(headings: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The heading that spells the earliest of the wanted keys."""
    by_key = {field_key(heading): heading for heading in reversed(list(headings))}
    return next((by_key[key] for key in wanted if key in by_key), None)


def chosen_field(headings: list[str], typed: str) -> str:
    """The heading that --label-field names."""
    found = typed if typed in headings else find_field(headings, [field_key(typed)])
    if found is None:
        raise ValueError(f"there is no field {typed!r}. The fields are: {', '.join(headings) or 'none'}.")
    return found


def shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 else text[:37] + "..."


def rounded(values: Iterable[float], places: int = 3) -> list[float]:
    """For writing. Adding zero turns -0.0 into 0.0."""
    return [round(float(value), places) + 0.0 for value in values]
