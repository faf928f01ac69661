"""Which files of a folder hold the labels, and in which format."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from equisvm.errors import EquisvmError, some_of
from equisvm.files import archives
from equisvm.files.folders import absolute, bare_stem, image_of_mask, is_image, walk
from equisvm.io.documents import check_size
from equisvm.io.faults import shown_path
from equisvm.io.formats import FORMATS, READABLE
from equisvm.io.formats.lines import is_class_list
from equisvm.io.formats.yolo_names import read_settings
from equisvm.io.pairing.finder import ImageFinder
from equisvm.io.recognition import Guess, recognise

MAP_FORMATS = tuple(name for name, each in FORMATS.items() if each.has("map"))
_SUFFIXES = {suffix for each in FORMATS.values() for suffix in each.reads}
_ADVICE = {
    (".csv", ".tsv"): "No row of {} names columns such as image, xmin, ymin, xmax, ymax.",
    (".gz", ".tgz", ".tar", ".7z", ".rar"): "If they are in {}, unpack it first.",
    (".xlsx", ".xls", ".ods"): "If they are in {}, save it as CSV.",
    (".qpdata", ".qpproj"): "If they are in {}, export them from QuPath as GeoJSON.",
    (".npy",): "If they are in {}, save the masks from Cellpose as PNG or TIFF (File > Save masks, or "
    "--save_png). Its _seg.npy is a pickle, which could run code, so it is never opened.",
    (".h5", ".ilp"): "If they are in {}, export ilastik's Simple Segmentation as TIFF.",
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
    if is_image(path) and (held := _in_pictures([path], None, False)):
        return held.format
    if is_image(path):
        raise EquisvmError(f"{name} is an image. Give the file or the folder that holds its labels.")
    by_suffix = {".csv": "csv", ".tsv": "csv", ".txt": "yolo", ".geojson": "geojson"}
    if path.suffix.lower() in by_suffix and not is_class_list(path):
        return by_suffix[path.suffix.lower()]  # Its reader can say what is wrong with it.
    found = (advice for suffixes, advice in _ADVICE.items() if path.suffix.lower() in suffixes)
    advice = next(found, "Name its format with --from.").format(path.name)
    raise EquisvmError(f"{name} holds no labels in a format that is recognised. {advice}")


class NoLabels(EquisvmError):
    pass


class _Survey:
    """What each file of a folder looks like."""

    def __init__(self, files: list[Path]) -> None:
        self.guesses: dict[Path, Guess] = {}
        self.damaged: dict[Path, EquisvmError] = {}
        self.unknown: list[Path] = []
        for file in files:
            # Cellpose repeats its masks as text, which would pass for YOLO's.
            is_repeat = file.name.endswith("_cp_outlines.txt")
            if is_image(file) or is_class_list(file) or is_repeat or not archives.is_file(file):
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
        return sorted(file for file in files if file.suffix.lower() in FORMATS[format].reads)


def choose_in_folder(
    data: Path, files: list[Path], finder: ImageFinder, format: str | None, layer: str | None
) -> Choice:
    survey = _Survey(files)
    found = survey.formats([format] if format else MAP_FORMATS if layer else READABLE)
    if "equisvm" in found and len(found["equisvm"]) == 1 and len(survey.guesses) > 1 and format is None:
        note = (
            f"read {shown_path(found['equisvm'][0])}, which equisvm label keeps, and no other file of labels"
        )
        return Choice("equisvm", found["equisvm"], [note])
    if (
        not found
        and not any(map(finder.twin, survey.with_suffix("yolo") if format is None else ()))
        and (held := _in_pictures(list(filter(is_image, files)), format, finder.given is not None))
    ):
        return replace(held, notes=_unread_masks(files, held.sources))
    if len(found) > 1 and layer is None:
        kinds = "; ".join(f"{name} ({shown_path(sources[0])})" for name, sources in found.items())
        raise EquisvmError(
            f"{shown_path(data)} holds labels in several formats: {kinds}. Choose one with --from."
        )
    chosen = format or next(iter(found), None) or _format_of_twins(data, survey, finder)
    sources = {source for sources in found.values() for source in sources}
    if FORMATS[chosen].has("twin"):
        doubtful = [file for file, guess in survey.guesses.items() if not guess.sure]
        same_kind = [file for file in doubtful if file.suffix.lower() in FORMATS[chosen].reads]
        sources.update(file for file in survey.with_suffix(chosen) + same_kind if finder.twin(file))
    sources = sources or set(survey.with_suffix(chosen, recognised=True))
    if not sources:
        raise EquisvmError(f"{shown_path(data)} holds no {chosen} labels.")
    return Choice(chosen, sorted(sources), _notes(survey, sources, chosen, was_asked=bool(format or layer)))


def _in_pictures(images: list[Path], format: str | None, has_given_images: bool) -> Choice | None:
    """Overlays and masks, which count only where there is no file of labels."""
    for name, each in FORMATS.items():
        if (
            each.has("pictures")
            and format in (None, name)
            and (own := each.module.among(images, has_given_images))
        ):
            return Choice(name, own)
    return None


def _unread_masks(files: list[Path], masks: list[Path]) -> list[str]:
    """A note on the images that Cellpose has labelled only in a file that is never opened."""
    read = set(map(image_of_mask, masks))
    pickles = [file for file in files if file.name.endswith("_seg.npy")]
    unread = [
        shown_path(file) for file in pickles if bare_stem(file.name.removesuffix("_seg.npy")) not in read
    ]
    return [f"some images have no mask. {_ADVICE['.npy',].format(some_of(unread))}"] if unread else []


def with_archives(files: list[Path], format: str | None) -> list[Path]:
    """The files with the members of their ZIP files, unless some labels lie outside those."""
    zips = list(filter(archives.is_zip, files))
    if not zips or _Survey(files).formats([format] if format else READABLE):
        return files
    members = [member for archive in zips for member in walk(archive)]
    for archive in zips:
        labels = (
            file for file in members if file.is_relative_to(archive) and file.suffix.lower() in _SUFFIXES
        )
        check_size(archive, sum(map(archives.size_of, labels)))
    return [file for file in files if file not in zips] + members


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
    raise NoLabels(f"{shown_path(data)} holds no labels.{hint} The formats are: {', '.join(READABLE)}.")


def _notes(survey: _Survey, sources: set[Path], format: str, was_asked: bool) -> list[str]:
    damaged = {file: error for file, error in survey.damaged.items() if file not in sources}
    notes = [
        f"passed over: {error}"
        for file, error in damaged.items()
        if file.suffix.lower() in FORMATS[format].reads
    ]
    others = [shown_path(file) for file in survey.guesses if file not in sources]
    if others and not was_asked:
        notes.append(f"read the {format} labels, and passed over: {some_of(others)}")
    return notes
