"""Images by the names under which an annotation may know them."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from equisvm.io.pairing.spellings import before_upload, folded, image_stem

EXACT, BY_NAME, BY_STEM, LOOSE, GUESSED = 4, 3, 2, 1, 0
"""How well a name fits an image."""

_FEW = 16

Key = tuple[int, str]


class ImageIndex:
    def __init__(self, images: Iterable[Path]) -> None:
        self.images = list(dict.fromkeys(images))
        self._by_key: dict[Key, list[Path]] = defaultdict(list)
        self.by_place: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        self.by_folder: dict[Path, list[Path]] = defaultdict(list)
        self._namesakes: dict[Key, dict[str, list[Path]]] = {}
        for image in self.images:
            name, folder = folded(image.name), image.parent
            self.by_folder[folder].append(image)
            for key in _keys(name, on_disk=True):
                self._by_key[key].append(image)
            for spelling in {name, image_stem(name), name.rpartition(".")[0]}:
                self.by_place[folder, spelling].append(image)

    def lookup(self, name: str, clues: Iterable[str] = ()) -> tuple[int, list[Path]]:
        """The images that come closest to a file name, which may lack its extension.

        Of many namesakes, only those in a folder that one of the `clues` singles out are given, since
        comparing them all for each annotation would take quadratic time.
        """
        key = next((key for key in _keys(folded(name), on_disk=False) if key in self._by_key), None)
        if key is None:
            return GUESSED, []
        images = self._by_key[key]
        if len(images) > _FEW:
            groups = (self._by_folder_name(key).get(folded(clue), ()) for clue in clues)
            images = sorted({image for group in groups if len(group) <= _FEW for image in group}) or images
        return key[0], images

    def _by_folder_name(self, key: Key) -> dict[str, list[Path]]:
        if key not in self._namesakes:
            self._namesakes[key] = defaultdict(list)
            for image in self._by_key[key]:
                for name in set(image.parent.parts):
                    self._namesakes[key][folded(name)].append(image)
        return self._namesakes[key]


def _keys(name: str, on_disk: bool) -> list[Key]:
    stem = image_stem(name)
    return [(BY_NAME, name), (BY_STEM, stem), (LOOSE, before_upload(stem, keep_digits=on_disk))]
