"""What an output would replace: nobody's work is written over without being asked for.

The hash of each file that a search writes is kept in the user's own state folder, so that a later search can
tell whether someone has corrected it.
"""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from equisvm.errors import EquisvmError
from equisvm.io.collector import Collector
from equisvm.io.dataset import Dataset
from equisvm.io.faults import faults_of
from equisvm.io.folders import is_image
from equisvm.io.formats import FORMATS
from equisvm.io.pairing.finder import ImageFinder, Match
from equisvm.io.recognition import recognise
from equisvm.io.sheet import Sheet, Tag
from equisvm.io.writing import files_written, write_dataset

_WAY_OUT = "Choose another output, or give --overwrite to replace it."


def check_replaceable(files: Iterable[Path], format: str) -> list[Path]:
    """Refuse files that hold someone's work. Gives those of which only the new detections can tell."""
    doubtful = []
    for file in (file for file in files if file.is_file() and file.stat().st_size):
        if (written := _recorded(file)) is not None:
            if written != _digest(file):
                raise EquisvmError(f"{file} has been changed since equisvm wrote it. {_WAY_OUT}")
        elif is_image(file) or any(tag.score is None for tag in _Probe(file).tags):
            if format not in ("yolo", "dota"):
                raise EquisvmError(
                    f"{file} holds labels with no scores, which are not detections. {_WAY_OUT}"
                )
            doubtful.append(file)
    return doubtful


def check_same(doubtful: list[Path], dataset: Dataset, target: Path, format: str) -> None:
    """A format without scores may be replaced by the detections that it already holds."""
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        FORMATS[format].module.write(dataset, draft, target)
        for file in doubtful:
            new = draft / file.relative_to(target)
            ours, theirs = (np.sort(np.reshape(_Probe(each).boxes, (-1, 4)), axis=0) for each in (new, file))
            if new.exists() and (ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=5)):
                raise EquisvmError(
                    f"{file} holds labels with no scores, and not these detections. {_WAY_OUT}"
                )


def write_detections(dataset: Dataset, target: Path, format: str) -> list[str]:
    warnings = write_dataset(dataset, target, format, scored=True)
    for file in filter(Path.is_file, files_written(dataset, target, format)):
        with suppress(OSError):  # With no such folder, only the scores tell.
            _record_of(file).parent.mkdir(parents=True, exist_ok=True)
            _record_of(file).write_text(_digest(file))
    return warnings


def mentions_any(files: Iterable[Path], images: Iterable[Path]) -> bool:
    """Whether an earlier output has something of one of the images."""
    names = {
        name for image in images for name in (os.fsencode(image.name), json.dumps(image.name)[1:-1].encode())
    }
    contents = (file.read_bytes() for file in files if file.is_file())
    return any(name in content for content in contents for name in names)


def _record_of(file: Path) -> Path:
    name = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:32]
    return platformdirs.user_state_path("equisvm") / "written" / name


def _recorded(file: Path) -> str | None:
    with suppress(OSError):
        return _record_of(file).read_text()
    return None


def _digest(file: Path) -> str:
    """QGIS keeps the edits of an open GeoPackage in its journal."""
    journal = file.with_name(f"{file.name}-wal")
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() + "+" * (
            journal.is_file() and journal.stat().st_size > 0
        )


class _Probe(Collector):
    """Reads a file of any format without its images."""

    def __init__(self, file: Path) -> None:
        super().__init__(file.parent, ImageFinder(file.parent, None, [file.with_suffix(".png")]), [])
        self.tags: list[Tag] = []
        self._sheet = Sheet(5000, 5000, lambda reason: None)
        with suppress(EquisvmError), faults_of(file):  # What is no file of labels is nobody's labels.
            if guess := recognise(file):
                FORMATS[guess.format].module.read([file], self)

    @property
    def boxes(self) -> list[tuple[float, ...]]:
        return [mark.xyxy for mark in self._sheet.annotations]

    def tag(self, label: Any, ignore: Any = None, score: Any = None) -> Tag:
        self.tags.append(super().tag(label, ignore, score))
        return self.tags[-1]

    def sheet(self, match: Match | None, reference: str, size: Any = None) -> Sheet:
        return self._sheet
