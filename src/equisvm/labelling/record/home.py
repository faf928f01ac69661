"""Where the images are, and where the work on them is kept."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from equisvm.errors import EquisvmError
from equisvm.files.folders import RESULTS, absolute
from equisvm.io.atomic import check_writable, whole_folder
from equisvm.io.formats.page_labels import FILE_NAME, JOURNAL_NAME


class NotSaved(EquisvmError):
    """A change cannot be saved now, and may be later. The page keeps it, and tries again."""


class Home:
    def __init__(self, images: Path, work: Path | None = None) -> None:
        """The work is kept with the images, unless another place is given or they are read-only."""
        if not images.is_dir():
            raise EquisvmError(f"{images} is not a folder. Name the folder that holds the images.")
        self.images = absolute(images)
        self._elsewhere = absolute(work) if work else _place_for_read_only(self.images)
        self.identity = _identity(self.images)
        """Of the folder, whatever its name."""
        if self.is_apart:
            self._prepare_elsewhere()

    @property
    def work(self) -> Path:
        return self._elsewhere or self.images

    @property
    def is_apart(self) -> bool:
        return self.work != self.images

    @property
    def record(self) -> Path:
        return self.work / FILE_NAME

    @property
    def results(self) -> Path:
        return self.work / RESULTS

    def follow(self) -> None:
        """Find the folder again if it has been renamed. A save would otherwise bring back the old name."""
        if _identity(self.images) == self.identity:
            return
        with suppress(OSError):
            for sibling in self.images.parent.iterdir():
                if _identity(sibling) == self.identity:
                    self.images = sibling
                    return
        if not (self.images.is_dir() and self.record.is_file()):
            raise NotSaved(
                f"The folder {self.images.name} has been moved. Open it again from where it is now."
            )
        self.identity = _identity(self.images)  # Its disk was mounted anew.

    def _prepare_elsewhere(self) -> None:
        """Work that came with the images is where this work starts from."""
        check_writable(self.record)
        self.work.mkdir(parents=True, exist_ok=True)
        if (self.images / FILE_NAME).is_file() and not self.record.exists():
            with whole_folder(self.work) as draft:
                for file in [
                    self.images / FILE_NAME,
                    self.images / JOURNAL_NAME,
                    *(self.images / RESULTS).rglob("*"),
                ]:
                    if file.is_file():
                        (copy := draft / file.relative_to(self.images)).parent.mkdir(
                            parents=True, exist_ok=True
                        )
                        shutil.copyfile(file, copy)


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        return (status := folder.stat()).st_dev, status.st_ino
    except OSError:
        return None


def _place_for_read_only(images: Path) -> Path | None:
    """Work that was begun there goes on there, even if the folder can be written to by now."""
    digest = hashlib.sha256(os.fsencode(images.resolve())).hexdigest()[:8]
    place = user_data_path("equisvm", appauthor=False) / f"{images.name}-{digest}"
    try:
        check_writable(images / FILE_NAME)
    except EquisvmError:
        return place
    return place if (place / FILE_NAME).is_file() else None
