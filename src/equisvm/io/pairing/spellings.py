"""The ways in which other computers and labelling servers spell the name of a file."""

import re
import unicodedata
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from equisvm.files.folders import is_image

_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)")


def folded(text: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", text).casefold()


def path_parts(reference: str) -> list[str]:
    """The parts of a path that was written on any system."""
    return [part for part in re.split(r"[\\/]", reference.strip()) if part not in ("", ".")]


def without_address(reference: str) -> str:
    """The image's path in a web address, or in the `d` of one for Label Studio's local storage."""
    if not re.search(r"^\w+://|\?\w+=|^/data/", reference):
        return reference
    address = urlsplit(reference)
    paths = (*parse_qs(address.query).get("d", ()), unquote(address.path))
    return next((path for path in paths if is_image(Path(path))), reference)


def image_stem(name: str) -> str:
    """A folded name without its image extension. Other dots belong to the name."""
    head, dot, tail = name.rpartition(".")
    return (head if dot and is_image(Path("_." + tail)) else name).removesuffix(".ome")


def before_upload(stem: str, *, keep_digits: bool) -> str:
    """A stem without what a server does to it: escapes, a random prefix, and the loss of odd characters.

    A prefix of digits alone may be a date, which tells two images apart.
    """
    name = folded(re.split(r"[\\/]|\?d=", unquote(stem))[-1])
    if (prefix := _UPLOAD_PREFIX.match(name)) and not (keep_digits and name[:8].isdecimal()):
        name = name[prefix.end() :]
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_")) or stem


def runs_of_words(name: str) -> list[str]:
    """Every run of whole words in a name, the longest first."""
    words = list(re.finditer(r"[^\W_]+", name))[:20]
    runs = [name[first.start() : last.end()] for at, first in enumerate(words) for last in words[at:]]
    return sorted(runs, key=len, reverse=True)
