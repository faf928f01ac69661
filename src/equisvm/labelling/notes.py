"""What the library has to say, in the page's words: no option of a command, and a way to each place."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.work import Note, Place

_OF_A_COMMAND = re.compile(r"(?<![\w-])--[a-z][a-z-]+|\bequisvm (train|inspect|audit|detect|count)\b")
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z])")
_POSITION = re.compile(r" at x (-?\d+), y (-?\d+)")
_ADVICE = {
    "--bands": "Choose the channels to learn from under Channels.",
    "--pixel-size": "The pixel size is set under Scale.",
    "--distinct-photos": "If they show different things, say so under Count.",
    "--groups": "If they are of different dates, put them into different groups.",
    "--draw": "Check the marks under Review, and mark more.",
}


def plain(text: str) -> str:
    """The first sentence gives the cause, so it stays. Advice on options gives way to the page's own."""
    first, *others = _SENTENCE_END.split(text)
    cause = _OF_A_COMMAND.sub(lambda match: match[1] or f"the {match[0][2:].replace('-', ' ')}", first)
    kept = [sentence for sentence in others if not _OF_A_COMMAND.search(sentence)]
    advice = [words for option, words in _ADVICE.items() if option in text]
    said = " ".join([cause, *kept, *advice])
    is_word = re.match(r"[a-z]+[ ,]", said)  # A file's name keeps its case.
    return said[0].upper() + said[1:] if is_word else said


def from_folder(text: str, folder: Path) -> str:
    """For a note that is kept, and so may be shared."""
    return text.replace(f"{folder}{os.sep}", "")


def with_places(text: str, pictures: Iterable[Picture]) -> Note:
    """For a note that names places as "a.png at x 10, y 20"."""
    places, longest_first = [], sorted(pictures, key=lambda picture: -len(picture.title))
    for position in _POSITION.finditer(text):
        before, x, y = text[: position.start()], float(position[1]), float(position[2])
        if picture := next((each for each in longest_first if before.endswith(each.title)), None):
            places.append(Place(image=picture.id, box=(x, y, x, y)))
    return Note(text=plain(text), places=tuple(places))
