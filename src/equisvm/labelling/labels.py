"""The labels of a folder. A change is on disk before anybody sees it."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.folders import absolute, relative_name
from equisvm.images.image import open_image
from equisvm.images.series import Plane
from equisvm.io.atomic import whole_file
from equisvm.io.dataset import Annotation, Dataset, Point
from equisvm.io.faults import faults_of
from equisvm.io.formats import page_labels
from equisvm.io.reading import read_without
from equisvm.io.survey import NoLabels
from equisvm.labelling.entries import KINDS, Change, ClassChange, Document, Entries, Mark

_NOTHING = Entries()


class Conflict(EquisvmError):
    """Another tab has changed the same thing."""


class Labels:
    def __init__(self, folder: Path, format: str | None, not_labels: list[Path]) -> None:
        self.path, self._lock = folder / page_labels.FILE_NAME, threading.Lock()
        self.revision = 0
        self.notes: list[str] = []
        self._identity: object = None
        self.document = self._read() if self.path.exists() else self._take_up(folder, format, not_labels)

    def of(self, image: str) -> Entries:
        return self.document.images.get(image, _NOTHING)

    def apply(self, image: str, change: Change) -> int:
        """Gives the revision. The same change twice is no fault, since its answer may have been lost."""
        with self._editing():
            before, after = self.of(image), {}
            for kind in KINDS:
                own, added, removed = (getattr(each, kind) for each in (before, change.add, change.remove))
                held, gone = set(own), set(removed)
                if not gone <= held and not set(added) <= held:
                    raise Conflict("Another tab has changed that mark, so this change was left out.")
                after[kind] = list(dict.fromkeys([*(each for each in own if each not in gone), *added]))
            classes = list(dict.fromkeys([*self.document.classes, *(m.label for m in change.add.marks)]))
            images = self.document.images | {image: before.model_copy(update=after)}
            return self._save(classes=classes, images=images)

    def change_class(self, change: ClassChange) -> int:
        """Add a class, give it a size, or rename it."""
        with self._editing():
            old, new, document = change.name, change.renamed or change.name, self.document
            if new != old and new in document.classes:
                raise EquisvmError(f"There is a class '{new}' already.")
            classes = [new if name == old else name for name in dict.fromkeys([*document.classes, old])]
            sizes = {new if name == old else name: size for name, size in document.sizes.items()}
            images = document.images if new == old else _renamed(document.images, old, new)
            return self._save(
                classes=classes, sizes=sizes | ({new: change.size} if change.size else {}), images=images
            )

    def saved(self) -> Path:
        """The file, which labels that were only taken up do not have yet."""
        with self._editing():
            if not self.path.exists():
                self._save()
        return self.path

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """A change goes on top of whatever an editor or a sync has written to the file since."""
        with self._lock:
            if self.path.exists() and archives.identity(self.path) != self._identity:
                self.document, self.revision = self._read(), self.revision + 1
            yield

    def _save(self, **changed: object) -> int:
        document = self.document.model_copy(update=changed)
        images = {name: entries.plain() for name, entries in document.images.items()}
        plain = {page_labels.VERSION_KEY: page_labels.VERSION, **dict(document), "images": images}
        with whole_file(self.path) as draft:
            draft.write_text(json.dumps(plain, separators=(",", ":")), encoding="ascii")
        self._identity = archives.identity(self.path)
        self.document, self.revision = document, self.revision + 1
        return self.revision

    def _read(self) -> Document:
        identity = archives.identity(self.path)
        with faults_of(f"{self.path} cannot be read"):
            plain = page_labels.read_document(self.path)
        try:
            document = Document.model_validate(plain)
        except ValidationError as error:
            fault = error.errors()[0]
            place = " > ".join(map(str, fault["loc"]))
            raise EquisvmError(f"{self.path} is damaged at {place}: {fault['msg']}.") from error
        self._identity = identity
        return document

    def _take_up(self, folder: Path, format: str | None, not_labels: list[Path]) -> Document:
        try:
            dataset = read_without(folder, not_labels, format=format)
        except NoLabels:
            return Document()
        self.notes += [
            *dataset.warnings(),
            f"The folder's {dataset.format} labels are taken up, and their files stay as they are. From the "
            f"first change on, equisvm train reads {self.path.name} in their place.",
        ]
        return _as_document(dataset, folder)


def _as_document(dataset: Dataset, folder: Path) -> Document:
    """An image that was labelled elsewhere is done, as training takes it, unless it has only detections."""
    images = {}
    for image in dataset.images:
        name, opened = relative_name(absolute(image.path), folder), open_image(image.opened or image.path)
        by_plane: dict[Plane, list[Annotation | Point]] = {_shown(plane): [] for plane in image.done_by_plane}
        for mark in image.marks:
            by_plane.setdefault(_shown(mark.plane), []).append(mark)
        for plane, marks in (by_plane or {Plane(): []}).items():
            # Objects that were labelled on a projection need not show on its first depth.
            is_projected = opened.series[plane.series].depths > 1 and any(
                mark.plane is None or mark.plane.depth is None for mark in marks
            )
            is_done = not (marks and (is_projected or all(mark.score is not None for mark in marks)))
            images[page_labels.key_of(name, opened.number_of(plane))] = Entries(
                marks=list(dict.fromkeys(Mark(**page_labels.as_entry(mark)) for mark in marks)),
                done=[(0, 0, *image.size_of(plane))] if is_done else [],
            )
    sizes = {point.label: point.size for image in dataset.images for point in image.points if point.size}
    return Document(classes=list(dataset.classes), sizes=sizes, images=images)


def _shown(plane: Plane | None) -> Plane:
    """The page shows no projection."""
    return plane._replace(depth=plane.depth or 0) if plane else Plane()


def _renamed(images: dict[str, Entries], old: str, new: str) -> dict[str, Entries]:
    def marks(entries: Entries) -> list[Mark]:
        return [
            each.model_copy(update={"label": new}) if each.label == old else each for each in entries.marks
        ]

    return {name: entries.model_copy(update={"marks": marks(entries)}) for name, entries in images.items()}
