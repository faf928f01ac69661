"""The names that plate readers and microscopes give their files: a file for each well, field and channel."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from equisvm.files import archives

_SUFFIXES = (".tif", ".tiff", ".png")
_START, _END = r"(?<![A-Za-z\d])", r"(?![A-Za-z\d])"
_WELL = r"(?P<row>[A-P])(?P<column>[0-4]\d)"
_GUID = r"[\dA-Fa-f]{8}(?:-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12}"
STAINS = (
    r"(?i:dapi|hoechst|[egyrc]{1,2}fp|fitc|tritc|cy[3-7]|mcherry|txred|texas ?red|bright ?field|bf|phase|dic)"
)
_FIELD = r"(?:[_-](?:s|f|site|field)(?P<field>\d+))"
# The first that fits is used. What `own` spans differs between the files of one image, besides their
# channel and depth.
_SCHEMES = tuple(
    re.compile(scheme)
    for scheme in (
        # Harmony, of the Opera and the Operetta.
        r"r(?P<row>\d\d)c(?P<column>\d\d)f(?P<field>\d+)(?:p(?P<depth>\d+))?(?:-(?P<channel>ch\d+))?",
        # Cellomics and EVOS.
        rf"{_START}{_WELL}f(?P<field>\d+)(?P<channel>d\d+){_END}",
        # Yokogawa's CellVoyager.
        rf"{_START}{_WELL}_T\d+F(?P<field>\d+)(?P<own>L\d+A\d+)Z(?P<depth>\d+)(?P<channel>C\d+)",
        # IN Cell.
        r"(?P<row>[A-P]) - (?P<column>\d+)\(fld (?P<field>\d+)(?: wv (?P<channel>.+?))?(?: z (?P<depth>\d+))?"
        r"(?: time .*)?\)",
        # scanR.
        r"(?P<row>[A-P])(?P<column>\d+)--W\d+--P(?P<field>\d+)--Z(?P<depth>\d+)--T\d+--(?P<channel>.+)",
        # Gen5, of the Cytation.
        r"^(?P<row>[A-P])(?P<column>\d\d?)_-?\d+_(?P<own>\d+)_(?P<field>\d+)(?:Z(?P<depth>\d+))?_"
        r"(?P<channel>[A-Za-z][^_]*)_\d+$",
        # MetaXpress, and names in its manner.
        rf"{_START}{_WELL}{_FIELD}?(?:[_-]z(?P<depth>\d+))?[_-](?P<channel>(?:w|ch?)\d+?|{STAINS})"
        rf"(?P<own>{_GUID}|{_END})",
        rf"{_START}(?P<row>[A-P])(?P<column>\d\d?){_FIELD}(?:_(?P<channel>w\d)(?P<own>[^_]*))?{_END}",
        # MetaMorph, which puts the illumination after the number. Alone, w1 might be a week.
        r"_(?P<channel>w\d)(?P<own>[A-Za-z][^_]*)?_s(?P<field>\d+)",
        rf"_s(?P<field>\d+)_(?P<channel>w\d)(?P<own>{_GUID}|{_END})",
        rf"_(?P<channel>w\d)(?P<own>{STAINS}[^_]*)",
        # The exports of LAS X, Keyence and others.
        rf"(?:_z(?P<depth>\d+))?[_-](?P<channel>(?i:ch)\d+|{STAINS})$",
    )
)
_THUMBNAIL = re.compile(rf"[_\-.]thumb(?:nail)?(?:_?{_GUID})?", re.IGNORECASE)
_NO_CHANNEL = re.compile(r"[_\-. ](masks?|labels?|seg|flows|outlines|overlay)$", re.IGNORECASE)


@dataclass(frozen=True)
class PlateName:
    image: str
    """The name without all that differs between the files of one image."""
    plate: str
    """The name without the well and the field too."""
    well: str | None
    field: int | None
    channel: str | None
    depth: int | None


def parse_name(path: Path) -> PlateName | None:
    if path.suffix.lower() not in _SUFFIXES or path.stem.lower().endswith(".ome"):
        return None
    match = next(filter(None, (scheme.search(path.stem) for scheme in _SCHEMES)), None)
    if match is None:
        return None
    parts = {name: text for name, text in match.groupdict().items() if text is not None}

    def without(*names: str) -> str:
        spans = [range(*match.span(name)) for name in names if name in parts]
        return "".join(letter for at, letter in enumerate(path.name) if not any(at in span for span in spans))

    later_field = re.search(_FIELD + _END, path.stem[match.end() :])
    field = parts.get("field") or (later_field and later_field["field"])
    return PlateName(
        without("channel", "depth", "own"),
        without("channel", "depth", "own", "row", "column", "field"),
        well_name(parts["row"], parts["column"]) if "row" in parts else None,
        int(field) if field else None,
        parts.get("channel"),
        int(parts["depth"]) if "depth" in parts else None,
    )


def well_name(row: str | int, column: str | int) -> str:
    """Such as B03. A row may be its letter, or its number from 1."""
    if str(row).isdecimal():
        cycles, letter = divmod(int(row) - 1, 26)
        row = "A" * cycles + chr(ord("A") + letter)
    return f"{row}{column:0>2}"


def well_in(name: str) -> str | None:
    """For a position that is named after its well, as B3, B03-Site_2 or WellB3 are."""
    match = re.match(r"(?:Well ?)?([A-P])/?(\d\d?)(?![A-Za-z\d])", name)
    return well_name(match[1], match[2]) if match else None


def is_thumbnail(path: Path, stems: set[Path]) -> bool:
    """`stems` are the paths of the other images without their suffixes."""
    full = path.with_name(_THUMBNAIL.sub("", path.stem) + path.suffix) if path.stem[1:] else path
    return full != path and (full.with_suffix("") in stems or parse_name(full) is not None)


@dataclass(frozen=True)
class FileSet:
    """The files of one image."""

    files: dict[tuple[int | None, str | None], Path]
    """By depth and channel, in their order."""
    plate_channels: tuple[str, ...]
    """Those that any image of the plate has."""

    @property
    def depths(self) -> list[int | None]:
        return list(dict.fromkeys(depth for depth, _ in self.files))

    @property
    def channels(self) -> list[str | None]:
        return sorted({channel for _, channel in self.files}, key=_channel_order)


def file_set_of(path: Path) -> FileSet | None:
    """By the names in its folder alone. `path` is absolute."""
    if (name := parse_name(path)) is None or (name.channel is None and name.depth is None):
        return None
    holder = archives.container_of(path) or path.parent
    return _file_sets(path.parent, holder, holder.stat().st_mtime_ns).get(path)


@lru_cache(maxsize=8)
def _file_sets(folder: Path, holder: Path, *what_makes_it_stale: int) -> dict[Path, FileSet]:
    if archives.is_zip(holder):
        paths = [path for path in archives.members(holder) if path.parent == folder]
    else:
        paths = [folder / name for name in os.listdir(folder)] if holder == folder else []  # noqa: PTH208
    by_image: dict[str, list[tuple[PlateName, Path]]] = defaultdict(list)
    channels: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        is_derived = (
            _THUMBNAIL.search(path.stem) or _NO_CHANNEL.search(path.stem) or path.name.startswith(".")
        )
        if not is_derived and (name := parse_name(path)):
            by_image[name.image].append((name, path))
            channels[name.plate] |= {name.channel} if name.channel else set()
    sets: dict[Path, FileSet] = {}
    for members in by_image.values():
        members.sort(key=lambda member: (member[0].depth or 0, _channel_order(member[0].channel)))
        files = {(name.depth, name.channel): path for name, path in members}
        # Two files of one channel are two acquisitions, which the names cannot pair.
        if len(files) == len(members):
            of_plate = tuple(sorted(channels[members[0][0].plate], key=_channel_order))
            sets |= dict.fromkeys(files.values(), FileSet(files, of_plate))
    return sets


def _channel_order(channel: str | None) -> list[str]:
    """ch2 comes before ch10."""
    return [
        part.zfill(6) if part.isdecimal() else part for part in re.split(r"(\d+)", (channel or "").lower())
    ]
