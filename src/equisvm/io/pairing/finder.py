"""Finding the image that an annotation is about, after the files have been moved, renamed or re-saved."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from equisvm.errors import some_of
from equisvm.files import archives
from equisvm.files.folders import absolute, images_among, walk
from equisvm.io.pairing.index import BY_NAME, BY_STEM, EXACT, GUESSED, ImageIndex
from equisvm.io.pairing.spellings import folded, image_stem, path_parts, runs_of_words

_LABEL_FOLDER = re.compile(r"labels?|labeltxt|ann(o|ots?|otations?)?|xmls?|jsons?|rois?", re.IGNORECASE)
_IMAGE_FOLDERS = ("images", "JPEGImages", "Images", "imgs", "img")


class Match(NamedTuple):
    rank: tuple[int, ...]
    """When several annotations claim one image, only those of the highest rank are about it."""
    path: Path


def is_label_folder(folder: Path) -> bool:
    return _LABEL_FOLDER.fullmatch(folder.name) is not None


class ImageFinder:
    """Looks under `given` if the user named a place, and otherwise in and around the data's folder."""

    def __init__(self, folder: Path, given: Path | None, files: Sequence[Path] | None = None) -> None:
        self._folder = folder
        self._files = files
        self._top = given or folder
        self.given = given
        self.given_file = (
            given if given is not None and given.is_file() and not archives.is_zip(given) else None
        )

    @property
    def images(self) -> list[Path]:
        return self._index.images

    def search_instead(self, folders: Sequence[Path]) -> None:
        """Use folders that the annotations point to, in place of those around the data."""
        self._top = Path(os.path.commonpath([absolute(folder) for folder in folders]))
        self._index = ImageIndex(images_among(file for folder in folders for file in walk(absolute(folder))))

    def search_among(self, images: Iterable[Path]) -> None:
        self._index = ImageIndex(map(absolute, images))

    def named(self, reference: str, source: Path, hint: str = "") -> Match | None:
        """The image that `source` calls `reference`. `hint` may be the name of its folder."""
        parts = path_parts(reference)
        if not parts:
            return None
        if (exact := self._as_written(reference, parts, source)) is not None:
            return Match((EXACT,), exact)
        home = absolute((self.given or source.parent).joinpath(*parts[:-1]))
        if in_place := self._index.by_place.get((home, folded(parts[-1]))):
            return Match((EXACT,), self._only(in_place, parts, source))
        kind, candidates = self._index.lookup(
            parts[-1], (*parts[:-1], *source.parent.parts, source.stem, hint)
        )
        return self._best(kind, self._plausible(candidates, home), parts, source, hint)

    def beside(self, source: Path, references: Sequence[str] = ()) -> Match | None:
        """The image of a file that labels only one.

        The file's own name counts first, since the names written inside go stale when files are renamed.
        """
        written = max(map(path_parts, references), key=len, default=[]) or [source.stem]
        for distance, folder in enumerate(self._likely_folders(source.parent)):
            if twins := self._index.by_place.get((folder, folded(source.stem))):
                return Match((EXACT, -distance), self._only(twins, written, source))
        for reference in references:
            parts = path_parts(reference)
            is_current = parts and image_stem(folded(parts[-1])) == image_stem(folded(source.stem))
            if is_current and (exact := self._as_written(reference, parts, source)) is not None:
                return Match((BY_NAME,), exact)
        kind, candidates = self._index.lookup(source.stem, (*written[:-1], *source.parent.parts))
        candidates = [image for image in candidates if not self._has_own_labels_folder(image, source)]
        by_own_name = self._best(kind, self._plausible(candidates, source.parent), written, source)
        if by_own_name is not None:
            return by_own_name
        for reference in references:
            if (match := self.named(reference, source)) is not None:
                return Match((GUESSED, *match.rank), match.path)
        return None

    def twin(self, source: Path) -> bool:
        """Whether some image has the name of this file."""
        return self._index.lookup(source.stem)[0] >= BY_STEM

    def companion(self, source: Path) -> Match | None:
        """The image of a file that names none, such as RoiSet.zip or slide_annotations.geojson."""
        if (match := self.beside(source)) is not None:
            return match
        for name in (*runs_of_words(source.stem), source.parent.name):
            kind, candidates = self._index.lookup(name, source.parent.parts)
            if match := self._best(kind, self._plausible(candidates, source.parent), [name], source):
                return Match((GUESSED, 1, len(name), *match.rank), match.path)
        neighbours = self._index.by_folder.get(source.parent) or self.images
        return Match((GUESSED, 0), neighbours[0]) if len(neighbours) == 1 else None

    @cached_property
    def _index(self) -> ImageIndex:
        """Made on first use: a file whose paths are all right needs no search of its surroundings."""
        if self.given is not None:
            return ImageIndex([self.given] if self.given_file else images_among(walk(self.given)))
        images = images_among(walk(self._folder) if self._files is None else self._files)
        if is_label_folder(self._folder) or not images:
            images += images_among(file for folder in _surroundings(self._folder) for file in walk(folder))
        return ImageIndex(images)

    def _likely_folders(self, labels: Path) -> Iterable[Path]:
        """Beside the labels, in their counterpart, or in the same subfolder of the images."""
        yield from _image_folders_of(labels)
        if labels.is_relative_to(self._folder):
            below = [
                part for part in labels.relative_to(self._folder).parts if not _LABEL_FOLDER.fullmatch(part)
            ]
            yield self._top.joinpath(*below)

    def _as_written(self, reference: str, parts: list[str], source: Path) -> Path | None:
        if self.given is not None:
            places = [] if self.given_file or ".." in parts else [self.given.joinpath(*parts)]
        elif Path(reference).is_absolute():
            places = [Path(reference)]
        else:
            # The paths in a table of detections start from the folder where the command was run.
            starts = [source.parent, self._folder, *([Path()] if len(parts) > 1 else [])]
            places = [start.joinpath(*parts) for start in starts]
        return next((absolute(place) for place in places if archives.is_file(place)), None)

    def _has_own_labels_folder(self, image: Path, source: Path) -> bool:
        """Where there is a labels/val, an image in images/val is not what a file in labels/test is about."""
        other = source.parent.parent / image.parent.name
        return self.given is None and other not in (image.parent, source.parent) and other.is_dir()

    def _plausible(self, candidates: list[Path], home: Path) -> list[Path]:
        """If the folder that is meant holds other images, a namesake elsewhere is not this one."""
        if home not in self._index.by_folder or is_label_folder(home):
            return candidates
        return [image for image in candidates if home in image.parents]

    def _best(
        self, kind: int, candidates: list[Path], parts: list[str], source: Path, hint: str = ""
    ) -> Match | None:
        if not candidates:
            return None
        ranks = [(kind, *_affinity(image, parts, source, hint)) for image in candidates]
        best = max(ranks)
        tied = [image for image, rank in zip(candidates, ranks, strict=True) if rank == best]
        return Match(best, self._only(tied, parts, source))

    def _only(self, tied: list[Path], parts: list[str], source: Path) -> Path:
        for spelled in (
            lambda image: image.name in (parts[-1], source.stem),
            lambda image: folded(image.suffix) == folded(Path(parts[-1]).suffix),
            lambda image: image.stem == source.stem,
        ):
            if len(tied) > 1:
                tied = list(filter(spelled, tied)) or tied
        if len(tied) > 1:
            names = some_of([os.path.relpath(image, self._folder) for image in tied])
            raise ValueError(f"{parts[-1]!r} could be any of: {names}. Name the right place with --images.")
        return tied[0]


