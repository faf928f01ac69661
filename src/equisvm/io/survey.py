"""Which files of a folder hold the labels, and in which format."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from equisvm.errors import EquisvmError
from equisvm.io.dataset import some_of
from equisvm.io.faults import shown_path
from equisvm.io.folders import absolute, is_image, walk
from equisvm.io.format_names import READABLE
from equisvm.io.formats.lines import is_class_list
from equisvm.io.formats.yolo_names import read_settings
from equisvm.io.pairing.finder import ImageFinder
from equisvm.io.recognition import Guess, recognise


class _Reader(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    per_image: bool = False
    """Whether a file that is named after an image holds its labels, however empty or damaged it is."""


READERS = {
    "coco": _Reader("coco", (".json",)),
    "voc": _Reader("voc", (".xml",), per_image=True),
    "yolo": _Reader("yolo", (".txt",), per_image=True),
    "dota": _Reader("dota", (".txt",), per_image=True),
    "cvat": _Reader("cvat", (".xml",)),
    "labelme": _Reader("labelme", (".json",), per_image=True),
    "label-studio": _Reader("label_studio", (".json",)),
    "createml": _Reader("createml", (".json",)),
    "imglab": _Reader("imglab", (".xml",)),
    "csv": _Reader("table", (".csv", ".tsv")),
    "imagej": _Reader("imagej", (".zip", ".roi"), per_image=True),
    "qupath": _Reader("qupath", (".geojson", ".json"), per_image=True),
    "geojson": _Reader("gis", (".geojson", ".json")),
    "gpkg": _Reader("gis", (".gpkg",)),
    "shapefile": _Reader("gis", (".shp",)),
}
MAP_FORMATS = ("geojson", "gpkg", "shapefile")
_ADVICE = {
    (".csv", ".tsv"): "No row of {} names columns such as image, xmin, ymin, xmax, ymax.",
    (".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"): "If they are in {}, unpack it first.",
    (".xlsx", ".xls", ".ods"): "If they are in {}, save it as CSV.",
    (".qpdata", ".qpproj"): "If they are in {}, export them from QuPath as GeoJSON.",
}


@dataclass(frozen=True)
class Choice:
    format: str
    sources: list[Path]
    notes: list[str] = field(default_factory=list)


def files_of(data: Path, not_labels: list[Path]) -> list[Path]:
    """The files of a folder, or of the data set that a YOLO settings file describes."""
    if data.is_dir():
        others = [other for other in not_labels if other != data and other.is_relative_to(data)]
        return [
            file
            for file in walk(data, strict=True)
            if is_image(file) or not any(map(file.is_relative_to, others))
        ]
    settings = read_settings(data)
    if settings is None:
        raise EquisvmError(f"{shown_path(data)} has no `names`, so it does not describe a YOLO data set.")
    folders = [absolute(folder) for folder in settings.image_folders]
    if all(folder.is_relative_to(data.parent) for folder in folders) or (data.parent / "labels").is_dir():
        return list(walk(data.parent))
    labels = [Path(*("labels" if part == "images" else part for part in folder.parts)) for folder in folders]
    return [file for folder in dict.fromkeys(folders + labels) for file in walk(folder)]


def format_of_file(path: Path) -> str:
    if (guess := recognise(path)) is not None:
        return guess.format
    name = shown_path(path)
    if is_image(path):
        raise EquisvmError(f"{name} is an image. Give the file or the folder that holds its labels.")
    by_suffix = {".csv": "csv", ".tsv": "csv", ".txt": "yolo", ".geojson": "geojson"}
    if path.suffix.lower() in by_suffix and not is_class_list(path):
        return by_suffix[path.suffix.lower()]  # Its reader can say what is wrong with it.
    found = (advice for suffixes, advice in _ADVICE.items() if path.suffix.lower() in suffixes)
    advice = next(found, "Name its format with --from.").format(path.name)
    raise EquisvmError(f"{name} holds no labels in a format that is recognised. {advice}")


class _Survey:
    """What each file of a folder looks like."""

    def __init__(self, files: list[Path]) -> None:
        self.guesses: dict[Path, Guess] = {}
        self.damaged: dict[Path, EquisvmError] = {}
        self.unknown: list[Path] = []
        for file in files:
            if is_image(file) or is_class_list(file) or not file.is_file():
                continue
            try:
                if (guess := recognise(file)) is None:
                    self.unknown.append(file)
                else:
                    self.guesses[file] = guess
            except EquisvmError as error:
                self.damaged[file] = error

    def formats(self, among: Iterable[str]) -> dict[str, list[Path]]:
        """The files of each format that surely hold labels, or the doubtful ones if there are no others."""
        guesses = {file: guess for file, guess in self.guesses.items() if guess.format in among}
        any_sure = any(guess.sure for guess in guesses.values())
        found = defaultdict(list)
        for file, guess in guesses.items():
            if guess.sure or not any_sure:
                found[guess.format].append(file)
        return found

    def with_suffix(self, format: str, recognised: bool = False) -> list[Path]:
        files = [*self.unknown, *self.damaged, *(self.guesses if recognised else ())]
        return sorted(file for file in files if file.suffix.lower() in READERS[format].suffixes)


def choose_in_folder(
    data: Path, files: list[Path], finder: ImageFinder, format: str | None, layer: str | None
) -> Choice:
    survey = _Survey(files)
    found = survey.formats([format] if format else MAP_FORMATS if layer else READABLE)
    if len(found) > 1 and layer is None:
        kinds = "; ".join(f"{name} ({shown_path(sources[0])})" for name, sources in found.items())
        raise EquisvmError(
            f"{shown_path(data)} holds labels in several formats: {kinds}. Choose one with --from."
        )
    chosen = format or next(iter(found), None) or _format_of_twins(data, survey, finder)
    sources = {source for sources in found.values() for source in sources}
    if READERS[chosen].per_image:
        doubtful = [file for file, guess in survey.guesses.items() if not guess.sure]
        same_kind = [file for file in doubtful if file.suffix.lower() in READERS[chosen].suffixes]
        sources.update(file for file in survey.with_suffix(chosen) + same_kind if finder.twin(file))
    sources = sources or set(survey.with_suffix(chosen, recognised=True))
    if not sources:
        raise EquisvmError(f"{shown_path(data)} holds no {chosen} labels.")
    return Choice(chosen, sorted(sources), _notes(survey, sources, chosen, was_asked=bool(format or layer)))


def _format_of_twins(data: Path, survey: _Survey, finder: ImageFinder) -> str:
    """With nothing recognised, the format whose reader can best say why, or can read empty label files."""
    if survey.damaged:
        raise next(iter(survey.damaged.values()))
    if any(map(finder.twin, survey.with_suffix("yolo"))):
        return "yolo"
    hint = ""
    for suffixes, advice in _ADVICE.items():
        if files := [shown_path(file) for file in survey.unknown if file.suffix.lower() in suffixes]:
            hint += " " + advice.format(some_of(files))
    raise EquisvmError(f"{shown_path(data)} holds no labels.{hint} The formats are: {', '.join(READABLE)}.")


def _notes(survey: _Survey, sources: set[Path], format: str, was_asked: bool) -> list[str]:
    damaged = {file: error for file, error in survey.damaged.items() if file not in sources}
    notes = [
        f"passed over: {error}"
        for file, error in damaged.items()
        if file.suffix.lower() in READERS[format].suffixes
    ]
    others = [shown_path(file) for file in survey.guesses if file not in sources]
    if others and not was_asked:
        notes.append(f"read the {format} labels, and passed over: {some_of(others)}")
    return notes
