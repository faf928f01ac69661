"""The groups of a study, as the library takes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from equisvm.io.footprints import Footprints
from equisvm.io.group_table import Grouping, GroupTable, overlapping_in_groups
from equisvm.io.spreadsheet import write_rows
from equisvm.labelling.folder import Listing
from equisvm.labelling.pictures import natural
from equisvm.labelling.record.work import File, Work


def members_of(work: Work, listing: Listing) -> tuple[File, ...]:
    """The files that are in a group. Those of the group that the others are compared with come first."""
    members = (file for file in work.files if file.group and file.id in listing.files)
    return tuple(sorted(members, key=lambda file: (file.group != work.settings.control, natural(file.group))))


@contextmanager
def table_of(members: tuple[File, ...], listing: Listing) -> Iterator[Path | None]:
    """What `--groups` would name, or None without groups."""
    with TemporaryDirectory() as scratch:
        rows = [(listing.files[file.id][0].file.name, file.group, file.replicate) for file in members]
        write_rows(path := Path(scratch, "groups.csv"), ["image", "group", "replicate"], rows)
        yield path if rows else None


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Images of different groups never overlap, since they may show one place on two dates."""

    footprints: Footprints
    photographs: list[Path]
    mosaics: tuple[tuple[str, str], ...]
    """The identities of each pair of files that share ground."""


@lru_cache(maxsize=1)
def overlaps_of(members: tuple[File, ...], listing: Listing) -> Overlaps:
    images, files = [own[0].file for own in listing.files.values()], list(listing.files)
    is_placed = any(image.gps or image.is_georeferenced for image in images)
    with table_of(members if is_placed else (), listing) as table:
        grouping = Grouping(GroupTable(table), images) if table else None
    footprints = Footprints(images, placed=find_spec("rasterio") is not None, grouping=grouping)
    mosaics = tuple((files[first], files[second]) for first, second in footprints.overlaps)
    return Overlaps(footprints, overlapping_in_groups(images, grouping), mosaics)
