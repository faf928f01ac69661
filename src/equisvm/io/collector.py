"""What every reader shares: its place in the files, its images, and the making of the data set."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from equisvm.errors import EquisvmError
from equisvm.io.dataset import Dataset, LabelledImage, Skipped, some_of
from equisvm.io.doubts import doubts
from equisvm.io.fields import NO_CLASS, class_name, flag, optional_number
from equisvm.io.folders import relative_name
from equisvm.io.images.raster import open_header
from equisvm.io.pairing import EXACT, LOOSE, ImageFinder, Match, folded, path_parts
from equisvm.io.selection import Selection
from equisvm.io.sheet import Sheet, Tag

Item = TypeVar("Item")
StatedSize = tuple[Any, Any]
ABSENT = "labels whose image is absent"


@dataclass(frozen=True)
class _Claim:
    """One file's word that it labels an image."""

    rank: tuple[int, ...]
    source: Path
    reference: str
    stated_size: StatedSize | None
    sheet: Sheet
    skipped: list[Skipped]


@contextmanager
def faults_of(place: Any) -> Iterator[None]:
    """Name the place of a fault in a file. Readers take files at their word and let a wrong layout raise."""
    try:
        yield
    except EquisvmError:
        raise
    except (ValueError, OverflowError) as error:
        raise EquisvmError(f"{place}: {' '.join(str(error).split())}") from error
    except KeyError as error:
        raise EquisvmError(f"{place}: {error} is missing.") from error
    except (TypeError, AttributeError, IndexError) as error:
        raise EquisvmError(f"{place}: this is not laid out as the format requires ({error}).") from error


class Cursor:
    """The file and the item that are being read."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.item = ""

    def __str__(self) -> str:
        name = shown_path(self.source)
        return f"{name}, {self.item}" if self.item else name


class Collector:
    def __init__(
        self,
        folder: Path,
        finder: ImageFinder,
        files: Sequence[Path],
        selection: Selection | None = None,
        layer: str | None = None,
        label_field: str | None = None,
    ) -> None:
        self.folder, self.finder, self.files = folder, finder, files
        self.layer, self.label_field = layer, label_field
        self.cursor = Cursor(folder)
        self._selection = selection
        self._classes: dict[str, None] = {}
        self._claims: dict[Path, list[_Claim]] = defaultdict(list)
        self._sizes: dict[Path, tuple[int, int]] = {}
        self._absent: list[Skipped] = []
        self._skipped: list[Skipped] = []
        self._notes: dict[str, None] = {}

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

    def tag(self, label: Any, ignore: Any = None, score: Any = None) -> Tag:
        """It also declares the class, which so is known even if its image is absent or not selected."""
        name = label if isinstance(label, str) and label in self._classes else class_name(label)
        self._classes[name] = None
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
        if match.path not in self._sizes:
            header = open_header(shown_path(match.path))
            self._sizes[match.path] = header.width, header.height
        skipped: list[Skipped] = []
        sheet = Sheet(*self._sizes[match.path], lambda why: skipped.append(Skipped(why, str(self.cursor))))
        self._claims[match.path].append(
            _Claim(match.rank, self.cursor.source, reference, size, sheet, skipped)
        )
        return sheet

    def wants(self, image: Path) -> bool:
        return self._selection is None or self._selection.may_hold(image)

    def dataset(self, format: str) -> Dataset:
        if not self._claims and self._absent and (self._selection is None or not self.finder.images):
            raise EquisvmError(
                f"None of the labelled images was found: {some_of([item.where for item in self._absent])}. "
                "Say where they are with --images."
            )
        images = [self._image(path, self._claims[path]) for path in self._selected()]
        # With a list, the absence of images that are not on it is of no interest.
        skipped = (*self._absent, *self._skipped) if self._selection is None else tuple(self._skipped)
        images.sort(key=lambda image: image.name)
        notes = (*self._notes, *doubts(images, list(self._classes)))
        return Dataset(tuple(images), tuple(self._classes), format, skipped, notes)

    def _selected(self) -> list[Path]:
        if self._selection is None:
            return list(self._claims)
        chosen, unlabelled = self._selection.choose(self._claims, lambda: self.finder.images, self.folder)
        self._skipped += [Skipped("listed images that have no annotation", name) for name in unlabelled]
        return [path for path in self._claims if path in chosen]

    def _image(self, path: Path, claims: list[_Claim]) -> LabelledImage:
        name, best = relative_name(path, self.folder), max(claim.rank for claim in claims)
        self._absent += [_absence(claim.source, claim.reference) for claim in claims if claim.rank < best]
        claims = [claim for claim in claims if claim.rank == best]
        _check_one_image(path, claims)
        for claim in claims:
            _check_size(path, self._sizes[path], claim)
            self._skipped += claim.skipped
        if len({claim.source for claim in claims if claim.source.suffix.lower() != ".roi"}) > 1:
            self.note("some images are labelled in several files: all labels are used, and repeats only once")
        annotations = _merged([(claim.source, claim.sheet.annotations) for claim in claims])
        points = _merged([(claim.source, claim.sheet.points) for claim in claims])
        return LabelledImage(name, path, *self._sizes[path], annotations, points)


def shown_path(path: Path) -> str:
    """A path for messages: from the working folder if it lies there."""
    name = relative_name(path, Path.cwd())
    return str(path) if name.startswith("..") else name


def _absence(source: Path, reference: str) -> Skipped:
    return Skipped(ABSENT, f"{reference} in {shown_path(source)}" if reference else shown_path(source))


def _merged(groups: list[tuple[Path, list[Item]]]) -> tuple[Item, ...]:
    """The items of all files, without those that another file has already given."""
    if len(groups) == 1:
        return tuple(groups[0][1])
    first: dict[Item, Path] = {}
    return tuple(
        item for source, items in groups for item in items if first.setdefault(item, source) == source
    )


def _check_one_image(path: Path, claims: list[_Claim]) -> None:
    """flight1/0001.jpg and flight2/0001.jpg cannot both be the one 0001.jpg that we have."""
    first: dict[Path, list[str]] = {}
    for claim in claims:
        parts = path_parts(folded(claim.reference))
        distinction = parts if claim.rank[0] == LOOSE else parts[:-1]
        if (
            distinction
            and claim.rank[0] != EXACT
            and first.setdefault(claim.source, distinction) != distinction
        ):
            raise EquisvmError(
                f"{shown_path(claim.source)} labels several images named {path.name}, and "
                f"{shown_path(path)} could be any of them. Give the images the paths that it has for them."
            )


def _check_size(path: Path, size: tuple[int, int], claim: _Claim) -> None:
    width, height = map(optional_number, claim.stated_size or (None, None))
    if width is None or height is None or width <= 0 or height <= 0 or (round(width), round(height)) == size:
        return
    if (height, width) == size and open_header(path).is_sideways:
        cause = "The labelling tool ignored its EXIF orientation: remove that tag, or label it again."
    else:
        cause = "It was resized or replaced after it was labelled: use the original, or correct the labels."
    raise EquisvmError(
        f"{shown_path(claim.source)} gives the size of {shown_path(path)} as {width:g} x {height:g}, "
        f"but the image is {size[0]} x {size[1]}. {cause}"
    )