def _image_folders_of(folder: Path) -> Iterable[Path]:
    """The folder itself, and then its counterparts: images/train for labels/train."""
    yield folder
    parts = folder.parts
    for at in reversed(range(len(parts))):
        if _LABEL_FOLDER.fullmatch(parts[at]):
            yield from (Path(*parts[:at], name, *parts[at + 1 :]) for name in _IMAGE_FOLDERS)
            return


def _surroundings(folder: Path) -> list[Path]:
    """Where the images are when the user names the folder of the labels."""
    if is_label_folder(folder):
        return [folder.parent]
    return [*list(_image_folders_of(folder))[1:], *(folder.parent / name for name in _IMAGE_FOLDERS)]


def _affinity(image: Path, parts: list[str], source: Path, hint: str) -> tuple[int, ...]:
    """The folders shared with the written path, the nearness to the annotation, and the words in common."""
    folders = [folded(part) for part in image.parent.parts]
    as_written = _common_start(folders[::-1], [folded(part) for part in parts[-2::-1]])
    near = _common_start(image.parent.parts, source.parent.parts)
    below = [folded(part) for part in (*source.parent.parts[near:], source.stem, hint)]
    words = {*below, *(word for part in below for word in re.split(r"[\W_]+", part))}
    in_common = len(words.intersection(folders[near:]))
    in_image_folder = any(folded(name) in folders[near:] for name in _IMAGE_FOLDERS)
    return as_written, near, in_common, in_image_folder


def _common_start(first: Sequence[str], second: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
