"""The one rule for replacing a file: only what equisvm wrote, and nobody has changed since.

Each folder that is written to gets a hidden record, with a line for each file: its name, its hash, and the
kind of output that it is. The record goes with the folder when that is copied or moved.
"""

import filecmp
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from equisvm.errors import EquisvmError, some_of
from equisvm.io.atomic import Moves, check_writable, whole_file, whole_folder

RECORD = ".equisvm-written"
Entry = dict[str, Any]


@dataclass(frozen=True)
class Writer:
    """Writes outputs of one kind, whole or not at all."""

    kind: str
    """Such as "labels". It replaces only its own kind, so that a slip cannot put detections over labels."""
    overwrite: bool = False
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """What the record should say of how the output was made."""

    def file(self, path: str | os.PathLike[str]) -> AbstractContextManager[Path]:
        return whole_file(path, self._check_and_record)

    def folder(self, path: str | os.PathLike[str]) -> AbstractContextManager[Path]:
        return whole_folder(path, self._check_and_record)

    def check_file(self, path: Path) -> None:
        """Refuse now what `file` would refuse after the work."""
        check_writable(path)
        self.check([path.resolve() if path.is_symlink() else path])

    def check_folder(self, folder: Path, names: Iterable[Path | str]) -> None:
        check_writable(folder, folder=True)
        self.check(folder / name for name in names)

    def check(self, files: Iterable[Path]) -> None:
        if refused := self.refused(files):
            (file, reason), *others = refused.items()
            more = f" The same goes for {some_of([str(other) for other, _ in others])}." if others else ""
            raise EquisvmError(
                f"{file} {reason}.{more} Choose another output, or give --overwrite to replace it."
            )

    def refused(self, files: Iterable[Path]) -> dict[Path, str]:
        """The files that may not be replaced, and why. An empty file or a link holds nobody's work."""
        if self.overwrite:
            return {}
        taken = [file for file in files if file.is_file() and not file.is_symlink() and file.stat().st_size]
        records = {folder: _read_record(folder) for folder in {file.parent for file in taken}}
        reasons = {file: self._reason(file, records[file.parent][file.name]) for file in taken}
        return {file: reason for file, reason in reasons.items() if reason}

    def remove(self, files: Iterable[Path]) -> None:
        """Delete those of the files that could be replaced."""
        present = [file for file in files if file.is_file()]
        for file in set(present) - set(self.refused(present)):
            file.unlink()

    def _reason(self, file: Path, entries: list[Entry]) -> str | None:
        if not entries:
            return "is there already, and equisvm has no record of writing it"
        digest = _digest(file)
        kinds = {entry["kind"] for entry in entries if entry["sha256"] == digest}
        if not kinds or _has_open_edits(file):
            return "has been changed since equisvm wrote it"
        return None if self.kind in kinds else f"holds {min(kinds)}, and this would put {self.kind} there"

    def _check_and_record(self, moves: Moves) -> None:
        """Someone may have saved a file during the work.

        The record comes first, since a spare line is harmless.
        """
        self.check(file for file, draft in moves.items() if not _is_same(file, draft))
        entries: dict[Path, list[Entry]] = defaultdict(list)
        for file, draft in moves.items():
            if draft is not None and not draft.is_symlink():
                entry = {"name": file.name, "kind": self.kind, "sha256": _digest(draft)}
                entries[file.parent].append(entry | ({"made": self.provenance} if self.provenance else {}))
        for folder, new in entries.items():
            known = _read_record(folder)
            lines = [json.dumps(entry) for entry in new if known[entry["name"]][-1:] != [entry]]
            # Appending needs no lock. Without its line a file is only refused, which loses nothing.
            with suppress(OSError), (folder / RECORD).open("a", encoding="ascii") as record:
                record.write("".join(f"\n{line}" for line in lines))


def provenance_of(file: Path) -> dict[str, Any]:
    """How an output was made, even if it has been corrected since. Empty for another program's file."""
    entries = _read_record(file.resolve().parent)[file.resolve().name]
    digest = _digest(file) if entries and file.is_file() else None
    same = [entry for entry in entries if entry["sha256"] == digest]
    return (same or entries or [{}])[-1].get("made", {})


def _read_record(folder: Path) -> dict[str, list[Entry]]:
    """For each name, its entries in the order of their writing."""
    entries = defaultdict(list)
    with suppress(OSError):
        for line in (folder / RECORD).read_bytes().splitlines():
            with suppress(ValueError):  # A full disk may have cut it off.
                match json.loads(line):
                    case {"name": str(name), "kind": str(), "sha256": str()} as entry:
                        entries[name].append(entry)
    return entries


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _is_same(file: Path, draft: Path | None) -> bool:
    return draft is not None and file.is_file() and filecmp.cmp(file, draft, shallow=False)


def _has_open_edits(file: Path) -> bool:
    """QGIS keeps the edits of an open GeoPackage in its journal."""
    journal = file.with_name(f"{file.name}-wal")
    return journal.is_file() and journal.stat().st_size > 0
