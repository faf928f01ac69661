"""The record on disk. A change is saved before anybody sees it."""

import secrets
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

from cachetools import LRUCache

from equisvm.errors import EquisvmError
from equisvm.io.atomic import Guard, Moves, whole_file
from equisvm.labelling.record import edits, journal
from equisvm.labelling.record.document import Document, Printer, read_document
from equisvm.labelling.record.home import Home, NotSaved
from equisvm.labelling.record.work import Work

Step = Callable[[Document], Document]
"""It may be taken again on another version of the document, so it states what to do and not the outcome."""
_UNDOABLE = 2000
_LARGE = 1 << 20
"""In bytes. From this size, an edit goes to the journal, and the file follows in a pause."""


class _Overtaken(Exception):
    pass


def _again(edit: edits.Edit) -> Step:
    return lambda document: edits.apply(document, edit, is_strict=False)[0]


class Record:
    def __init__(self, home: Home) -> None:
        self.home, self._lock, self._printer = home, threading.RLock(), Printer()
        self.revision = 0
        self.readings = 0
        """How often somebody else has changed the file."""
        self._status = self._status_on_disk()
        self.document, self._stamp = read_document(home.record) if self._status else (Document(), "")
        self._steps: list[tuple[str, Step]] = []
        """Each, after the stamp of the file that it was taken on."""
        self._undoing: LRUCache[str, edits.Edit] = LRUCache(_UNDOABLE)
        self._is_ahead = False
        """Of the file, by the edits in the journal."""
        for edit in journal.read(home) if self._status else ():
            with suppress(EquisvmError):
                self._commit(_again(edit)(self.document), _again(edit), saves=False)
            self._is_ahead = True

    @property
    def work(self) -> Work:
        return self.document.work

    def edit(self, make: Callable[[Document], edits.Edit], identity: str = "") -> None:
        """With an identity it can be undone, and is made only once however often it is sent."""
        with self._lock:
            if identity and identity in self._undoing:
                return
            self.follow_file()
            edit = make(self.document)
            document, undoing = edits.apply(self.document, edit)
            if is_large := self._status is not None and self._status[0] > _LARGE:
                journal.append(self.home, edit)
                self._is_ahead = True
            self._commit(document, _again(edit), saves=not is_large)
            self._undoing[identity] = undoing

    def undo(self, undone: str, identity: str) -> None:
        """Undoing an undo is a redo."""

        def undoing(document: Document) -> edits.Edit:
            if undone not in self._undoing:
                raise EquisvmError("That change is too old to be undone.")
            return self._undoing[undone]

        self.edit(undoing, identity)

    def change(self, step: Step, by_user: bool = True) -> None:
        """Only a change by the user begins the file, so that looking at a folder leaves none."""
        with self._lock:
            self.follow_file()
            if (document := step(self.document)) is not self.document:
                self._commit(document, step, saves=by_user or self.is_on_disk)

    def change_work(self, change: Callable[[Work], Work], by_user: bool = True) -> None:
        def step(document: Document) -> Document:
            work = change(document.work)
            return document if work == document.work else replace(document, work=work)

        self.change(step, by_user)

    def catch_up(self) -> None:
        """Write what the journal holds into the file. A click need not wait for that, and puts it off."""
        document, status = self.document, self._status
        if not self._is_ahead:
            return
        self.home.follow()
        with suppress(_Overtaken), ExitStack() as at_the_end:

            def unless_overtaken(moves: Moves) -> None:
                at_the_end.enter_context(self._lock)
                if self.document is not document or self._status_on_disk() not in (None, status):
                    raise _Overtaken

            self._write(document, Printer(), unless_overtaken)

    @property
    def is_on_disk(self) -> bool:
        return self._status is not None

    def follow_file(self) -> None:
        """Take in what an editor or a sync has written, and put back on top whatever of ours it lacks."""
        with self._lock:
            self.home.follow()
            if (status := self._status_on_disk()) in (None, self._status):
                return
            try:
                document, stamp = read_document(self.home.record)
            except EquisvmError as error:
                raise NotSaved(f"{error} Mend it, or move it away.") from error
            stamps = [*(before for before, _ in self._steps), self._stamp]
            lacking = self._steps[stamps.index(stamp) if stamp in stamps else 0 :]
            for _, step in lacking:
                with suppress(EquisvmError):
                    document = step(document)
            # A file from elsewhere may not know an image that we have marked.
            known = {file.id for file in document.work.files}
            files = (*document.work.files, *(file for file in self.work.files if file.id not in known))
            document = replace(document, work=document.work.but(files=files))
            if lacking:
                self._save(document)
            else:
                self._status = status
            self.document, self.revision, self.readings = document, self.revision + 1, self.readings + 1

    def _commit(self, document: Document, step: Step, saves: bool) -> None:
        stamp = self._stamp
        if saves:
            self._save(document)
        self._steps.append((stamp, step))
        self.document, self.revision = document, self.revision + 1

    def _save(self, document: Document) -> None:
        self._write(document, self._printer, lambda moves: None)

    def _write(self, document: Document, printer: Printer, guard: Guard) -> None:
        stamp = secrets.token_hex(6)
        try:
            with whole_file(self.home.record, guard) as draft, draft.open("wb") as file:
                file.writelines(printer.pieces(document, stamp))
        except EquisvmError as error:
            raise NotSaved(str(error)) from error
        self._stamp, self._status, self._is_ahead = stamp, self._status_on_disk(), False
        journal.clear(self.home)

    def _status_on_disk(self) -> tuple[int, int] | None:
        if not self.home.record.is_file():
            return None
        return (status := self.home.record.stat()).st_size, status.st_mtime_ns
