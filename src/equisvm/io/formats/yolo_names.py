"""Where a YOLO data set keeps the names of its classes: a YAML file, classes.txt or a .names file."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.fields import class_name
from equisvm.files.folders import is_clutter
from equisvm.io.documents import read_bytes, read_json, read_yaml
from equisvm.io.faults import faults_of, shown_path
from equisvm.io.formats.lines import is_class_list, read_class_list
from equisvm.io.pairing.finder import is_label_folder

YAML_SUFFIXES = (".yaml", ".yml")
ORIGINALS = "original_images"
_SPLITS = ("train", "val", "valid", "validation", "test")
_SPLIT_FOLDER = re.compile(rf"(obj_)?({'|'.join(_SPLITS)})(\d*|_data)", re.IGNORECASE)


@dataclass(frozen=True)
class Settings:
    names: dict[int, str] = field(default_factory=dict)
    has_keypoints: bool = False
    image_folders: tuple[Path, ...] = ()
    """Those that a YAML file names and that exist on this computer."""
    originals: tuple[Path, ...] = ()
    """Those that the images of a data set of ours are linked from."""


class SettingsFinder:
    """The settings of a label file are the nearest ones above it, or else the only ones in the data."""

    def __init__(self, folder: Path, files: list[Path], chosen: Path | None = None) -> None:
        self._folder = folder
        self._files = defaultdict(list)
        for file in filter(_may_hold_names, files):
            self._files[file.parent].append(file)
        self._chosen = None if chosen is None else read_settings(chosen)
        self._known: dict[Path, Settings] = {}

    def of(self, folder: Path) -> Settings:
        if folder not in self._known:
            self._known[folder] = self._chosen or self._nearest(folder)
        return self._known[folder]

    def at_the_top(self) -> Settings:
        """Of the YAML file that says where the images are."""
        described = [
            file for file in self._files.get(self._folder, ()) if file.suffix.lower() in YAML_SUFFIXES
        ]
        return self._chosen or next(filter(None, map(read_settings, described)), Settings())

    def _nearest(self, folder: Path) -> Settings:
        for place in (folder, *folder.parents):
            # A user may name just the train or labels folder of a data set, whose names lie higher.
            if (settings := _agreed(self._files.get(place) or _listed(place))) is not None:
                return settings
            is_inside = place != self._folder and place.is_relative_to(self._folder)
            if not (is_inside or is_label_folder(place) or _SPLIT_FOLDER.fullmatch(place.name)):
                break
        return _agreed([file for files in self._files.values() for file in files]) or Settings()


def read_settings(path: Path) -> Settings | None:
    """None for a YAML file about something else."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        names = _from_notes(path.with_name("notes.json")) or read_class_list(path)
        return Settings({number: class_name(name) for number, name in sorted(names.items())})
    if b"names" not in read_bytes(path):
        return None
    document = read_yaml(path)
    listed = document.get("names", "") if isinstance(document, dict) else ""
    if isinstance(listed, str) and (not listed or is_class_list(Path(listed))):
        return None
    with faults_of(shown_path(path)):
        return Settings(
            _numbered(listed),
            "kpt_shape" in document,
            _image_folders(document, path.parent),
            _originals(document),
        )


def _from_notes(path: Path) -> dict[int, str]:
    """Label Studio's classes.txt is not in the order of its ids."""
    notes = read_json(path) if archives.is_file(path) else None
    with faults_of(shown_path(path)):
        categories = notes.get("categories", ()) if isinstance(notes, dict) else ()
        return {int(category["id"]): category["name"] for category in categories}


def _originals(document: dict[str, Any]) -> tuple[Path, ...]:
    return tuple(filter(os.path.isdir, map(Path, document.get(ORIGINALS, ()))))


def _numbered(names: Any) -> dict[int, str]:
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    is_well_formed = all(isinstance(name, str) and str(key).isdecimal() for key, name in pairs)
    if isinstance(names, str) or not is_well_formed:
        raise ValueError("`names` must be a list, as in [car, bus], or have a line `0: car` for each class.")
    return dict(sorted((int(key), class_name(name)) for key, name in pairs))


def _image_folders(document: dict[str, Any], home: Path) -> tuple[Path, ...]:
    top = home / document["path"] if isinstance(document.get("path"), str) else home
    values = [document.get(split) for split in _SPLITS]
    entries = [entry for value in values for entry in (value if isinstance(value, list) else [value])]
    folders = [top / entry for entry in entries if isinstance(entry, str) and entry]
    return tuple(filter(os.path.isdir, dict.fromkeys(folders)))


def _may_hold_names(path: Path) -> bool:
    return is_class_list(path) or path.suffix.lower() in YAML_SUFFIXES or path.name.lower() == "labels.txt"


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(
            file for file in folder.iterdir() if _may_hold_names(file) and not is_clutter(file.name)
        )
    except OSError:
        return []


def _agreed(files: list[Path]) -> Settings | None:
    """The fullest of several lists, which must not contradict it."""
    found = {file: settings for file in files if (settings := read_settings(file)) is not None}
    # labelImg's list of suggestions, and a file that may be anything, count only when there is no other.
    firm = [file for file in found if file.name.lower() not in ("predefined_classes.txt", "labels.txt")]
    files = firm or list(found)
    if not files:
        return None
    fullest = max(files, key=lambda file: (len(found[file].names), file.suffix.lower() in YAML_SUFFIXES))
    for file in files:
        if not found[file].names.items() <= found[fullest].names.items():
            raise EquisvmError(
                f"{shown_path(file)} and {shown_path(fullest)} name the classes differently. Remove one."
            )
    return found[fullest]
