"""The folder's images as they are now. Files may be added, renamed or replaced while the page is open."""

import hashlib
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from equisvm.errors import EquisvmError, some_of
from equisvm.files.folders import relative_name, walk
from equisvm.images.bands import Bands
from equisvm.images.image import Image
from equisvm.images.inventory import reasons, take_inventory
from equisvm.io.formats.page_labels import FILE_NAME
from equisvm.labelling.importing import import_labels
from equisvm.labelling.pictures import Picture, natural, pictures_of
from equisvm.labelling.record.document import Document, split_plane_id
from equisvm.labelling.record.identities import fingerprint, matched
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import File

Stamps = Mapping[Path, tuple[int, int]]
"""The size of each file, and the time of its last change."""


@dataclass(frozen=True, eq=False)
class Listing:
    pictures: tuple[Picture, ...] = ()
    notes: tuple[str, ...] = ()
    number: int = 0

    @cached_property
    def usable(self) -> dict[str, Picture]:
        return {picture.id: picture for picture in self.pictures if not picture.fault}

    @cached_property
    def files(self) -> dict[str, list[Picture]]:
        """The usable pictures of each file, by its identity."""
        return {file: list(own) for file, own in groupby(self.usable.values(), lambda each: each.file_id)}

    def picture(self, key: str) -> Picture:
        """By its identity, or by its place in the list."""
        if key in self.usable:
            return self.usable[key]
        for place, picture in enumerate(self.pictures):
            if key in (picture.id, str(place)):
                if picture.fault:
                    raise EquisvmError(picture.fault)
                return picture
        raise EquisvmError("That image is no longer in the folder.")


class Folder:
    def __init__(self, record: Record, not_labels: list[Path]) -> None:
        self._record, self._not_labels, self._lock = record, not_labels, threading.RLock()
        self._stamps: Stamps = {}
        self._seen: object = None
        self._entries: dict[str, Image | EquisvmError] = {}
        self._contents: dict[str, str] = {}
        self._inventory_notes: list[str] = []
        self.events: list[str] = []
        """What has happened to it since the page was opened."""
        self.listing = Listing()

    def open(self, settings: Mapping[str, Any]) -> None:
        """With those that the command has changed. They are kept only if the images have the bands."""
        self._take_inventory()
        self._identify()
        self.check_bands(settings.get("bands", self._record.work.settings.bands))
        self._record.change_work(lambda work: work.with_settings(**settings), by_user=False)
        self._list_anew()

    def refresh(self) -> None:
        """It costs a look at each file's time, unless something has changed."""
        with self._lock:
            self._record.follow_file()
            if _stamps_in(self._record.home.images) != self._stamps:
                self._take_inventory()
            if self._seen != (self._record.readings, self._record.work.settings.bands):
                self._identify()
                self._list_anew()

    def check_bands(self, bands: Bands | None) -> None:
        """Refuses those that no image has."""
        with self._lock:
            self._listed(bands)

    def digest(self, document: Document) -> str:
        """Of all that a model learns from."""
        return _digest(document, self.listing)

    def notes(self) -> list[str]:
        document, listing = self._record.document, self.listing
        present = {picture.file_id for picture in listing.pictures}
        marked = {split_plane_id(image)[0] for image, entries in document.images.items() if entries}
        gone = [file.name for file in document.work.files if file.id in marked - present]
        kept = f"Some marked images are no longer in the folder: {some_of(gone)}. Their marks wait for them."
        return [*listing.notes, *[kept] * bool(gone), *dict.fromkeys(self.events)]

    def _list_anew(self) -> None:
        seen = self._record.readings, self._record.work.settings.bands
        self.listing, self._seen = self._listed(self._record.work.settings.bands), seen
        self.events += import_labels(self._record, self.listing.usable, self._not_labels)

    def _take_inventory(self) -> None:
        folder = self._record.home.images
        stamps, inventory, contents = _stamps_in(folder), take_inventory([folder]), {}
        names = {relative_name(path, folder): path for path in inventory.entries}
        for name, path in names.items():
            is_unchanged = path in stamps and stamps[path] == self._stamps.get(path)
            contents[name] = (is_unchanged and self._contents.get(name)) or fingerprint(path)
        self._entries = {name: inventory.entries[names[name]] for name in sorted(names, key=natural)}
        passed_over = {path.relative_to(folder): why for path, why in inventory.passed_over.items()}
        self._contents, self._inventory_notes = (
            contents,
            [f"Passed over {own}" for own in reasons(passed_over)],
        )
        self._inventory_notes += filter(None, [inventory.grouping()])
        self._stamps, self._seen = stamps, None

    def _identify(self) -> None:
        before, contents = {file.id: file for file in self._record.work.files}, self._contents
        self._record.change_work(lambda work: work.but(files=matched(work.files, contents)), by_user=False)
        marked = {split_plane_id(image)[0] for image, own in self._record.document.images.items() if own}
        renamed, replaced = [], []
        for file in (file for file in self._record.work.files if file.id in marked and file.name in contents):
            earlier: File = before.get(file.id, file)
            if earlier.name != file.name:
                renamed.append(f"{earlier.name} is now {file.name}")
            elif earlier.content not in ("", file.content):
                replaced.append(file.name)
        if renamed:
            self.events.append(f"Marks have followed their images: {some_of(renamed)}.")
        if replaced:
            self.events.append(f"Changed since it was marked: {some_of(replaced)}. Check that the marks fit.")

    def _listed(self, bands: Bands | None) -> Listing:
        files = {file.name: file for file in self._record.work.files}
        pictures = [
            picture
            for name, entry in self._entries.items()
            for picture in pictures_of(files[name], entry, bands)
        ]
        faults = list(dict.fromkeys(picture.fault for picture in pictures if picture.fault))
        if all(picture.fault for picture in pictures):
            raise EquisvmError(f"no image in {self._record.home.images} can be used. {faults[0]}")
        left_out = [f"Left out ({len(faults)}), until mended or replaced: {some_of(faults)}"] * bool(faults)
        listing = Listing(tuple(pictures), (*left_out, *self._inventory_notes), self.listing.number + 1)
        if listing.pictures == self.listing.pictures:
            return replace(self.listing, notes=listing.notes)
        return listing


def _stamps_in(folder: Path) -> Stamps:
    stamps = {}
    for path in (path for path in walk(folder) if path.name != FILE_NAME):
        with suppress(OSError):
            stamps[path] = (status := path.stat()).st_size, status.st_mtime_ns
    return stamps


@lru_cache(maxsize=2)
def _digest(document: Document, listing: Listing) -> str:
    drawn = [
        (image, listing.usable[image].content, entries.digest)
        for image, entries in document.images.items()
        if entries and image in listing.usable
    ]
    sizes = [(label, size) for label, size in document.work.sizes.items() if document.tallies[label, "point"]]
    return hashlib.sha256(repr((sorted(drawn), sizes, document.work.settings.bands)).encode()).hexdigest()[
        :16
    ]
