"""The finished tiles of a search, on disk, so that it can go on after it was stopped.

The file is lines of JSON: first the terms of the search, then a line for each tile. A line is whole
only with its newline, so a kill or a full disk costs at most the last one.
"""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.detection.search.plan import Plan
from equisvm.detection.search.tile import CANDIDATE, TileResult
from equisvm.detection.tiles import Tile
from equisvm.errors import EquisvmError


class Journal:
    """`terms` names everything that the results depend on, but for the images."""

    def __init__(self, output: Path, terms: dict[str, str], resume: bool) -> None:
        output = output.resolve()
        home = output if output.is_dir() and not os.access(output.parent, os.W_OK) else output.parent
        self.path = home / f".{output.name}.resume"
        self._terms = terms
        self._finished: dict[str, TileResult] = {}
        self._length = 0
        if self.path.is_file():
            self._read(resume)

    @property
    def taken_over(self) -> int:
        """The number of tiles that an earlier run finished."""
        return len(self._finished)

    @property
    def holds_work(self) -> bool:
        return self._length > 0

    def find(self, plan: Plan, tile: Tile) -> TileResult | None:
        return self._finished.get(_key(plan, tile))

    def record(self, plan: Plan, tile: Tile, result: TileResult) -> None:
        candidates = base64.b64encode(result.candidates.tobytes()).decode()
        lines = json.dumps([_key(plan, tile), candidates, result.note]) + "\n"
        if not self.holds_work:
            lines = json.dumps(self._terms) + "\n" + lines
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.truncate(self._length)
                file.write(lines.encode())
        except OSError as error:
            raise EquisvmError(f"{self.path} cannot be written: {error.strerror}.") from error
        self._length += len(lines)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._length = 0

    def _read(self, resume: bool) -> None:
        """Tiles of the same terms stay in the file even without `resume`, which is easily forgotten."""
        lines = _whole_lines(self.path)
        earlier, length = next(lines, (None, 0))
        if not isinstance(earlier, dict):
            return
        changed = [name for name, value in self._terms.items() if earlier.get(name) != value]
        if changed and resume:
            raise EquisvmError(
                f"cannot resume: {' and '.join(changed)} changed since the search that was stopped. "
                "Run it as it was, or leave out --resume to start again."
            )
        if changed:
            return
        self._length = length
        with suppress(ValueError, TypeError):
            for (key, candidates, note), length in lines:
                result = TileResult(np.frombuffer(base64.b64decode(candidates), CANDIDATE), note)
                if resume:
                    self._finished[key] = result
                self._length += length


def _key(plan: Plan, tile: Tile) -> str:
    return f"{plan.identity} {tuple(tile.window)}"


def _whole_lines(path: Path) -> Iterator[tuple[Any, int]]:
    """The value and the length of each line, up to the first that is cut off or damaged."""
    with path.open("rb") as file, suppress(ValueError):
        for line in file:
            if line.endswith(b"\n"):
                yield json.loads(line), len(line)
