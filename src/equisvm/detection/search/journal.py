"""The finished tiles of a search, in an SQLite file, so that it can go on after it was stopped."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from equisvm.detection.search.plan import Plan, Unit
from equisvm.detection.search.seams import TileResult
from equisvm.errors import EquisvmError

# The exclusive lock lasts until the file is closed, and keeps a second search of the same output away.
_OPEN = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS terms (terms TEXT);
CREATE TABLE IF NOT EXISTS tiles (key TEXT PRIMARY KEY, candidates BLOB, note TEXT);
COMMIT;
"""


class Journal:
    """`terms` names everything that the results depend on, but for the images.

    Tiles of the same terms stay in the file even without `resume`, which is easily forgotten.
    """

    def __init__(self, output: Path, terms: dict[str, str], resume: bool) -> None:
        output = output.resolve()
        home = output if output.is_dir() and not os.access(output.parent, os.W_OK) else output.parent
        home.mkdir(parents=True, exist_ok=True)
        self.path, self._output, self._terms, self._resume = (
            home / f".{output.name}.resume",
            output,
            terms,
            resume,
        )
        with self._explained():
            try:
                self._open()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                    raise
                self.path.unlink()
                self._open()
            (earlier,) = self._file.execute("SELECT max(terms) FROM terms").fetchone()
            (self._kept,) = self._file.execute("SELECT count(*) FROM tiles").fetchone()
        self._changed = [name for name in terms if json.loads(earlier or "{}").get(name) != terms[name]]
        if self._changed and resume and self._kept:
            self.close()
            raise EquisvmError(
                f"cannot resume: {' and '.join(self._changed)} changed since the search that was stopped. "
                "Run it as it was, or leave out --resume to start again."
            )
        self.taken_over = self._kept if resume else 0
        """The number of tiles that an earlier run finished."""

    @property
    def holds_work(self) -> bool:
        return self._kept > 0 and not self._changed

    def find(self, plan: Plan, unit: Unit, candidate: np.dtype) -> TileResult | None:
        if not self.taken_over:
            return None
        with self._explained():
            row = self._file.execute(
                "SELECT candidates, note FROM tiles WHERE key = ?", [_key(plan, unit)]
            ).fetchone()
        return row and TileResult(np.frombuffer(row[0], candidate), row[1])

    def record(self, plan: Plan, unit: Unit, result: TileResult) -> None:
        with self._explained(), self._file:
            if self._changed:
                self._file.execute("DELETE FROM tiles")
                self._file.execute(
                    "REPLACE INTO terms (rowid, terms) VALUES (1, ?)", [json.dumps(self._terms)]
                )
            row = _key(plan, unit), result.candidates.tobytes(), result.note
            self._file.execute("REPLACE INTO tiles VALUES (?, ?, ?)", row)
        self._kept, self._changed = self._kept + 1, []

    def close(self, discard: bool = False) -> None:
        """A file without tiles is removed in any case."""
        self._file.close()
        if discard or not self._kept:
            for path in (self.path, self.path.with_name(f"{self.path.name}-wal")):
                path.unlink(missing_ok=True)

    def _open(self) -> None:
        self._file = sqlite3.connect(self.path, timeout=0)
        try:
            self._file.executescript(_OPEN)
        except sqlite3.Error:
            self._file.close()
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise EquisvmError(
                    f"another search is writing {self._output}. Wait for it, or choose another output."
                ) from error
            raise EquisvmError(f"{self.path} cannot be written: {error}.") from error


def _key(plan: Plan, unit: Unit) -> str:
    """In ASCII, since a file's name need not be valid text."""
    image = str(plan.image.location), plan.image.identity, plan.image.named_band, plan.series.is_inverted
    return json.dumps([image, unit[0], unit[1].window, plan.zoom])
