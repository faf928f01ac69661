"""`--only`: a list of image names, as people type them."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from equisvm.errors import EquisvmError, some_of
from equisvm.files.folders import absolute, is_image
from equisvm.io.documents import read_text
from equisvm.io.pairing.spellings import folded, path_parts

Only = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_HEADINGS = ("image", "images", "file", "files", "filename", "name", "path", "image_path", "file_name")


class Selection:
    """An entry is a file name, with or without its extension, and with as much of its path as is needed."""

    def __init__(self, only: Only) -> None:
        if isinstance(only, str | os.PathLike) and not is_image(Path(only)):
            self._origin, lines = str(only), read_text(Path(only)).splitlines()
        else:
            names = [only] if isinstance(only, str | os.PathLike) else only
            self._origin, lines = "only", [str(name) for name in names]
        entries = [line.strip().rstrip(",;").strip("\"'") for line in lines]
        self._entries = list(dict.fromkeys(entry for entry in entries if path_parts(entry)))
        if not self._entries:
            raise EquisvmError(f"{self._origin} lists no images.")
        self._names = {folded(path_parts(entry)[-1]) for entry in self._entries}

    def may_hold(self, image: Path) -> bool:
        """A quick test by the file name alone. `choose` has the last word."""
        return folded(image.name) in self._names or folded(image.stem) in self._names

    def choose(
        self, labelled: Iterable[Path], every_image: Callable[[], list[Path]], folder: Path
    ) -> tuple[set[Path], list[str]]:
        """The labelled images that are listed, and the entries for images that exist but have no labels."""
        chosen, left_over, unlabelled, unknown = set(), [], [], []
        by_name = self._by_name(labelled)
        for entry in self._entries:
            if (image := self._meant(entry, by_name, folder)) is None:
                left_over.append(entry)
            else:
                chosen.add(image)
        by_name = self._by_name(every_image()) if left_over else {}
        for entry in left_over:
            if folded(path_parts(entry)[-1]) in by_name:
                unlabelled.append(entry)
            elif not entry.startswith("#") and folded(entry) not in _HEADINGS:
                unknown.append(entry)
        if unknown:
            raise EquisvmError(f"{self._origin} lists images that are not in the data: {some_of(unknown)}.")
        return chosen, unlabelled

    def _by_name(self, images: Iterable[Path]) -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        for image in filter(self.may_hold, images):
            for name in {folded(image.name), folded(image.stem)}:
                by_name[name].append(image)
        return by_name

    def _meant(self, entry: str, by_name: dict[str, list[Path]], folder: Path) -> Path | None:
        parts = path_parts(entry)
        candidates = by_name.get(folded(parts[-1]), [])
        for start in (folder, Path()):
            if (exact := absolute(start / entry.replace("\\", "/"))) in candidates:
                return exact
            if start == folder and os.path.isfile(exact):  # noqa: PTH113
                return None
        shared = [_shared_folders(image, parts) for image in candidates]
        most = max(shared, default=0)
        best = [image for image, count in zip(candidates, shared, strict=True) if count == most]
        if len(best) > 1:
            names = some_of([os.path.relpath(image, folder) for image in best])
            raise EquisvmError(f"{self._origin}: {entry!r} could be any of: {names}. Give its folder too.")
        return best[0] if best else None


def _shared_folders(image: Path, parts: list[str]) -> int:
    pairs = zip(image.parent.parts[::-1], parts[-2::-1], strict=False)
    same = [folded(first) == folded(second) for first, second in pairs]
    return [*same, False].index(False)
