"""What every reader shares: its place in the files, its images, and the making of the data set."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from equisvm.errors import EquisvmError, some_of
from equisvm.files import archives
from equisvm.files.fields import NO_CLASS, class_name, flag, optional_number
from equisvm.files.folders import IMAGE_KINDS, absolute, relative_name, series_in_name
from equisvm.images.image import Image, open_image
from equisvm.images.series import Plane
from equisvm.io import stored_pixels
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point, Skipped
from equisvm.io.doubts import doubts
from equisvm.io.faults import Cursor, shown_path
from equisvm.io.pairing.claims import Claim, StatedSize, check_one_image, check_size, merged
from equisvm.io.pairing.finder import ImageFinder, Match
from equisvm.io.pairing.selection import Selection
from equisvm.io.pairing.spellings import without_address
from equisvm.io.sheet import Sheet, Tag

Item = TypeVar("Item")
Key = TypeVar("Key", int, str)


class Collector:
    def __init__(
        self,
        folder: Path,
        finder: ImageFinder,
        files: Sequence[Path],
        selection: Selection | None = None,
        layer: str | None = None,
        label_field: str | None = None,
        in_stored_pixels: bool = False,
    ) -> None:
        self._in_stored_pixels = in_stored_pixels
        self.folder, self.finder, self.files = folder, finder, files
        self.layer, self.label_field = layer, label_field
        self.cursor = Cursor(folder)
        self._selection = selection
        self._classes: dict[str, None] = {}
        self._claims: dict[Path, list[Claim]] = defaultdict(list)
        self._opened: dict[Path, Image] = {}
        self._absent: list[Skipped] = []
        self._skipped: list[Skipped] = []
        self._notes: dict[str, None] = {}
        self._first_without_class: str | None = None

    def each(self, sources: Iterable[Path]) -> Iterator[Path]:
        """Go through files, so that a fault is laid at the right one."""
        for self.cursor.source in sources:
            self.cursor.item = ""
            yield self.cursor.source

    def numbered(self, items: Iterable[Item], noun: str) -> Iterator[Item]:
        """Go through the items of a file, likewise. Loops may be nested."""
        outer = self.cursor.item
        prefix = f"{outer}, {noun}" if outer else noun
        for count, item in enumerate(items, 1):
            self.cursor.item = f"{prefix} {count}"
            yield item
        self.cursor.item = outer

    def declare(self, names: Iterable[Any]) -> None:
        self._classes.update(dict.fromkeys(map(class_name, names)))

    def name_of(self, key: Key, names: Mapping[Key, str]) -> str:
        """The name of a numbered class, or else its number."""
        if names and key not in names:
            self.note(f"class {key} is not among the names, so it is labelled with its number")
        return names.get(key, str(key))

    def tag(self, label: Any, ignore: Any = None, score: Any = None) -> Tag:
        """It also declares the class, which so is known even if its image is absent or not selected."""
        name = label if isinstance(label, str) and label in self._classes else class_name(label)
        self._classes[name] = None
        if name == NO_CLASS and label != NO_CLASS:
            self._first_without_class = self._first_without_class or str(self.cursor)
        return Tag(name, bool(ignore) and flag(ignore), optional_number(score))

    def skip(self, reason: str) -> None:
        self._skipped.append(Skipped(reason, str(self.cursor)))

    def note(self, text: str) -> None:
        self._notes[text] = None

    def note_unused_fields(self, names: list[str]) -> None:
        """For a table with no column of a usual name for the class."""
        if names:
            self.note(
                f"every object of {shown_path(self.cursor.source)} is labelled {NO_CLASS!r}. "
                f"To take the class from a field, give --label-field with one of: {', '.join(names)}"
            )

    def named(
        self, reference: str, size: StatedSize | None = None, hint: str = "", elsewhere: str | None = None
    ) -> Sheet | None:
        """The sheet of the image that the current file names. `elsewhere` is a second path to try."""
        reference = without_address(reference)
        match = self.finder.named(reference, self.cursor.source, hint)
        if match is None and elsewhere:
            match = self.finder.named(elsewhere, self.cursor.source, hint)
        return self.sheet(match, reference, size)

    def beside(self, references: Sequence[str] = (), size: StatedSize | None = None) -> Sheet | None:
        """The sheet of the one image that the current file labels."""
        return self.sheet(self.finder.beside(self.cursor.source, references), "", size)

    def companion(self) -> Sheet | None:
        """The sheet for a file that does not say which image it labels."""
        return self.sheet(self.finder.companion(self.cursor.source), "")

    def sheet(self, match: Match | None, reference: str, size: StatedSize | None = None) -> Sheet | None:
        """None if the image is absent or not selected. It is then not opened."""
        if match is None:
            self._absent.append(_absence(self.cursor.source, reference))
            return None
        if not self.wants(match.path):
            return None
        image = self.opened(match.path)
        named_series = series_in_name(self.cursor.source) if len(image.series) > 1 else None
        series = named_series or 0
        if not 0 <= series < len(image.series):
            raise ValueError(
                f"it is named after series {series + 1}, and {image.name} has {len(image.series)}."
            )
        own, skipped = image.series[series], list[Skipped]()
        width, height = (
            stored_pixels.size_in_tools(image, series) if self._in_stored_pixels else (own.width, own.height)
        )
        sheet = Sheet(
            width, height, lambda why: skipped.append(Skipped(why, str(self.cursor))), image, series
        )
        sheet.is_in_stored_pixels = self._in_stored_pixels
        sheet.plane_in_name = image.named_plane
        if named_series is not None:
            sheet.plane_in_name = Plane(series, 0, None if own.depths > 1 else 0)
        # The files of one image may each be named, and a list names the one that the user knows.
        path = absolute(image.files[0]) if len(image.files) > 1 and self._selection is None else match.path
        self._claims[path].append(Claim(match.rank, self.cursor.source, reference, size, sheet, skipped))
        return sheet

    def opened(self, path: Path) -> Image:
        if path not in self._opened:
            self._opened[path] = open_image(shown_path(path))
        return self._opened[path]

    def wants(self, image: Path) -> bool:
        return self._selection is None or self._selection.may_hold(image)

    def dataset(self, format: str) -> Dataset:
        if not self._claims and self._absent and (self._selection is None or not self.finder.images):
            raise EquisvmError(
                f"None of the labelled images was found: {some_of([item.where for item in self._absent])}. "
                f"Say where they are with --images. {IMAGE_KINDS} files are read."
            )
        images = [self._image(path, self._claims[path]) for path in self._selected()]
        # With a list, the absence of images that are not on it is of no interest.
        skipped = (*self._absent, *self._skipped) if self._selection is None else tuple(self._skipped)
        images.sort(key=lambda image: image.name)
        if self._first_without_class and len(self._classes) > 1:
            self.note(f"shapes with no class are labelled {NO_CLASS!r}. See {self._first_without_class}")
        notes = (*self._notes, *doubts(images, list(self._classes)))
        return Dataset(tuple(images), tuple(self._classes), format, skipped, notes)

    def _selected(self) -> list[Path]:
        if self._selection is None:
            return list(self._claims)
        chosen, unlabelled = self._selection.choose(self._claims, lambda: self.finder.images, self.folder)
        self._skipped += [Skipped("listed images that have no annotation", name) for name in unlabelled]
        return [path for path in self._claims if path in chosen]

    def _image(self, path: Path, claims: list[Claim]) -> LabelledImage:
        # An image that a label file holds is named as if it lay beside that file.
        is_embedded = path.parent.suffix.lower() == ".json" and archives.container_of(path) == path.parent
        name = relative_name(path.parent.with_name(path.name) if is_embedded else path, self.folder)
        best = max(claim.rank for claim in claims)
        self._absent += [_absence(claim.source, claim.reference) for claim in claims if claim.rank < best]
        claims = [claim for claim in claims if claim.rank == best]
        check_one_image(path, claims)
        for claim in claims:
            check_size(path, claim)
            self._skipped += claim.skipped
        files = {
            (claim.sheet.series, claim.source) for claim in claims if claim.source.suffix.lower() != ".roi"
        }
        if len(files) > len({series for series, _ in files}):
            self.note("some images are labelled in several files: all labels are used, and repeats only once")
        marks = merged([(claim.source, _marks(claim.sheet)) for claim in claims])
        done_by_plane = {
            plane: areas for claim in claims for plane, areas in claim.sheet.done_by_plane.items()
        }
        labelled = LabelledImage.of(claims[0].sheet.image or self.opened(path), name).with_marks(marks)
        return replace(labelled, path=path, done=claims[0].sheet.done, done_by_plane=done_by_plane)


def _marks(sheet: Sheet) -> list[Annotation | Point]:
    image = sheet.image
    assert image is not None
    marks: list[Annotation | Point] = [*sheet.annotations, *sheet.points]
    if sheet.plane_in_name:
        # Our detections name their plane, unless they are of a projection.
        marks = [
            mark if mark.plane or mark.score is not None else replace(mark, plane=sheet.plane_in_name)
            for mark in marks
        ]
    if sheet.is_in_stored_pixels and stored_pixels.is_turned(image):
        return [stored_pixels.to_shown(mark, image) for mark in marks]
    return marks


def _absence(source: Path, reference: str) -> Skipped:
    where = f"{reference} in {shown_path(source)}" if reference else shown_path(source)
    return Skipped("labels whose image is absent", where)
