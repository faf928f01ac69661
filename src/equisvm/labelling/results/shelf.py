"""The folder of the results. The latest model and run lie at its top, and nothing in it is ever replaced."""

import hashlib
import shutil
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path

from equisvm.files import archives
from equisvm.io.atomic import whole_file
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import SomeMade

_EARLIER = "earlier"


class Shelf:
    def __init__(self, record: Record, keeps_earlier: bool) -> None:
        self._record, self._keeps_earlier = record, keeps_earlier

    def path(self, name: str) -> Path:
        return self._record.home.results / name

    def unused(self, name: str) -> str:
        """This name, or the same with a number."""
        path = Path(name)
        names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
        return next(each for each in names if not self.path(str(each)).exists()).as_posix()

    def vacate(self, name: str) -> str | None:
        """Move a file among the earlier ones, and give its name there. The record follows it."""
        if not (path := self.path(name)).exists():
            return None
        kept = self.unused(f"{_EARLIER}/{name}") if self._keeps_earlier else None
        if kept:
            with whole_file(self.path(kept)) as draft:
                shutil.copyfile(path, draft)

        def moved(items: Sequence[SomeMade]) -> tuple[SomeMade, ...]:
            return tuple(
                own.but(path=kept) if own.path == name else own for own in items if kept or own.path != name
            )

        self._record.change_work(lambda work: work.but(models=moved(work.models), runs=moved(work.runs)))
        path.unlink()
        return kept

    def sha256(self, name: str) -> str | None:
        """None if the file is not there."""
        return _sha256(archives.identity(path)) if (path := self.path(name)).is_file() else None


@lru_cache(maxsize=64)
def _sha256(identity: tuple[str, int, int]) -> str:
    with Path(identity[0]).open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
